"""The numbers that belong to one camera and tool position. Lengths are in pixels at the working size."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

METHODS = ("edges", "kmeans", "otsu")
MAX_LONG_SIDE_PX = 2560

Place = Annotated[float, Field(ge=-2 * MAX_LONG_SIDE_PX, le=2 * MAX_LONG_SIDE_PX)]
Length = Annotated[float, Field(gt=0, le=2 * MAX_LONG_SIDE_PX)]
Share = Annotated[float, Field(ge=0, le=1)]


class Numbers(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class LineSearch(Numbers):
    """Where a line may lie, and how it stands out."""

    angle_deg: float = Field(ge=-720, le=720)
    """Of the line's normal, which points into the flank; clockwise from the x axis."""
    angle_slack_deg: float = Field(gt=0, le=45)
    x_px: Place
    y_px: Place
    slack_px: Length
    """How far from (x, y) the line may pass."""
    threshold: float = Field(gt=0, le=100)
    """The least gradient of an edge pixel, in standard deviations of the photo's grey levels."""
    peak_share: Share
    """The outermost Hough peak with this share of the highest one's votes wins; 1 is the paper's rule."""
    min_length_px: Length


class Layout(Numbers):
    """What finds the area of interest."""

    long_side_px: int = Field(ge=1, le=MAX_LONG_SIDE_PX)
    main: LineSearch
    edge_shift_px: Place
    """From the main line as found to the edge as people mark it."""
    secondary: LineSearch
    """With x along the main line from the main search's point, and y into the flank."""

    @model_validator(mode="after")
    def _secondary_lies_in_the_flank(self) -> Self:
        if self.secondary.y_px <= 0 or abs(self.secondary.angle_deg - 90) > 45:
            raise ValueError("the secondary line must run beside the main line, on its worn side")
        return self


class Tuning(Numbers):
    """What finds the wear inside the area of interest."""

    tone: Literal["bright", "dark", "mixed"]
    """How wear looks beside the flank. Mixed needs levelling."""
    levelled: bool
    """Whether the light along the edge is evened out first. The paper's needs none."""
    blur_along_px: float = Field(gt=0, le=100)
    blur_across_px: float = Field(gt=0, le=100)
    reference_place: Share
    """Where along the area of interest wear is expected; the paper takes the middle."""
    reference_depth_px: int = Field(ge=1, le=MAX_LONG_SIDE_PX)
    min_contrast: float = Field(ge=0)
    opening_radius_px: int = Field(ge=0, le=50)
    fill_to_edge: bool
    """Whether all between the region and the edge is worn too, as on a land of bright and dark stripes."""
    classes: int = Field(ge=2, le=4)
    class_share: Share
    """A class is worn from this share of the way from the flank's grey to the reference's."""
    canny_threshold: float = Field(gt=0, le=100)
    gap_px: Length

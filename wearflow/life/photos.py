"""What an inspection's photos do to the evidence. Of its edges, only the worst counts."""

from dataclasses import dataclass, replace

from wearflow.life import fusion
from wearflow.life.evidence import Evidence, Measurement, Verdict, weigh
from wearflow.life.inputs import PhotoFacts

NOTHING_FOUND = "no wear was found on a tool that has been used, so check the camera and the light"
_SPECK_PIXELS = 2


@dataclass(frozen=True)
class Inspection:
    """The tool's last inspection, by its worst edge so far."""

    id: str
    before: Evidence | None = None
    """The evidence before it, to which a worse edge goes back. None once another input has come between."""
    worst: Measurement | None = None
    class_rank: float = -1.0
    wear_class: str | None = None
    most_worn: bool = False
    problem: str | None = None


def screened(photo: PhotoFacts, used: bool) -> PhotoFacts:
    """Every tool that has cut shows some wear, so a photo that finds none on it has failed."""
    blank = photo.vb_max_um is not None and photo.vb_max_um <= _SPECK_PIXELS * (photo.pixel_size_um or 0.0)
    return PhotoFacts(inspection=photo.inspection, problem=NOTHING_FOUND) if blank and used else photo


def after_photo(
    last: Inspection | None,
    evidence: Evidence,
    photo: PhotoFacts,
    point: str,
    cut: int,
    limit_um: float | None,
) -> tuple[Inspection, Evidence, Verdict]:
    if last and last.id == photo.inspection:
        seen = last
    elif last and photo.problem:  # a spoiled photo does not clear what the last one showed
        seen = Inspection(photo.inspection, wear_class=last.wear_class, most_worn=last.most_worn)
    else:
        seen = Inspection(photo.inspection)
    before = seen.before or evidence
    seen = replace(seen, before=before, problem=photo.problem or seen.problem)

    if photo.wear_class in photo.class_probabilities:
        chances = list(photo.class_probabilities.values())
        place = list(photo.class_probabilities).index(photo.wear_class)
        if (rank := place + chances[-1] / 2) > seen.class_rank:
            most_worn = place == len(chances) - 1
            seen = replace(seen, class_rank=rank, wear_class=photo.wear_class, most_worn=most_worn)
            if limit_um and not seen.worst:
                belief = fusion.after_class(before.belief, chances, limit_um)
                evidence = replace(before, belief=belief or before.belief)

    if photo.vb_max_um is None or (seen.worst and photo.vb_max_um <= seen.worst.vb_um):
        return seen, evidence, Verdict()
    error_um = photo.vb_error_um or fusion.photo_error_um(photo.vb_max_um, photo.pixel_size_um or 1.0)
    worst = Measurement(point, cut, photo.vb_max_um, error_um, photo.inspection)
    evidence, verdict = weigh(before, worst, limit_um)
    lesser = (seen.worst,) if seen.worst else ()
    return replace(seen, worst=worst), evidence, replace(verdict, replaced=(*verdict.replaced, *lesser))

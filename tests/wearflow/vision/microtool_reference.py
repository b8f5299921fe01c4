"""The micro-tool paper's multi-Otsu method in plain scikit-image, for bright wear in even light.

It takes the same rig numbers and the same short cuts as wearflow: it looks for lines in a halved copy, and
works on a strip along the edge, not on the whole frame. It shares no code with wearflow.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage import exposure, feature, filters, measure, morphology, transform

RIM = 4


def reference_segment(photo, rig):
    layout, tuning = rig["layout"], rig["tuning"]
    assert (tuning["tone"], tuning["levelled"], tuning["fill_to_edge"]) == ("bright", False, False)
    grey = photo.astype(np.float32)
    to_photo, inside = _area_of_interest(grey, layout)
    strip = transform.warp(grey, to_photo, output_shape=inside.shape, mode="edge")
    smooth = filters.gaussian(strip, (tuning["blur_across_px"], tuning["blur_along_px"]), mode="mirror")
    worn = _worn(np.rint(smooth).astype(np.uint8), inside, tuning)
    return transform.warp(worn.astype(np.float32), to_photo.inverse, output_shape=photo.shape) > 0.5


def _area_of_interest(grey, layout):
    step = 2 if max(grey.shape) > 1280 else 1
    coarse = filters.gaussian(transform.downscale_local_mean(grey, step), 1, mode="mirror")
    spread = coarse.std()
    main, secondary = layout["main"], layout["secondary"]
    centre = np.array([main["x_px"], main["y_px"]])

    threshold = main["threshold"] * spread
    edges = feature.canny(coarse, 0, threshold, threshold, mode="nearest")
    normal, offset = _line(edges, coarse, main, step, corner=np.full(2, (step - 1) / 2))
    tangent = np.array([normal[1], -normal[0]])
    foot = (offset + layout["edge_shift_px"]) * normal + (centre @ tangent) * tangent

    def grid(corner, spacing):
        matrix = np.column_stack([spacing * tangent, spacing * normal, foot + corner @ [tangent, normal]])
        return transform.AffineTransform(np.vstack([matrix, [0, 0, 1]]))

    height, width = grey.shape
    frame = np.array([[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]])
    along = (frame - foot) @ tangent
    tilt = np.tan(np.radians(abs(secondary["angle_deg"] - 90) + secondary["angle_slack_deg"]))
    depth = secondary["y_px"] + secondary["slack_px"] + tilt * np.ptp(along) / 2
    corner = np.array([along.min(), -RIM * step])
    shape = int(depth / step) + RIM + 1, int(np.ptp(along) / step) + 1
    to_coarse = transform.AffineTransform(scale=step, translation=[(step - 1) / 2] * 2).inverse
    flank = transform.warp(
        coarse, grid(corner, step) + to_coarse, output_shape=shape, mode="constant", cval=np.nan
    )
    seen = ~np.isnan(flank)
    flank = np.nan_to_num(flank)
    threshold = secondary["threshold"] * spread
    edges = feature.canny(flank, 0, threshold / 2, threshold, mask=seen)
    beyond_main = edges & (np.arange(shape[0]) > 2 * RIM)[:, None]
    far_normal, far_offset = _line(beyond_main, flank, secondary, step, corner)

    labels = measure.label(edges)
    contour = np.argwhere(edges & (np.bincount(labels.ravel()) >= 12)[labels])[:, ::-1] * step + corner
    contour = contour[contour @ far_normal - far_offset <= RIM * step]
    contour[contour[:, 1] < RIM * step, 1] = -RIM * step
    hull = contour[ConvexHull(contour).vertices]
    corner = np.array([np.floor(hull[:, 0].min()), 0.5])
    shape = tuple((hull.max(axis=0) - corner).astype(int)[::-1] + 1)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    inside = (columns + corner[0]) * far_normal[0] + (rows + 0.5 + step) * far_normal[1] < far_offset
    for a, b, c in ConvexHull(hull - corner).equations:
        inside &= a * columns + c <= 0.5 - b * rows
    return grid(corner, 1), inside


def _line(edges, smooth, search, step, corner):
    """The outermost strong Hough line, refitted to its edge pixels, as a normal and an offset."""
    angle = np.radians(search["angle_deg"])
    dx, dy = filters.sobel_v(smooth)[edges], filters.sobel_h(smooth)[edges]
    facing = np.zeros_like(edges)
    facing[edges] = np.abs(dx * np.cos(angle) + dy * np.sin(angle)) >= 0.9 * np.hypot(dx, dy)
    turns = int(search["angle_slack_deg"] / 0.2)
    votes, angles, distances = transform.hough_line(
        facing, angle + np.radians(0.2) * np.arange(-turns, turns + 1)
    )
    normals = np.array([np.cos(angles), np.sin(angles)])
    offsets = distances[:, None] * step + corner @ normals
    places = offsets - np.array([search["x_px"], search["y_px"]]) @ normals
    votes[np.abs(places) > search["slack_px"]] = 0
    points = np.argwhere(facing)[:, ::-1] * step + corner
    lines = []
    for row, column in feature.peak_local_max(votes, min_distance=3, num_peaks=4, exclude_border=False):
        normal, offset = normals[:, column], offsets[row, column]
        for _ in range(2):
            near = points[np.abs(points @ normal - offset) <= 1.5 * step]
            across = np.linalg.eigh(np.cov(near.T))[1][:, 0]
            normal = across * np.sign(across @ normal)
            offset = near.mean(axis=0) @ normal
        lines.append((len(near), offset - normal @ [search["x_px"], search["y_px"]], normal, offset))
    most = max(line[0] for line in lines)
    strong = [line for line in lines if line[0] >= search["peak_share"] * most]
    outer = min(line[1] for line in strong)
    return max((line for line in strong if line[1] <= outer + 3 * step), key=lambda line: line[0])[2:]


def _worn(smooth, inside, tuning):
    on_edge = np.flatnonzero(inside[0])
    first, last = np.quantile(on_edge, np.clip(tuning["reference_place"] + np.array([-0.1, 0.1]), 0, 1))
    span, depth = slice(round(first), round(last) + 1), tuning["reference_depth_px"]
    beside = inside[:, span]
    far = np.median(smooth[:, span][beside & (beside.cumsum(axis=0) > 0.75 * beside.sum(axis=0))])
    reference = np.median(smooth[depth // 3 : depth, span], axis=1).max()
    if (reference - far) / far <= tuning["min_contrast"]:
        return np.zeros_like(inside)

    values = smooth[inside]
    stretched = exposure.rescale_intensity(values, tuple(np.percentile(values, [1, 99])), np.uint8)
    classes = np.digitize(stretched, filters.threshold_multiotsu(stretched, tuning["classes"]), right=True)
    means = np.bincount(classes, values) / np.bincount(classes)
    alike = np.zeros_like(inside)
    alike[inside] = (means >= far + tuning["class_share"] * (reference - far))[classes]
    disc = morphology.disk(tuning["opening_radius_px"])
    opened = ndimage.binary_dilation(ndimage.binary_erosion(alike, disc, border_value=1), disc)
    labels = measure.label(opened, connectivity=1)
    touching = np.setdiff1d(labels[:depth, span], 0)
    largest = labels == touching[np.bincount(labels.ravel())[touching].argmax()]
    walled = np.pad(largest, ((1, 0), (0, 0)), constant_values=True)
    return ndimage.binary_fill_holes(walled)[1:]

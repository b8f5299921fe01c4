import cv2
import numpy as np
import pytest

from connectors.simulator.photos import render_insert_edge, render_microtool, render_whole_insert
from wearflow.errors import InputError

RENDERERS = [render_microtool, render_insert_edge]


@pytest.mark.parametrize("render", RENDERERS)
def test_the_seed_fixes_the_photo(render):
    assert np.array_equal(render(150, 1).photo, render(150, 1).photo)
    assert not np.array_equal(render(150, 1).photo, render(150, 2).photo)


@pytest.mark.parametrize("render", RENDERERS)
def test_a_new_tool_has_no_land(render):
    new = render(0, 3)
    assert not new.mask.any()
    assert (new.vb_max_um, new.vb_mean_um) == (0, 0)
    assert new.photo.max() < 160


@pytest.mark.parametrize("render", RENDERERS)
def test_the_mask_is_the_bright_land_and_about_as_wide_as_asked(render):
    worn = render(300, 4)
    assert worn.vb_max_um == 300
    assert 150 < worn.vb_mean_um < 270
    assert worn.photo[worn.mask].mean() > 140 > np.quantile(worn.photo[~worn.mask], 0.995)
    widest_disc_px = 2 * cv2.distanceTransform(worn.mask.astype(np.uint8), cv2.DIST_L2, 5).max()
    assert 0.75 * 300 < widest_disc_px * worn.pixel_size_um < 300 + worn.pixel_size_um


def test_a_larger_photo_shows_the_same_view():
    small, large = render_microtool(200, 5), render_microtool(200, 5, size=(960, 1280))
    assert (small.pixel_size_um, large.pixel_size_um) == (4, 2)
    assert large.mask.sum() == pytest.approx(4 * small.mask.sum(), rel=0.01)


@pytest.mark.parametrize("edge", range(4))
def test_an_inserts_edges_run_anticlockwise_from_the_bottom(edge):
    widths = np.roll([500, 0, 0, 0], edge).tolist()
    insert = render_whole_insert(widths, 6, angle_deg=90)
    assert insert.vb_max_um == 500
    assert insert.photo[240, 240] == 0
    rows, _ = np.nonzero(np.rot90(insert.mask, -edge - 1))
    assert rows.min() > 370


@pytest.mark.parametrize("vb_um", [-1, 401, float("nan")])
def test_a_width_that_cannot_be_drawn_is_refused(vb_um):
    with pytest.raises(InputError, match="0 to 400 µm"):
        render_microtool(vb_um, 0)

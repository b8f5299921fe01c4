import random

import pytest

from operators.life import PHOTO_OWNERS
from tests.wearflow.life.test_export import CUTS
from tests.wearflow.life.test_keeper import at, event, final, history, photo, run
from wearflow.datasets.wear import read_wear
from wearflow.life.export import export_dataset
from wearflow.life.photo_owners import MOVABLE_PHOTOS, PhotoOwners

PHOTOS = [
    photo(minute, 1, f"at {minute}", machine="m", vb_max_um=um)
    for minute, um in {90.5: 185, 101: 20, 102: 22}.items()
]
DATED_BACK = event("mounted", 100.5, machine="m", replaces="t", entered=at(200)).model_copy(
    update={"tool": "u"}
)
UNDONE = event("undo", 201, machine="m", replaces="t", entered=at(201), entry=DATED_BACK.id).model_copy(
    update={"tool": "u"}
)


def placed(inputs, seed):
    owners, entries = PhotoOwners(), []
    for item in random.Random(seed).sample(2 * inputs, 2 * len(inputs)):
        entries += owners.push(item)
        owners = PhotoOwners(PHOTO_OWNERS.decode(PHOTO_OWNERS.encode(owners.state)))
    return {tool: [entry for entry in entries if entry.tool == tool] for tool in "tu"}


@pytest.mark.parametrize("seed", range(10))
def test_photos_follow_a_mounting_that_is_dated_back_or_undone_in_any_order(seed):
    assert final(CUTS + PHOTOS).state == "ok"  # two photos of the new cutter, taken for the old one's
    moved = placed([*PHOTOS, DATED_BACK], seed)
    assert history(run(CUTS + moved["t"])[0]) == history(run(CUTS + PHOTOS[:1])[0])
    assert final(moved["u"]).wear_um == 22
    back = placed([*PHOTOS, DATED_BACK, UNDONE], seed)
    assert history(run(CUTS + back["t"])[0]) == history(run(CUTS + PHOTOS)[0])
    assert history(run(back["u"])[0]) == {}


def test_export_leaves_the_new_cutters_photos_out_of_the_old_ones_wear(tmp_path):
    export_dataset([*CUTS, *PHOTOS, DATED_BACK], tmp_path)
    assert read_wear(tmp_path / "wear.csv") == {"t": {90: (185,)}}


def test_its_state_is_bounded():
    owners = PhotoOwners()
    for n in range(MOVABLE_PHOTOS + 5):
        assert len(owners.push(photo(n, 1, f"at {n}", machine="m"))) == 1
    assert len(owners.state.photos) == MOVABLE_PHOTOS

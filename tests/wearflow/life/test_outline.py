import math
import random

import numpy as np
import pytest

from tests.wearflow.life.test_keeper import LIMITS, cut, event, history, photo
from wearflow.life.keeper import RecordKeeper
from wearflow.records.results import WearRecord
from wearflow.settings.catalogue import LifeRules

NOISE = random.Random(0)
CUTS = [cut(n, 20 + n / 6.9 + 30 * (n > 613) + NOISE.random() / 2) for n in range(1, 1_001)]
PHOTO = photo(800.5, 1, problem="it is blurred")
READING = event("reading", 5_000, cut=100, vb_um=50)


def sent(*batches, **rules):
    keeper, records = RecordKeeper(LifeRules(LIMITS, **rules)), []
    for batch in batches:
        for item in batch:
            keeper.push(item)
        records.append([result for result in keeper.settle() if isinstance(result, WearRecord)])
    return records


@pytest.fixture(scope="module")
def true():
    return history(*sent([*CUTS, PHOTO, READING]))


def test_a_very_late_reading_sends_few_records_and_they_give_the_present_and_the_curve(true):
    before, after = sent([*CUTS, PHOTO], [READING])
    assert len(after) < 60
    assert (
        history(after).items()
        <= {point: record | {"outdates": point == "c101"} for point, record in true.items()}.items()
    )
    assert max(before + after, key=lambda record: record.revision).point == "c1000"
    assert {PHOTO.id, READING.id} < history(after).keys()

    [marker] = (record for record in after if record.outdates)
    left = [r for r in before if not (r.source == "cut" and r.time > marker.time)]
    shown = sorted((r["cut"], r["wear_um"]) for r in history(left + after).values() if r["source"] == "cut")
    expected = [true[f"c{n}"]["wear_um"] for n in range(1, 1_001)]
    assert np.interp(range(1, 1_001), *np.transpose(shown)) == pytest.approx(expected, abs=1.4)


def test_the_points_where_an_alert_was_raised_or_now_is_are_sent_again(true):
    before, after = sent([*CUTS, PHOTO], [READING])
    was, now = ({p for p, r in points.items() if r["alerts"]} for points in (history(before), true))
    assert was != now == {point for point, record in history(before + after).items() if record["alerts"]}


def test_cuts_that_come_with_the_late_input_each_get_their_record():
    _, after = sent(CUTS[:700], [READING, *CUTS[700:]])
    assert {item.cut_id for item in CUTS[700:]} < history(after).keys() and len(after) < 360


def test_cuts_that_are_themselves_revised_each_get_their_record():
    revised = [item.model_copy(update={"revision": 2_000 + item.cut}) for item in CUTS[:500]]
    assert {item.cut_id for item in revised} < history(sent(CUTS, revised)[1]).keys()


@pytest.mark.parametrize(("cuts", "rules"), [(500, {}), (1_000, {"horizon": math.inf})])
def test_all_is_sent_again_up_to_400_cuts_and_in_a_replay(cuts, rules):
    _, after = sent(CUTS[:cuts], [READING], **rules)
    assert (len(after), any(record.outdates for record in after)) == (cuts - 100 + 1, False)

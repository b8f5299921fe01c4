import random
from dataclasses import replace
from functools import cache

import pytest

from tests.wearflow.learning.shop import LIVES, TYPE, made_up
from tests.wearflow.life.test_keeper import at
from wearflow.errors import InputError
from wearflow.force.model import train
from wearflow.learning import kept as module
from wearflow.learning.kept import KeptModels, model_in
from wearflow.learning.tools import MEASURED_TOOLS
from wearflow.records.learning import KEPT_MODELS, LearnedModel, LeftOutScore, ModelRecord, model_message


@cache
def a_model(number=0):
    if not number:
        return train([LIVES[0].history()])
    return replace(a_model(), life=a_model().life.model_copy(update={"limit_um": 200.0 + number}))


def adopt(kept, number, tool_type=TYPE, model=None):
    model, score = model or a_model(number), LeftOutScore(tools=3, error_um=10, counter_error_um=30, wins=3)
    told = LearnedModel(
        id=model.id, adopted=at(number), readings=9, score=score, limit_um=model.life.limit_um
    )
    kept.take(record := kept.adoption(tool_type, model, told, {}))
    return record


def test_the_latest_models_are_kept_under_a_few_keys_and_read_alike_in_any_order():
    kept = KeptModels()
    records = [adopt(kept, number) for number in range(1, 10)]
    assert len({model_message(record).key for record in records}) == KEPT_MODELS
    for seed in range(5):
        reader = KeptModels()
        for record in random.Random(seed).sample(2 * records, 18):
            reader.take(record)
        assert [model.limit_um for model in reader.models(TYPE)] == [209, 208, 207, 206, 205, 204]
        assert model_in(reader.in_force(TYPE)).id == a_model(9).id


def test_going_back_wins_over_an_adoption_that_was_sent_at_the_same_time():
    kept = KeptModels(all_files=True)
    first, _ = adopt(kept, 1), adopt(kept, 2)
    back = kept.choice(TYPE, kept.before(TYPE), at(2.5), pinned=True)
    adopt(kept, 3)
    assert kept.take(back) and kept.in_force(TYPE).model == first.model
    assert kept.before(TYPE) is None


def test_a_record_whose_file_has_changed_is_refused():
    text = adopt(KeptModels(), 1).model_dump_json()
    middle = len(text) // 2
    with pytest.raises(ValueError, match="damaged"):
        ModelRecord.model_validate_json(text[:middle] + "AB"[text[middle] == "A"] + text[middle + 1 :])


def test_a_model_too_large_for_a_message_is_refused(monkeypatch):
    monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 1000)
    with pytest.raises(InputError, match="a message holds 1000"):
        adopt(KeptModels(), 1)


@pytest.mark.soak
def test_the_largest_model_that_can_be_learned_fits_in_a_message():
    def signals(wear_um, rng):
        return 100 + wear_um[:, None] * rng.uniform(0.4, 0.5, 60) + rng.normal(0, 3, (len(wear_um), 60))

    model = train(
        [made_up(f"t{n}", 80 + n, signals, n, 150 + 9 * n).history() for n in range(MEASURED_TOOLS)]
    )
    assert len(model.feature_names) == model.hmm.tuning.most_features
    assert len(model_message(adopt(KeptModels(), 1, model=model)).value) < 900_000

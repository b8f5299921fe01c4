"""The learner, the force flow's models and the commands, over real topics."""

import base64
import threading
import zlib
from contextlib import closing

import pytest

from connectors.datasets import sample_message
from connectors.learned_models import with_learned
from connectors.topics import open_topics
from tests.live import WEARFLOW, background, env_of, eventually, json_lines, wearflow
from tests.wearflow.learning.shop import LIVES, TYPE, Shop
from tests.wearflow.learning.test_kept import a_model, adopt
from tests.wearflow.life.test_keeper import at
from wearflow.force import model
from wearflow.learning.kept import KeptModels
from wearflow.learning.store import Store
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.heartbeats import Heartbeat, heartbeat_message
from wearflow.records.learning import ModelRecord, TypeRecord, model_message
from wearflow.records.message import Message
from wearflow.records.results import CutRecord
from wearflow.settings import Settings
from wearflow.settings.catalogue import ByToolType
from wearflow_app.learning import service


@pytest.fixture
def settings(on_log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WEARFLOW_LOG", str(on_log.log))
    return on_log


@pytest.fixture
def topics(settings):
    return open_topics(settings)


@pytest.fixture
def stop(monkeypatch):
    monkeypatch.setattr(service, "QUIET_S", 0.0)
    monkeypatch.setattr("connectors.learned_models._LOOK_S", 0.01)
    yield (event := threading.Event())
    event.set()


def readings(life):
    return [
        record_message(ToolEvent(kind="reading", tool=life.name, time=at(0), cut=cut, vb_um=vb_um))
        for cut, vb_um in life.three.items()
    ]


def send_models(topics, *numbers, kept=None, tool_type=TYPE):
    kept = kept or KeptModels()
    topics.send("models", *(model_message(adopt(kept, number, tool_type)) for number in numbers))
    return kept


def learn(settings, topics, stop):
    """Starts a learner, lets it finish, and gives the last record of a type."""
    with (
        closing(Store("store")) as store,
        closing(service.Learner(settings, ByToolType(), store, topics, stop)) as learner,
    ):
        while not learner.idle:
            learner.step()
    return list(topics.read_records("types", TypeRecord))[-1]


def standings():
    return [(line["limit_um"], line["standing"]) for line in json_lines("models") if line["kind"] == "model"]


def test_the_learner_goes_on_where_it_stopped_and_passes_over_bad_messages(
    settings, topics, stop, monkeypatch
):
    shop, taken, accepted = Shop(), [], service.accepted
    monkeypatch.setattr(service, "accepted", lambda *given: taken.append(given) or accepted(*given))
    for life, basis in zip(LIVES, ("nothing", "nothing", "learned"), strict=False):
        shop.cut(life.cuts)
        cuts = [Message(life.name, cut.model_dump_json().encode()) for cut in shop.cuts[life.name].values()]
        topics.send("cuts", Message("x", b"{"), *cuts)
        topics.send("events", *readings(life))
        taken.clear()
        assert (learn(settings, topics, stop).basis, len(taken)) == (basis, len(cuts) + 4)
    assert learn(settings, topics, stop).model == next(topics.read_records("models", ModelRecord)).model
    shown = wearflow("models", env={"COLUMNS": "200"}).stdout
    assert "3 tools: 3 measured (9 readings)" in shown and "in force" in shown
    assert "There was no earlier one" in wearflow("models", "back").stdout
    assert "reads wear" in shown and "reads wear" not in wearflow("models", env={"COLUMNS": "200"}).stdout


def test_a_type_that_cannot_be_reviewed_keeps_no_other_from_its_turn(topics, stop, monkeypatch):
    run = service.Review.run
    monkeypatch.setattr(
        service.Review, "run", lambda one, send: run(one, send) if one.setup.name != "a" else 1 / 0
    )
    assert learn(Settings(tool_types={"a": {}, "b": {}}), topics, stop).tool_type == "b"


def test_no_type_has_its_turn_while_the_force_flow_is_behind(topics, stop):
    def told_after(behind_s):
        beat = Heartbeat(part="force", source="samples/0", time=at(0), behind_s=behind_s)
        topics.send("heartbeats", heartbeat_message(beat))
        for _ in range(3):
            learner.step()
        return [record.tool_type for record in topics.read_records("types", TypeRecord)]

    with closing(
        service.Learner(Settings(tool_types={"a": {}}), ByToolType(), Store(), topics, stop)
    ) as learner:
        assert (told_after(300), told_after(0)) == ([], ["a"])


def test_a_flow_starts_with_the_model_in_force_and_follows_it_but_for_a_named_one(topics, stop):
    kept = send_models(topics, 1, 2)
    send_models(topics, 1, tool_type="named")
    served = with_learned(ByToolType(None, {"named": a_model()}), topics, stop)
    assert (served.pick(TYPE).id, served.pick("named"), served.pick("other")) == (
        a_model(2).id,
        a_model(),
        None,
    )
    send_models(topics, 3, kept=kept)
    eventually(lambda: served.pick(TYPE).id == a_model(3).id)
    assert wearflow("models", "back", TYPE, "--to", "none").exit_code == 0
    eventually(lambda: served.pick(TYPE) is None)
    assert with_learned(ByToolType(a_model()), topics, stop).pick(TYPE) is a_model()


def test_damaged_messages_leave_a_flow_the_model_that_it_has(topics, stop):
    kept = send_models(topics, 1)
    served = with_learned(ByToolType(), topics, stop)
    record, junk = adopt(kept, 2), base64.b64encode(b"no model")
    sealed = record.model_copy(update={"file": junk.decode(), "file_crc32": zlib.crc32(junk)})
    topics.send(
        "models",
        Message("a", model_message(record).value[:-50]),
        Message("b", b"\xff"),
        model_message(sealed),
    )
    send_models(topics, 1, tool_type="probe")
    eventually(lambda: served.pick("probe"))
    assert served.pick(TYPE).id == a_model(1).id


def test_the_commands_go_back_resume_and_save(topics, tmp_path):
    assert "No model has been learned yet" in wearflow("models", "back").stderr
    send_models(topics, 1, 2, 3)
    assert standings() == [(203, "in force"), (202, "kept"), (201, "kept")]
    assert json_lines("models", "back") == [{"tool_type": TYPE, "id": a_model(2).id, "pinned": True}]
    wearflow("models", "back", TYPE)
    assert standings() == [(203, "kept"), (202, "kept"), (201, "pinned")]
    wearflow("models", "back", "--to", a_model(3).id[:6])
    wearflow("models", "resume")
    assert standings()[0] == (203, "in force")
    wearflow("models", "save", "--out", "now.model")
    wearflow("models", "save", "--out", "old.model", "--id", a_model(1).id)
    assert [model.load(tmp_path / f"{name}.model").id for name in ("now", "old")] == [
        a_model(3).id,
        a_model(1).id,
    ]

    assert "no model zz" in wearflow("models", "back", "--to", "zz").stderr
    assert "stays in force" in wearflow("models", "back", env={"WEARFLOW_MODELS": "now.model"}).stderr
    send_models(topics, 1, tool_type="[b]")
    assert "'[b]', 'ball6'" in wearflow("models", "back").stderr
    assert standings()[-3] == (203, "in force")


@pytest.mark.soak
def test_the_running_services_learn_across_a_kill_and_the_flow_needs_no_restart(on_either):
    def play(life):
        cuts = (
            cut.model_copy(update={"tool_type": TYPE, "machine": life.name, "time": at(cut.cut)})
            for cut in life.cuts
        )
        topics.send("samples", *map(sample_message, cuts))
        topics.send("events", *readings(life))

    def told(has):
        return eventually(lambda: next(filter(has, topics.read_records("types", TypeRecord)), None))

    topics, env = open_topics(on_either), env_of(on_either)
    with background([*WEARFLOW, "run", "force"], env):
        with background([*WEARFLOW, "learn"], env):
            play(LIVES[0])
            play(LIVES[1])
            told(lambda record: record.readings == 6)
            play(LIVES[2])
        with background([*WEARFLOW, "learn"], env):
            learned = told(lambda record: record.model).model
        later = iter(LIVES[3].cuts)

        def estimated():
            cut = next(later)
            topics.send(
                "samples", sample_message(cut.model_copy(update={"tool_type": TYPE, "time": at(cut.cut)}))
            )
            records = eventually(
                lambda: [
                    r for r in topics.read_records("cuts", CutRecord) if (r.tool, r.cut) == ("t3", cut.cut)
                ]
            )
            return records[-1].model_id

        assert eventually(estimated) == learned.id

"""A flow's saved state never goes on in a log that it was not made on."""

import shutil

import pytest

from connectors.topics import TopicsRefusal, open_topics
from connectors.topics.position import POSITION, Position
from tests.connectors.log.logs import log_settings, noise, read_all, reader, work_off, write


@pytest.fixture
def settings(tmp_path):
    settings = log_settings(tmp_path, limit_mb=4)
    write(settings, "cuts", b"a", b"b")
    return settings


def saved_after_reading(settings):
    with reader(settings, "life", "cuts") as part:
        read_all(part)
        return part.snapshot()


def refusal(settings, saved):
    with pytest.raises(TopicsRefusal) as refused, reader(settings, "life", "cuts", saved):
        pass
    assert "remove the folder `life`" in str(refused.value)
    return str(refused.value)


def test_a_log_that_was_deleted_and_made_again(settings):
    saved = saved_after_reading(settings)
    settings.log.unlink()
    write(settings, "cuts", b"x", b"y", b"z")
    assert "made on another log" in refusal(settings, saved)


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_no_command_begins_a_second_history_while_the_state_is_of_a_log_that_is_away(
    settings, tmp_path, fate
):
    (settings.state / "life").mkdir(parents=True)
    saved_after_reading(settings)
    settings.log.rename(tmp_path / "away")
    if fate == "replaced":
        write(settings.model_copy(update={"state": tmp_path / "other"}), "cuts", b"x")
    topics = open_topics(settings)
    for use in (
        lambda: topics.writer("events"),
        lambda: topics.require_flow_access("life"),
        topics.checks()["log"],
    ):
        with pytest.raises(TopicsRefusal, match="Put the log back"):
            use()
    assert settings.log.exists() == (fate == "replaced")
    shutil.rmtree(settings.state / "life")
    write(settings, "events", b"anew")


@pytest.mark.parametrize("written_since", [0, 5])
def test_a_backup_from_before_the_state_even_if_it_has_all_the_input(settings, tmp_path, written_since):
    """It lacks the results, which the state would never send again."""
    shutil.copy(settings.log, tmp_path / "backup")
    saved = saved_after_reading(settings)
    shutil.copy(tmp_path / "backup", settings.log)
    write(settings, "cuts", *[b"x"] * written_since)
    assert "must be an older copy" in refusal(settings, saved)


def test_state_from_kafka(settings):
    assert "was made on Kafka" in refusal(settings, POSITION.encode(Position("yqZ3Zi1oQ3uKRhxs0dB6Vw", 1)))


def test_a_log_that_was_moved_is_the_same_log(settings, tmp_path):
    saved = saved_after_reading(settings)
    moved = settings.model_copy(update={"log": settings.log.rename(tmp_path / "moved.db")})
    write(moved, "cuts", b"c")
    with reader(moved, "life", "cuts", saved) as part:
        assert [message.value for message in read_all(part)] == [b"c"]


def test_a_flow_without_its_state_is_told_of_the_samples_that_have_gone(settings):
    write(settings, "samples", *map(noise, range(5)))
    with reader(settings, "force", "samples") as part:
        work_off(part)
    write(settings, "samples", noise(5))
    with reader(settings, "force", "samples") as part:
        loss, *kept = read_all(part)
    assert "offsets 0 to 3 had gone from the log" in loss.loss
    assert [message.value for message in kept] == [noise(4), noise(5)]


def test_a_flows_progress_is_measured_against_the_logs_end(settings):
    inputs = open_topics(settings).flow_inputs("life")
    with reader(settings, "life", "cuts") as part:
        assert (inputs.look(), inputs.ends([part]), part.done) == (True, {part: 2}, 0)
        read_all(part)
        assert part.done == 2

"""The log's file: its format, its safety, and several processes at once."""

import os
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from connectors.log import file as log_file
from connectors.log.file import LogFile
from connectors.topics import TopicsError, TopicsRefusal, open_topics
from connectors.topics.position import POSITION, Position
from tests.connectors.log.logs import held, log_settings, noise, read_all, reader, values, write
from wearflow.records.message import Message

WRITER = """
import itertools, sys
from connectors.topics import open_topics
from wearflow.records.message import Message
from wearflow.settings import Settings

writer = open_topics(Settings(log=sys.argv[1])).writer("samples")
for n in itertools.count():
    writer.write_batch([Message(sys.argv[2], b"%d %d " % (n, part) + bytes(30_000)) for part in range(3)])
    print(n, flush=True)
"""


@pytest.fixture
def settings(tmp_path):
    return log_settings(tmp_path)


def test_a_log_of_version_1_opens_whole_and_takes_more(settings, tmp_path):
    """That file never changes. A change of the format needs a new version, and a migration."""
    with zipfile.ZipFile(Path(__file__).with_name("v1.zip")) as stored:
        stored.extractall(tmp_path)
    assert values(settings, "cuts") == [b'{"cut": 1}', b"[" + b"0.25, " * 500 + b"0]"]
    assert [(m.key, m.value) for m in held(settings, "models")] == [("drill", b"2"), ("mill", b"3")]
    assert [(m.value, m.stamped_s) for m in held(settings, "samples")] == [(bytes(range(256)) * 99, 4e9)]
    write(settings, "cuts", b"new")
    with reader(settings, "life", "cuts", POSITION.encode(Position("log:stored", 2))) as part:
        assert [(m.value, m.origin.offset) for m in read_all(part)] == [(b"new", 2)]


def test_todays_tables_are_those_of_the_stored_version(settings, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name(f"v{log_file.VERSION}.zip")) as stored:
        stored.extractall(tmp_path / "stored")
    for topic in ("cuts", "models", "samples"):
        write(settings, topic, b"x")

    def columns(path):
        with closing(sqlite3.connect(path)) as db:
            return set(db.execute("SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c"))

    assert columns(settings.log) == columns(tmp_path / "stored" / "w.db")


def test_a_log_of_a_later_version_is_refused(settings):
    write(settings, "events", b"x")
    with closing(sqlite3.connect(settings.log)) as db:
        db.execute(f"PRAGMA user_version = {log_file.VERSION + 1}")
    with pytest.raises(TopicsRefusal, match="upgrade wearflow"):
        values(settings, "events")


@pytest.mark.parametrize("kind", ["text", "database"])
def test_another_programs_file_is_refused_and_left_as_it_was(settings, kind):
    if kind == "text":
        settings.log.write_text("machine,tool\n" * 100)
    else:
        with closing(sqlite3.connect(settings.log)) as db:
            db.execute("CREATE TABLE orders (id)")
    before = settings.log.read_bytes()
    with pytest.raises(TopicsRefusal, match="is not a wearflow log"):
        write(settings, "events", b"x")
    assert settings.log.read_bytes() == before


def test_a_folder_or_a_place_under_a_file_is_refused_in_words(tmp_path):
    (tmp_path / "w.db").mkdir()
    (tmp_path / "file").write_text("x")
    for settings in (log_settings(tmp_path), log_settings(tmp_path / "file")):
        with pytest.raises(TopicsRefusal, match="cannot use the log"):
            write(settings, "events", b"x")


def test_a_path_with_the_signs_of_a_uri_is_only_a_path(tmp_path):
    settings = log_settings(tmp_path / "50% #1 & größer")
    write(settings, "events", b"x")
    assert (values(settings, "events"), settings.log.exists()) == ([b"x"], True)


def test_damage_anywhere_gives_words_or_the_right_records(settings, tmp_path):
    records = [b"%d," % n * 2000 + noise(n, 5000) for n in range(20)]
    write(settings, "cuts", *records)
    whole, rng, refused = settings.log.read_bytes(), random.Random(1), 0
    for _ in range(150):
        at = rng.randrange(len(whole) // 4096) * 4096
        spoilt = whole[:at] + rng.choice([bytes(4096), rng.randbytes(4096)]) + whole[at + 4096 :]
        settings.log.write_bytes(rng.choice([spoilt, spoilt, whole[: at + 100]]))
        try:
            assert values(settings, "cuts") == records
        except TopicsRefusal as refusal:
            assert "is damaged" in str(refusal) or "is not a wearflow log" in str(refusal)
            refused += 1
    assert refused > 50


@pytest.mark.skipif(sys.platform == "win32", reason="there a file takes its folder's rights")
def test_only_its_owner_can_read_it(settings, tmp_path):
    mask = os.umask(0)
    try:
        with closing(open_topics(settings).writer("events")) as writer:
            writer.write_batch([Message("k", b"x")])
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    finally:
        os.umask(mask)
    assert modes == dict.fromkeys(["w.db", "w.db-wal", "w.db-shm", "w.db-lock"], 0o600)


def test_every_commit_is_synced(settings):
    with closing(LogFile(settings.log, create=True)) as file, file.reading() as db:
        asked = [db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")]
    assert asked == ["wal", 2]


def test_readers_do_not_make_a_log(settings, tmp_path):
    topics = open_topics(settings)
    with closing(topics.backward_reader()) as backward:
        assert values(settings, "cuts") == list(backward.read("cuts")) == []
    assert "will be made" in topics.checks()["log"]()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="there an open file cannot be deleted")
def test_a_log_that_is_deleted_in_use_takes_nothing_more_and_its_followers_begin_again(settings):
    topics = open_topics(settings)
    with closing(topics.writer("events")) as writer, closing(topics.follower(["events"])) as follower:
        writer.write_batch([Message("k", b"old"), Message("k", b"older")])
        assert len(follower.poll()) == 2
        settings.log.unlink()
        write(settings, "events", b"new")  # beside the old one's write-ahead file
        with pytest.raises(TopicsError, match="deleted or replaced"):
            writer.write_batch([Message("k", b"unseen")])
        assert (follower.poll(), follower.restarts) == ([("events", b"new")], 1)
    assert values(settings, "events") == [b"new"]


def test_a_follower_does_not_go_on_in_a_backup_that_has_grown_again(settings, tmp_path):
    write(settings, "cuts", b"a")
    shutil.copy(settings.log, tmp_path / "backup")
    write(settings, "cuts", b"b")
    with closing(open_topics(settings).follower(["cuts"])) as follower:
        follower.poll()
    shutil.copy(tmp_path / "backup", settings.log)
    open_topics(settings).send("cuts", Message("k", b"B", stamped_s=time.time() + 1), Message("k", b"C"))
    with closing(open_topics(settings).follower(["cuts"], follower.position)) as follower:
        assert [value for _, value in follower.poll()] == [b"a", b"B", b"C"]


def test_a_program_that_keeps_reading_cannot_swell_the_write_ahead_file(settings, monkeypatch):
    monkeypatch.setattr(log_file, "_TURN_S", 0.1)
    write(settings, "samples", b"x")
    with closing(sqlite3.connect(settings.log)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM samples").fetchall()
        with pytest.raises(TopicsError, match="another program keeps reading it"):
            write(settings, "samples", *[bytes(500_000)] * 60)
        assert Path(f"{settings.log}-wal").stat().st_size < 1.5 * log_file.WAL_BYTES
        other.rollback()
        write(settings, "samples", b"y")
    assert values(settings, "samples")[-1] == b"y"


def test_writers_that_race_and_are_killed_lose_nothing_that_was_confirmed(settings):
    command, rng, confirmed = [sys.executable, "-c", WRITER, settings.log], random.Random(3), {}
    writers = {name: subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in "abc"}
    try:
        for writer in writers.values():
            assert writer.stdout.readline() == b"0\n"
    finally:
        for name, writer in writers.items():
            time.sleep(rng.uniform(0, 0.1))
            writer.kill()
            confirmed[name] = 1 + len(writer.stdout.read().split())
            writer.wait()
            writer.stdout.close()
    messages = held(settings, "samples")
    for name, count in confirmed.items():
        found = [tuple(map(int, m.value.split()[:2])) for m in messages if m.key == name]
        assert len(found) in (3 * count, 3 * count + 3)
        assert found == [divmod(index, 3) for index in range(len(found))]
    with closing(sqlite3.connect(settings.log)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

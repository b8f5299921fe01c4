import errno
import os
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.acquire.spool import Spool
from tests.conftest import ROOT
from wearflow.errors import InputError
from wearflow.records.message import Message


def contents(spool):
    return [(parcel.topic, parcel.messages) for parcel in spool.oldest(10**9, 0)]


def keys(spool):
    return [message.key for _, messages in contents(spool) for message in messages]


def put(spool, topic, *names):
    spool.put(topic, [Message(name, bytes(100_000)) for name in names])


def disk_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


messages = st.lists(st.builds(Message, st.text(), st.binary()), min_size=1, max_size=3)


@given(st.lists(st.tuples(st.sampled_from(["samples", "frames", "events"]), messages), max_size=8))
def test_order_and_bytes_survive_restarts(tmp_path_factory, puts):
    folder = tmp_path_factory.mktemp("spool")
    for part in (puts[:3], puts[3:]):
        with closing(Spool(folder, 10**6)) as spool:
            for topic, given_messages in part:
                spool.put(topic, given_messages)
    with closing(Spool(folder, 10**6)) as spool:
        for expected in puts:
            [parcel] = spool.oldest(1, 0)
            assert (parcel.topic, parcel.messages) == expected
            spool.remove(parcel)
        assert spool.pending_bytes == disk_bytes(folder / "queue-v1") == 0


@pytest.mark.parametrize("full", ["spool", "disk"])
def test_when_full_samples_go_first_then_whole_frames_and_never_events(tmp_path, monkeypatch, caplog, full):
    replace = Path.replace

    def replace_on_small_disk(path, target):
        if disk_bytes(tmp_path) > 550_000:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(path, target)

    if full == "disk":
        monkeypatch.setattr(Path, "replace", replace_on_small_disk)
    with closing(Spool(tmp_path, 550_000 if full == "spool" else 10**9, memory_bytes=0)) as spool:
        put(spool, "events", "e0")
        put(spool, "frames", "f0", "f1")
        for number in range(9):
            put(spool, "samples", f"s{number}")
        assert (keys(spool), spool.dropped) == (["e0", "f0", "f1", "s7", "s8"], 7)
        assert not spool.healthy
        assert caplog.text.count(f"the {full} is full") == 1
        put(spool, "frames", "g0", "g1")
        put(spool, "samples", "s9")
        assert keys(spool) == ["e0", "f0", "f1", "g0", "g1"]
        put(spool, "events", "e1")
        assert keys(spool) == ["e0", "g0", "g1", "e1"]
        assert disk_bytes(tmp_path) < 550_000
        for number in range(2, 8):
            put(spool, "events", f"e{number}")
        assert (keys(spool), spool.dropped) == ([f"e{number}" for number in range(8)], 14)


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EIO, errno.EROFS])
def test_what_the_disk_refuses_waits_in_bounded_memory_and_in_order(tmp_path, monkeypatch, fault):
    def refuse(*_):
        raise OSError(fault, os.strerror(fault))

    with closing(Spool(tmp_path, 10**9, memory_bytes=350_000)) as spool:
        put(spool, "frames", "on disk")
        assert spool.healthy
        monkeypatch.setattr(Path, "replace", refuse)
        for name in "abc":
            put(spool, "samples", name)
        assert (keys(spool), spool.dropped, spool.healthy) == (["on disk", "a", "b", "c"], 0, False)
        put(spool, "samples", "d")
        assert (keys(spool), spool.dropped) == (["on disk", "b", "c", "d"], 1)
        for parcel in spool.oldest(10**9, 0):
            spool.remove(parcel)
        put(spool, "samples", "e", "f", "g")
        assert (keys(spool), spool.dropped) == (["e", "f", "g"], 1)


def test_the_wait_of_the_oldest_parcel_outlives_a_restart(tmp_path):
    with closing(Spool(tmp_path, 10**6)) as spool:
        assert spool.waited_s == 0
        put(spool, "events", "old")
        put(spool, "samples", "new")
    os.utime(next(tmp_path.rglob("*.events")), (0, time.time() - 7200))
    with closing(Spool(tmp_path, 10**6)) as spool:
        assert spool.waited_s == pytest.approx(7200, abs=100)
        spool.remove(spool.oldest(1, 0)[0])
        assert spool.waited_s < 100


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:5000], lambda b: bytes(len(b))])
def test_a_file_torn_by_a_power_cut_costs_only_itself(tmp_path, damage):
    with closing(Spool(tmp_path, 10**6)) as spool:
        for name in "abc":
            put(spool, "samples", name)
    torn = sorted(tmp_path.rglob("*.samples"))[1]
    torn.write_bytes(damage(torn.read_bytes()))
    with closing(Spool(tmp_path, 10**6)) as spool:
        assert (keys(spool), spool.dropped) == (["a", "c"], 1)


WRITER = """
import sys, pathlib
from connectors.acquire.spool import Message, Spool
spool = Spool(pathlib.Path(sys.argv[1]), 10**9)
for number in range(20_000):
    spool.put("frames", [Message(str(number), bytes(1000))] * 3)
    if number == 50:
        print(flush=True)
input()
"""


def test_one_process_at_a_time_and_a_killed_one_leaves_whole_puts(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            with pytest.raises(InputError, match="another `wearflow acquire`"):
                Spool(tmp_path, 10**9)
        finally:
            writer.kill()
    with closing(Spool(tmp_path, 10**9)) as spool:
        found = keys(spool)
        assert len(found) > 150
        assert (found, spool.dropped) == ([str(index // 3) for index in range(len(found) // 3 * 3)], 0)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "queue-v2").mkdir()
    with pytest.raises(InputError, match="a later wearflow"):
        Spool(tmp_path, 10**6)


def test_all_but_live_samples_are_on_the_disk_with_their_names_when_put_returns(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(stat.S_ISDIR(os.fstat(file).st_mode)))
    with closing(Spool(tmp_path, 10**6)) as spool:
        spool.put("samples", [Message("k", b"live")])
        assert synced == []
        spool.put("samples", [Message("k", b"of a watched folder")], sync=True)
        spool.put("frames", [Message("k", b"x")])
        spool.put("events", [Message("k", b"x")])
    assert synced == [False, True] * 3

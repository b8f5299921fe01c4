import hashlib
import os
import shutil
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from connectors import watched_folder
from connectors.watched_folder import WatchedFolder
from wearflow.errors import InputError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(watched_folder, "STILL_S", 0.05)
    monkeypatch.setattr(watched_folder, "POLL_S", 0)
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def watch(folder):
    return WatchedFolder(folder, [".csv"], folder.parent / "state" / "memory")


def wait(watched, for_s=0.25):
    until = time.monotonic() + for_s
    while not (path := watched.next()) and time.monotonic() < until:
        time.sleep(0.01)
    return path or watched.next()


def take_all(watched):
    names = []
    while path := wait(watched):
        names.append(path.name)
        watched.done(path)
    return names


def test_a_file_is_offered_where_a_listing_gives_other_times_than_stat_as_on_windows(folder, monkeypatch):
    scandir = os.scandir

    def as_on_windows(entry):
        found = entry.stat()
        status = SimpleNamespace(st_mtime_ns=found.st_mtime_ns, st_size=found.st_size, st_ctime_ns=0)
        return SimpleNamespace(name=entry.name, path=entry.path, is_file=entry.is_file, stat=lambda: status)

    (folder / "a.csv").write_text("1")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", lambda path: nullcontext(list(map(as_on_windows, scandir(path)))))
        assert take_all(watch(folder)) == ["a.csv"]


def test_oldest_first_and_only_real_files(folder):
    passed_over = [".a.csv", "~$a.csv", ".~lock.a.csv#", "a.csv.part", "a.tmp.csv", "a.txt"]
    for age, name in enumerate(["a.csv", "c.CSV", "b.csv", *passed_over]):
        (folder / name).write_text(name)
        os.utime(folder / name, (1000 - age, 1000 - age))
    (folder / "empty.csv").touch()
    (folder / "folder.csv").mkdir()
    before = {path: path.stat().st_ctime_ns for path in folder.iterdir()}
    assert take_all(watch(folder)) == ["b.csv", "c.CSV", "a.csv"]
    assert {path: path.stat().st_ctime_ns for path in folder.iterdir()} == before


def test_a_growing_file_waits(folder):
    watched = watch(folder)
    with (folder / "a.csv").open("wb", buffering=0) as file:
        for _ in range(15):
            file.write(b"1\n")
            assert watched.next() is None
            time.sleep(0.01)
    assert take_all(watched) == ["a.csv"]


def test_a_file_comes_until_it_is_done_across_restarts(folder):
    (folder / "a.csv").write_text("1")
    watched = watch(folder)
    assert wait(watched) == watched.next() == folder / "a.csv"
    assert take_all(watch(folder)) == ["a.csv"]
    assert take_all(watch(folder)) == []


def test_identity_is_the_content(folder):
    (folder / "a.csv").write_text("1")
    assert take_all(watch(folder)) == ["a.csv"]
    path = (folder / "a.csv").rename(folder / "b.csv")
    assert take_all(watch(folder)) == []
    before = path.stat()
    path.write_text("2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert take_all(watch(folder)) == ["b.csv"]


def test_a_file_that_changed_while_it_was_read_comes_again(folder):
    (folder / "a.csv").write_text("1")
    watched = watch(folder)
    path = wait(watched)
    path.write_text("12")
    watched.done(path)
    assert take_all(watched) == ["a.csv"]


def test_a_file_renamed_while_it_was_read_does_not(folder):
    (folder / "a.csv").write_text("1")
    watched = watch(folder)
    path = wait(watched)
    path.rename(folder / "b.csv")
    watched.done(path)
    assert take_all(watched) == []


def test_done_files_are_not_hashed_again(folder, monkeypatch):
    hashed, sha256 = [], hashlib.sha256
    monkeypatch.setattr(hashlib, "sha256", lambda: hashed.append(1) or sha256())
    for number in range(20):
        (folder / f"{number}.csv").write_text(str(number % 10))
    assert len(take_all(watch(folder))) == 10
    assert take_all(watch(folder)) == []
    assert len(hashed) == 20


def test_hashing_is_spread_over_calls(folder, monkeypatch):
    monkeypatch.setattr(watched_folder, "_HASH_FOR_S", -1)
    (folder / "a.csv").write_bytes(bytes(3 * 2**20))
    watched = watch(folder)
    watched.next()
    time.sleep(0.1)
    assert [watched.next() for _ in range(4)] == [None, None, None, folder / "a.csv"]


def test_a_missing_folder_raises(folder):
    watched = watch(folder)
    shutil.rmtree(folder)
    for call in (watched.next, lambda: watch(folder)):
        with pytest.raises(InputError, match="mount the share"):
            call()

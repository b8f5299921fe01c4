"""Whole commands, from the start of Python to its end, against what a script with pandas would spend.

Each side is the least CPU of several runs, after one that has compiled its bytecode and kernels. The long
recording is simulated: a time and five channels at 10 kHz, with a cut of five seconds every eight.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence

import user_files as files
from timing import Result, note

LONG_CUTS = 45
"""About 180 MB."""
IMPORTS = ("-c", "import pandas, cv2")


def measure() -> Iterator[Result]:
    short, long = files.scratch() / "short.csv", files.scratch() / "long.csv"
    files.write_csv(files.recording(3), short)
    files.write_csv(files.recording(LONG_CUTS, cut_s=5.0), long)
    note(f"the CSV files have {short.stat().st_size / 1e6:.0f} and {long.stat().st_size / 1e6:.0f} MB")
    yield _race("features_start_vs_imports", ["features", short], IMPORTS)
    read = ("-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", long)
    yield _race("features_vs_read_csv", ["features", long], read)
    photo = max((files.photos(2) / "images").iterdir())  # the most worn, of a tool that the model never saw
    yield _race("inspect_start_vs_imports", ["inspect", photo, "--model", files.photo_model()], IMPORTS)


def _race(name: str, command: Sequence[object], peer: Sequence[object], rounds: int = 5) -> Result:
    turns = [(_cpu_s(["-m", "wearflow_app", *command]), _cpu_s(peer)) for _ in range(1 + rounds)]
    ours_s, peer_s = map(min, zip(*turns[1:], strict=True))
    return Result(name, peer_s / ours_s, ours_s, peer_s, "s of CPU")


def _cpu_s(arguments: Sequence[object]) -> float:
    """Both sides keep their bytecode, as on a user's computer, whatever this one's environment says."""
    kept = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(files.scratch() / "bytecode")}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, *map(str, arguments)], env=os.environ | kept, capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

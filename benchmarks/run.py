"""Measures wearflow against a peer doing the same work in the same run. A higher ratio is better."""

import argparse
import dataclasses
import importlib
import json
import sys
import traceback

from timing import Result

BENCHMARKS = (
    "filter_vs_hmmlearn",
    "features_vs_numpy",
    "image_vs_skimage",
    "commands_vs_pandas",
    "acquire_realtime",
    "log_vs_plain_sqlite",
    "one_pc",
    "flow_vs_bare_consumer",
    "flow_vs_plain_loop",
    "flow_times",
    "two_processes_vs_one",
    "memory_1x_vs_10x",
    "tools_1k_vs_10k",
    "snapshot_300_vs_20000",
    "latency",
    "snap_latency",
)
"""Each is a module in this folder whose `measure()` yields results. They fit in fifteen minutes."""
GROWTH = ("scaling", "history_1x_vs_10x", "dashboard_start")
"""Every operation, on an input and on ten times as much."""


def _line(result: Result) -> str:
    if result.ratio is None:
        return f"{result.name:40} {'':8}   {result.ours:.4g} {result.unit}"
    figures = f"ours {result.ours:.4g}, peer {result.peer:.4g} {result.unit}"
    return f"{result.name:40} {result.ratio:8.2f}   {figures}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS + GROWTH)}")
    parser.add_argument("--growth", action="store_true", help=f"run {', '.join(GROWTH)} instead of the rest")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    failed = False
    for name in options.names or (GROWTH if options.growth else BENCHMARKS):
        try:
            for result in importlib.import_module(name).measure():
                print(json.dumps(dataclasses.asdict(result)) if options.json else _line(result), flush=True)
        except Exception:  # one broken benchmark must not hide the others
            failed = True
            print(f"{name} failed:\n{traceback.format_exc()}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""A process whose allocator keeps the memory that it frees.

Left alone, glibc hands each large array back to the kernel, and numpy code then spends half its time on
page faults. That is no fault of the code, so no peer is timed that way.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from unittest import mock

_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}


@contextmanager
def process_that_keeps_memory() -> Iterator[ProcessPoolExecutor]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        with mock.patch.dict(os.environ, _SETTINGS):
            process.submit(int).result()  # it starts now, and glibc reads them only then
        yield process

"""The real datasets' tools, read and judged once for all tests."""

from functools import cache

from wearflow.force.histories import load_histories

real_tools = cache(load_histories)

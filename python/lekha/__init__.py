"""Marks regions in a profiled program, and reads logs as tables.

    with lekha.region("solve"): ...
    lekha.open("run.lekha").table("posix").to_pandas()
"""
from .annotations import (Region, comment, counter, counter_define, frame, is_recording, region, region_begin,
                          region_current, region_define, region_end, work_for)
from .logs import DamagedLogError as DamagedLogError
from .logs import Log as Log
from .logs import LogError as LogError
from .logs import Table as Table
from .logs import open as open  # noqa: F401

# `from lekha import *` must not replace the built-in open.
__all__ = ["DamagedLogError", "Log", "LogError", "Region", "Table", "comment", "counter", "counter_define", "frame",
           "is_recording", "region", "region_begin", "region_current", "region_define", "region_end", "work_for"]

"""The call sites of a log, and the names that they should have."""
from collections import defaultdict
from dataclasses import dataclass

from support.mpi import place

SOURCES = "test/runtime/programs/sites/"
READ, WRITE, SYNC, METADATA, FAILED_LOOKUP, MPI = range(6)


@dataclass
class Site:
    calls: int = 0
    bytes: int = 0
    time: float = 0
    estimated: bool = False


def sites(log, operation, function=None):
    """The figures of an operation, by the name of their site."""
    found = defaultdict(Site)
    for row in log.tables["site_calls"]:
        if row["operation"] == operation and function in (None, log.names.get(row["function"])):
            site = found[log.names.get(row["site"], "unknown")]
            site.calls += row["calls"]
            site.bytes += row["bytes"]
            site.time += row["time"]
            site.estimated |= bool(row["estimated"])
    return dict(found)


def label(source, *frames):
    """The name of a site, from pairs of a function and a comment on one of its lines."""
    return " <- ".join(f"{function} ({place(SOURCES + source, comment)})" for function, comment in frames)


def stacks(log, operation):
    """The functions of each stack, innermost first. A frame without one gives None."""
    frames = {row["stack"]: row for row in log.tables["stack_frames"]}

    def functions(stack):
        return [log.names.get(frames[stack]["function"]), *functions(frames[stack]["caller"])] if stack else []

    return [functions(row["stack"]) for row in log.tables["site_calls"] if row["operation"] == operation]

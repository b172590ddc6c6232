"""Darshan logs with modules large enough for the parsers to unpack them on other threads."""
import random
import resource
from pathlib import Path

import pytest

from support import darshan
from support.listing import parse, segments, trace, values
from support.tools import run

RANKS, BINS, EVENTS = 4, 4000, 3000


def forbid_threads():
    """A thread's stack has this size, which the kernel does not grant."""
    resource.setrlimit(resource.RLIMIT_STACK, (min(1 << 38, resource.getrlimit(resource.RLIMIT_STACK)[1] % 2**64),) * 2)


def noisy_log(**options):
    chance = random.Random(3)
    bins = [[chance.getrandbits(60) for _ in range(BINS)] for _ in range(RANKS)]
    events = [[(chance.getrandbits(48), 8, 1.0, 2.0) for _ in range(EVENTS)] for _ in range(RANKS)]
    order = options.get("order", "<")
    traces = [darshan.trace(events[rank], [], order, rank) for rank in range(RANKS)]
    maps = [darshan.heatmap(bins[rank], [0] * BINS, order, rank) for rank in range(RANKS)]
    modules = {"DXT_POSIX": (1, traces), "DXT_MPIIO": (2, traces), "HEATMAP": (1, maps)}
    return darshan.build(modules, **options), bins, events


def written_bins(text):
    return [int(line.split("\t")[4]) for line in text.split("\n") if "\tHEATMAP_WRITE_BIN_" in line]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("before", [None, forbid_threads], ids=["threads", "no threads"])
def test_large_modules_are_printed_whole(order, before):
    log, bins, events = noisy_log(order=order)
    text = parse(log, preexec_fn=before)
    assert written_bins(text) == sum(bins, [])
    assert [int(value) for *_, value in values(text, "HEATMAP_WRITE_BIN_3990")] == [each[3990] for each in bins]
    offsets = [int(line[4]) for line in segments(trace(log, preexec_fn=before))]
    assert offsets == 2 * [event[0] for each in events for event in each]


def test_damage_in_a_large_module_costs_only_its_stream():
    log, bins, _ = noisy_log()
    at, size = darshan.take_apart(log).places["HEATMAP"]
    content = bytearray(log.read_bytes())
    content[at + size * 3 // 8] ^= 1
    log.write_bytes(content)
    done = run("lekha-parser", log, status=3)
    assert "the HEATMAP module is damaged" in done.stderr
    assert written_bins(done.stdout) == bins[0] + bins[2] + bins[3]


@pytest.mark.parametrize("command", ["lekha-parser", "lekha-dxt-parser"])
def test_a_full_disk_is_reported_while_threads_run(command):
    with Path("/dev/full").open("w") as full:
        assert "No space" in run(command, noisy_log()[0], stdout=full, status=1).stderr

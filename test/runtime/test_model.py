"""Random programs, killed at random moments, have the counters and offsets that a model of their calls gives."""
import ctypes
import os
import signal
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import pytest

from support import model
from support.profile import Profile, cases, preload, profile, spools
from support.tools import run

TABLES = ("jobs", "processes", "names", "notices", "posix", "stdio", "trace", "heatmap", "elapsed",
          "calls_in_flight")
COLUMNS = {"posix": model.POSIX_COLUMNS, "stdio": model.STDIO_COLUMNS}

# A call by path has a file only if lekha-run has seen it blocked.
KINDS = {model.OPEN: "open", model.FOPEN: "open", model.STAT: "stat",
         model.CLOSE: "close", model.DUP: "dup", model.SEEK: "seek", model.READ: "read", model.WRITE: "write",
         model.PREAD: "read", model.PWRITE: "write", model.FSTAT: "fstat", model.FCLOSE: "close", model.FSEEK: "seek",
         model.FREAD: "read", model.FWRITE: "write", model.FPRINTF: "write", model.FGETS: "read", model.FFLUSH: "write"}


class Recorded:
    """The rows and traced transfers of a log, by table and by the number of the file."""

    def __init__(self, log):
        numbers = {id: int(Path(name).name[1:]) for id, name in log.names.items() if Path(name).name[1:].isdigit()}
        self.rows, self.transfers = defaultdict(list), defaultdict(list)
        for table in COLUMNS:
            for row in log.tables[table]:
                self.rows[table, numbers.get(row["id"])].append(row)
        for event in log.tables["trace"]:
            if event["operation"] < 2:
                self.transfers[list(COLUMNS)[event["layer"]], numbers.get(event["id"])].append(
                    ("rw"[event["operation"]], event["offset"], event["length"]))

    def counts(self, files):
        return {key: {column: row[column] for column in COLUMNS[key[0]] if row[column]}
                for key, (row, *_) in self.rows.items() if key[1] in files}


def counts_of(actor):
    return {key: dict(+row.counts) for key, row in actor.rows.items() if key[1] != model.SHARED_FILE}


def top_four(counter):
    return sorted(((count, value) for value, count in counter.items() if value), reverse=True)[:4]


def check_details(recorded, actor, traced):
    for key, expected in actor.rows.items():
        if key[1] == model.SHARED_FILE:
            continue
        (row,) = recorded.rows[key]
        assert recorded.transfers[key] == (expected.transfers if traced else []), key
        for name, counter in [("access", expected.sizes), ("stride", expected.strides)] * (key[0] == "posix"):
            listed = [(row[f"{name}{place}_count"], row[f"{name}{place}_{name}"]) for place in range(1, 5)]
            assert [entry for entry in listed if entry[0]] == top_four(counter), (key, name)


def advance(actor, steps, recorded, files):
    """Applies the first of `steps` too if the log has it: it was under way, and may have been complete."""
    if steps and recorded.counts(files) != counts_of(actor):
        actor.apply(*steps[0])
    assert recorded.counts(files) == counts_of(actor)


def check_time(log, steps):
    """A process's classes add up, and a call in flight is the step that its thread was in, on a file of the model."""
    for row in log.tables["elapsed"]:
        process = log.processes[row["process"]]
        classes = [value or 0 for name, value in row.items() if name.endswith("_time") and "summed" not in name]
        assert min(classes) >= 0 and sum(classes) == pytest.approx(process["end"] - process["start"], abs=1e-6)
    in_flight = Counter(log.names[row["function"]] for row in log.tables["calls_in_flight"]
                        if Path(log.names.get(row["id"], "")).name[1:].isdigit())
    assert not in_flight - Counter(KINDS.get(action) for action, *_ in steps)


def files_of(number):
    return range(1000 * number + 1, 1000 * number + 1000)


@pytest.mark.parametrize("seed", range(12))
def test_threads_and_forks_count_each_completed_call_once_whenever_they_are_killed(seed):
    random, block_size, traced = Random(seed), os.statvfs(".").f_bsize, seed % 3 != 0
    scripts = [model.random_script(random, number, 4000, block_size) for number in range(4)]
    for number, action in [(1, model.FORK), (2, model.THREAD), (3, model.THREAD)]:
        scripts[0].insert(20 * number, (action, 0, number, 0))
    model.save_scripts(scripts)
    # Files that have not just changed are known by their status when they are opened again.
    time.sleep(0.03)
    kill_after_us = random.randint(1000, 20000) if seed > 1 else 0
    log = profile("sh", "-c", '"$0" run "$1" | cat', cases("script"), kill_after_us, trace=traced, only=TABLES)
    assert "is false" not in log.done.stderr
    assert kill_after_us or model.progress() == [len(steps) for steps in scripts]

    recorded, shared_bytes = Recorded(log), 0
    for number, (steps, done) in enumerate(zip(scripts, model.progress())):
        actor = model.Actor(block_size)
        for step in steps[:done]:
            actor.apply(*step)
        shared_bytes += actor.rows["posix", model.SHARED_FILE].counts["bytes_read"]
        advance(actor, steps[done:], recorded, files_of(number))
        check_details(recorded, actor, traced)
    check_time(log, [steps[done] for steps, done in zip(scripts, model.progress()) if done < len(steps)])
    in_flight = len(scripts) * model.FIRST_SIZE if kill_after_us else 0
    assert 0 <= sum(row["bytes_read"] for row in recorded.rows["posix", model.SHARED_FILE]) - shared_bytes <= in_flight
    if not kill_after_us:
        assert sum(row["bytes_written"] for row in log.tables["heatmap"]) == \
            sum(row["bytes_written"] for table in COLUMNS for row in log.tables[table])


def spool_states(first_step, last_step):
    """Steps the program one instruction at a time, and gives (finished steps, spool) whenever the spool has changed."""
    libc, single_step, states = ctypes.CDLL(None), 9, []
    process = subprocess.Popen([cases("script"), "stop_before", str(first_step)],
                               env={**os.environ, **preload(LEKHA_TRACE="1")})
    try:
        assert os.WSTOPSIG(os.waitpid(process.pid, 0)[1]) == signal.SIGSTOP
        (path,) = spools()
        with open(path, "rb", buffering=0) as spool, open("progress", "rb", buffering=0) as progress:
            while (done := int.from_bytes(os.pread(progress.fileno(), 8, 0), "little")) < last_step:
                content = os.pread(spool.fileno(), os.fstat(spool.fileno()).st_size, 0)
                if not states or content != states[-1][1]:
                    states.append((done, content))
                assert libc.ptrace(single_step, process.pid, None, None) == 0
                os.waitpid(process.pid, 0)
    finally:
        process.kill()
        process.wait()
    return states


def test_a_kill_at_any_instruction_leaves_each_call_counted_once():
    """The stretch is longer than a new thread's journal, so it has a fold, with rows being packed and unpacked."""
    block_size = os.statvfs(".").f_bsize
    steps = model.random_script(Random(3), 0, 200, block_size, file_count=20)
    model.save_scripts([steps])
    states = spool_states(150, 170)
    assert len(states) > 500
    for done, content in sorted(Random(0).sample(states, 150), key=lambda state: state[0]):
        Path("state.spool").write_bytes(content)
        run("lekha-convert", "state.spool", "state.lekha")
        log = Profile("state.lekha", only=TABLES)
        check_time(log, steps[done:done + 1])
        recorded, actor = Recorded(log), model.Actor(block_size)
        for step in steps[:done]:
            actor.apply(*step)
        advance(actor, steps[done:], recorded, files_of(0))
        check_details(recorded, actor, True)

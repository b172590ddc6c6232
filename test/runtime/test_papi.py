"""LEKHA_PAPI. These use software events, which need no hardware counters, and compare them with getrusage."""
import os
from pathlib import Path

import pytest

from support import live, tools
from support.profile import Profile, cases, profile
from support.waiting import eventually

FAULTS = "perf::PAGE-FAULTS"
# The kernel also counts the faults of a program's start, and lekha those of its end.
SLACK = 400


def counted(counters, *words, env={}, **options):
    return profile(cases("faults"), *words, env={"LEKHA_PAPI": counters, **env}, **options)


def totals(log, name):
    return {row["thread"]: row["last"] for row in log.tables["counters"] if log.names[row["id"]] == name}


def kernels(log):
    return dict(map(int, line.split()) for line in log.done.stdout.splitlines())


def test_each_process_counts_its_threads_and_not_its_children():
    log = counted(FAULTS)
    assert len(kernels(log)) == 3 and not log.tables["notices"]
    assert totals(log, FAULTS) == pytest.approx(kernels(log), abs=SLACK)
    assert {(log.names[row["group"]], row["kind"]) for row in log.tables["counter_definitions"]} == {("PAPI", 1)}


def test_derived_events_follow_their_formulas():
    library = cases("papi_presets", "-shared", "-fPIC", "-Wl,--no-as-needed", "-lpapi")
    log = counted(f" SUM, NONE,MIXED {FAULTS},{FAULTS},UNDEFINED,RATE,", "alone", env={"LEKHA_PAPI_LIBRARY": library})
    assert not totals(log, "UNDEFINED") and "RATE is not counted: it is a rate" in log.notices("papi")[0]
    (pid, faults), = totals(log, FAULTS).items()
    assert totals(log, "SUM")[pid] == pytest.approx(2 * faults, abs=20) and faults > 2000
    assert (totals(log, "NONE"), totals(log, "MIXED")) == ({pid: 0}, {pid: int(7.5 * faults)})


def test_a_program_that_makes_no_call_has_rates_in_every_frame(monkeypatch):
    """For each byte of input it touches 2,000 pages, and then waits for the next."""
    monkeypatch.setenv("LEKHA_PAPI", FAULTS)
    monkeypatch.setenv("LEKHA_FRAME_MS", "50")
    with live.running(cases("faults"), "silent") as job:
        for pages in 2000, 4000, 6000:
            live.go_on(job)
            eventually(lambda: any(row["last"] >= pages for row in live.so_far("frame_counters")))
        faults = int(job.communicate()[0].split()[1])
    log = Profile("run.lekha")
    values = [row["last"] for row in sorted(log.tables["frame_counters"], key=lambda row: row["end"])]
    assert len(set(values)) >= 4 and values == sorted(values)
    assert values[-1] == pytest.approx(faults, abs=SLACK)
    tools.run("lekha-to-adios", "--layout", "metrics", "--flops", FAULTS, "--text", "rates", log.path)
    last = max(Path("rates").glob("performance.metrics.*.txt")).read_text().splitlines()[1].split(", ")
    seconds = max(row["end"] for row in log.tables["frames"]) - log.processes[0]["start"]
    assert float(last[3]) == pytest.approx(values[-1] / seconds, rel=0.01)


@pytest.mark.parametrize("counters, env, notice", [
    (f"NO_SUCH_EVENT,{FAULTS}", {}, "NO_SUCH_EVENT is not counted: PAPI has no such counter"),
    (f"{'x' * 500},{FAULTS}", {}, "its name is too long"),
    (FAULTS, {"LEKHA_PAPI_LIBRARY": "/no/libpapi.so"}, "PAPI cannot be loaded: /no/libpapi.so"),
    (FAULTS, {"LEKHA_PAPI_LIBRARY": "libm.so.6"}, "lacks the functions of PAPI")], ids=range(4))
def test_what_cannot_be_counted_gets_a_notice_and_harms_nothing(counters, env, notice):
    log = counted(counters, "alone", env=env)
    (text,) = log.notices("papi")
    assert notice in text and notice in log.done.stderr
    assert totals(log, FAULTS) == ({} if env else pytest.approx(kernels(log), abs=SLACK))


def test_the_programs_descriptors_are_its_own():
    Path("input").write_bytes(bytes(1000))
    with open("input", "rb") as shared:
        log = counted(FAULTS, "reuse", stdin=shared)
        assert log.done.stdout == "3 0\n" and os.lseek(shared.fileno(), 0, os.SEEK_CUR) == 0
    assert any("no longer counted" in text for text in log.notices("papi"))


def test_papi_is_not_loaded_into_the_program():
    assert "libpapi" not in profile("cat", "/proc/self/maps", env={"LEKHA_PAPI": FAULTS}).done.stdout

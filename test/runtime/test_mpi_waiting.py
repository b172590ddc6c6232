"""MPI time in its classes, waiting and message sizes, and coupled components, in real runs."""
import json
import shutil

import pytest
from pytest import approx

from support.mpi import OPEN_MPI, each_mpi, need_launches_of_several_programs
from support.profile import Profile, profile
from support.reports import MIB, report
from support.tools import BUILD, run

LATE = "test/runtime/programs/mpi/late.c"
SENT = 100 + 101 + 1024 + 1025 + 2 * MIB


@each_mpi
@pytest.mark.parametrize("how, trace", [("collective", False), ("messages", False), ("messages", True)])
def test_the_late_rank_is_named_also_when_it_changes(mpi, how, trace):
    log = mpi.profile(2, mpi.program(LATE), how, trace=trace)
    waited = sum(map(float, log.done.stdout.split())) / 2
    (found,) = report(log.path)["mpi"]
    in_mpi = sum(row["mpi_time"] for row in log.tables["elapsed"]) / 2
    assert found["waiting_seconds"] + found["transfer_seconds"] == approx(in_mpi)
    # The program does not measure its waiting in MPI_Comm_dup and MPI_Finalize.
    exchanging = sum(row["time"] for row in log.tables["mpi_calls"]
                     if log.names[row["function"]] in ("MPI_Allreduce", "MPI_Waitall")) / 2
    assert 0.85 * waited <= found["waiting_seconds"] <= 1.15 * waited + in_mpi - exchanging
    first, second = sorted(found["late_ranks"], key=lambda late: late["from"] + late["until"])
    assert (first["rank"], second["rank"]) == (0, 1)


@each_mpi
def test_sizes_are_counted_by_bin_and_freed_communicators_take_no_room(mpi):
    log = mpi.profile(2, mpi.program(LATE), "sizes")
    sizes = {row["up_to"]: (row["messages"], row["collectives"]) for row in report(log.path)["mpi"][0]["sizes"]}
    assert {limit: counts for limit, counts in sizes.items() if any(counts)} == \
        {100: (2, 0), 1024: (2, 0), 10240: (1, 0), 102400: (0, 2), 4 * MIB: (1, 0)}
    assert len(log.tables["mpi_communicators"]) == 2 * len(["world", "self", "the last copy"])


@each_mpi
def test_waiting_for_a_file_is_io_and_mpi_init_is_start_up(mpi):
    log = mpi.profile(1, mpi.program(LATE), "file", trace=True)
    (elapsed,) = log.tables["elapsed"]
    spans = {}
    for row in log.tables["mpi_trace"]:
        name = log.names[row["function"]]
        spans[name] = spans.get(name, 0) + row["end"] - row["start"]
    writing = sum(spans.get(name, 0) for name in ("MPI_File_iwrite_at", "MPI_Test", "MPI_Waitall"))
    rounding = 1e-4
    assert elapsed["write_time"] >= writing - rounding and elapsed["sync_time"] >= spans["MPI_File_sync"] - rounding
    assert 0 < elapsed["mpi_time"] <= spans["MPI_Finalize"] + rounding
    assert elapsed["startup_time"] >= spans["MPI_Init"] - rounding
    times = {log.names[row["function"]]: row["time"] for row in log.tables["mpi_calls"]}
    assert times["MPI_Test"] == 0 and times["MPI_File_iwrite_at"] == approx(writing, abs=rounding)
    assert log.row("mpiio", "out")["f_write_time"] >= writing - rounding


def coupled(mpi, way):
    """Rank 0 is `ocean`, and sends to rank 1; ranks 1 and 2 are `atmos`."""
    for name in ("ocean", "atmos"):
        shutil.copy(mpi.program(LATE), name)

    def part(ranks, name):
        ours = [BUILD / "bin/lekha-run", "--trace", "-o", "run.lekha"]
        return ["-n", ranks, *{"named": [*ours, "--component", name, "--", mpi.program(LATE)],
                               "scripts": [*ours, "--", "sh", "-c", f'./{name} "$0"; true'],
                               "around": [f"./{name}"]}[way], "sizes"]

    command = [*mpi.launcher, *part(1, "ocean"), ":", *part(2, "atmos")]
    return profile(*command, trace=True) if way == "around" else Profile("run.lekha", run(*command))


@pytest.mark.parametrize("way", ["named", "scripts", "around"])
def test_coupled_components_have_their_own_ranks_and_a_flow(way):
    need_launches_of_several_programs()
    log = coupled(OPEN_MPI, way)
    run("lekha-convert", "--obfuscate", log.path, "hidden.lekha")
    found, hidden = report(log.path), report("hidden.lekha")
    assert {row["name"]: row["ranks"] for row in found["components"]} == {"ocean": 1, "atmos": 2}
    assert [(flow["from"], flow["to"], flow["messages"], flow["bytes"]) for flow in found["flows"]] == \
        [("ocean", "atmos", 6, SENT)]
    assert (hidden["total"]["ranks"], len(hidden["flows"])) == (3, 1)
    assert report("--component", "atmos", log.path)["total"]["ranks"] == 2
    assert "ocean -> atmos: 2.00 MiB in 6 MPI messages" in run("lekha-report", log.path).stdout
    workflow = json.loads(run("lekha-to-json", "--layout", "workflow", log.path).stdout)["Workflow metadata"]
    assert [pair["aggregate_communication_volume"] for pair in workflow["For_each_pair_of_components"]] == [SENT]

    run("lekha-to-otf2", "--snapshots", 0, "-o", "run.otf2", log.path)
    events = [line.split()[0] for line in run("otf2-print", "run.otf2").stdout.splitlines() if line]
    assert (events.count("MPI_SEND"), events.count("MPI_RECV")) == (6, 6)

"""Capture of ADIOS2 programs, with conda-forge's build in the old system."""
import json
import os

import pytest

from support.old_system import OLD, needs_old_system
from support.profile import Profile, pick, profile
from support.reports import report
from support.tools import BUILD, program, run

pytestmark = needs_old_system

FIELD, IDS = 3 * 8 << 16, 3 * 4 << 16
WRITTEN, READ = FIELD + IDS + 3 * 7, FIELD + 3 * 400
LOOPBACK = {"ADIOS2_IP": "127.0.0.1", "ADIOS2_HOSTNAME": "localhost"}


def steps():
    return program("test/runtime/programs/adios/steps.c", f"-I{OLD}/include", f"-L{OLD}/lib", f"-Wl,-rpath,{OLD}/lib",
                   "-ladios2_c")


def variables(log, *columns):
    return {os.path.relpath(log.names[row["id"]]): pick(row, *columns) for row in log.tables["adios_var"]}


@pytest.mark.parametrize("engine", ["BP5", "BP4", "HDF5"])
def test_variables_get_their_bytes_and_a_share_of_each_step(engine):
    log = profile(steps(), "produce", engine)
    assert variables(log, "writes", "bytes_written") == {"s.bp:field": (3, FIELD), "s.bp:ids": (3, IDS),
                                                         "s.bp:label": (3, 21)}
    stream, shares = log.row("adios_stream", "s.bp"), variables(log, "f_deferred_time")
    assert pick(stream, "opens", "steps_written", "steps_read") == (1, 3, 0)
    assert shares["s.bp:field"][0] == pytest.approx(2 * shares["s.bp:ids"][0], rel=0.01)
    assert 0 < sum(share for share, in shares.values()) <= stream["f_write_time"] + 1e-7
    reached_files = sum(row["bytes_written"] for table in ("posix", "stdio") for row in log.tables[table])
    assert WRITTEN < report("run.lekha")["total"]["bytes_written"] == reached_files < 1.1 * WRITTEN

    log = profile(steps(), "consume", engine)
    assert variables(log, "reads", "bytes_read") == {"s.bp:field": (3, FIELD), "s.bp:ids": (3, 3 * 400)}
    assert log.row("adios_stream", "s.bp")["steps_read"] == 3 and not log.tables["notices"]


def test_exceptions_pass_through_as_without_lekha():
    run(steps(), "produce", "BP5")
    bare, log = run(steps(), "mistakes", "BP5"), profile(steps(), "mistakes", "BP5")
    assert log.done.stdout == bare.stdout and bare.stdout.split()[0] != "0"
    assert log.done.stderr.count("EXCEPTION") == bare.stderr.count("EXCEPTION") > 0
    assert variables(log, "reads", "bytes_read") == {"s.bp:field": (1, FIELD // 3), "s.bp:ids": (1, 0)}


def test_python():
    log = profile(OLD / "bin/python", "-c", """
import adios2, numpy
with adios2.Stream("s.bp", "w") as stream:
    for step in stream.steps(2):
        stream.write("wave", numpy.ones(10, "c16"), [10], [0], [10])
with adios2.FileReader("s.bp") as file:
    file.read("wave", [2], [5], step_selection=[0, 2])""")
    assert variables(log, "bytes_written", "bytes_read") == {"s.bp:wave": (2 * 10 * 16, 2 * 5 * 16)}


@pytest.mark.parametrize("engine, then", [("SST", "&"), ("BP5", ";")])
def test_the_workflow_summary_has_the_time_and_bytes_of_staging_as_of_files(engine, then):
    launch = f"{BUILD}/bin/lekha-run -o"
    run("sh", "-c", f"LEKHA_COMPONENT=producer {launch} p.lekha -- {steps()} produce {engine} {then} "
        f"LEKHA_COMPONENT=consumer {launch} c.lekha -- {steps()} consume {engine}; wait", env=LOOPBACK)
    run("lekha-merge", "-o", "both.lekha", "p.lekha", "c.lekha")
    summary = report("both.lekha")
    (flow,) = summary["flows"]
    assert pick(flow, "from", "to") == ("producer", "consumer")
    assert flow["bytes"] == pytest.approx(READ, rel=0.05)
    document = json.loads(run("lekha-to-json", "--layout", "workflow", "both.lekha").stdout)
    components = {component["name"]: component for component in document["Workflow metadata"]["Workflow Component"]}
    for name, log, size in ("producer", Profile("p.lekha"), WRITTEN), ("consumer", Profile("c.lekha"), READ):
        in_calls = sum(row[f"f_{part}_time"] for table in ("adios_stream", "adios_var") for row in log.tables[table]
                       for part in ("read", "write", "meta"))
        assert components[name]["aggr_adios_bytes"] == size
        assert 1e6 * in_calls / 2 < components[name]["aggr_adios_time"] < components[name]["total_time"]

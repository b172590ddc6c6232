"""
Each kind of finding arises from a real program with its fault, and goes once the program follows the remedy. The kinds
that need Lustre or a slow server are in test/cli/test_findings.py.
"""
import re
from pathlib import Path

import pytest

from support.mpi import MPICH, OPEN_MPI
from support.reports import report
from support.tools import ROOT, program, run

FOLDER = "test/runtime/programs/faults"
FAULTS = {kind: source for source in ("serial", "library", "parallel")
          for kind in re.findall(r"(?m)^FAULT\((\w+)\)", (ROOT / FOLDER / f"{source}.c").read_text())}

# The other kinds rest on counts, so they are found or not however busy the machine is. These rest on times, which a
# busy machine brings about too. Here is how long each mended program sleeps; the rest of its time it has been held up.
SLEEPS = dict(load_imbalance=0.5, mpiio_time=0.4, mpi_wait=0.4, lock_waits=0.3, library_time=0)
LEAST_SECONDS = 0.1  # No finding of these kinds has less at stake.

# These need ROMIO's ways. The others run under Open MPI, whose waiting ranks give up their CPU.
NEED_ROMIO = {"data_sieving", "independent_mpiio", "mpiio_time"}


def command_of(kind):
    source = f"{FOLDER}/{FAULTS[kind]}.c"
    if FAULTS[kind] == "parallel":
        mpi = MPICH if kind in NEED_ROMIO else OPEN_MPI
        return mpi.command(2, mpi.program(source), kind)
    flags = run("pkg-config", "--cflags", "--libs", "hdf5-serial", "netcdf").stdout if FAULTS[kind] == "library" else ""
    return [program(source, *flags.split()), kind]


def findings_of(kind, form):
    """What the program prints goes to the file `seconds`."""
    Path(form).mkdir()
    status = None if (kind, form) == ("hang", "faulty") else 0
    done = run("lekha-run", "-o", "run.lekha", "--", *command_of(kind), form, 1, cwd=form, status=status)
    Path("seconds").write_text(done.stdout)
    return {finding["kind"]: finding for finding in report("--min-stake", 0, f"{form}/run.lekha")["findings"]}


@pytest.mark.parametrize("kind", sorted(FAULTS.keys() - {"cpu_wait"}))
def test_the_finding_goes_with_its_fault(kind):
    assert kind in findings_of(kind, "faulty")
    if finding := findings_of(kind, "mended").get(kind):
        assert kind in SLEEPS, finding
        assert LEAST_SECONDS <= finding["seconds"] <= float(Path("seconds").read_text()) - SLEEPS[kind]


def test_waiting_for_a_cpu_is_found_as_far_as_the_program_measures_it():
    """On a busy machine the mended program waits too. It computes for 0.7 s, and waits for the rest of its time."""
    assert "cpu_wait" in findings_of("cpu_wait", "faulty")
    waiting = float(run("lekha-run", "-o", "run.lekha", "--", *command_of("cpu_wait"), "mended", 1).stdout) - 0.7
    assert waiting > 0.2 or "cpu_wait" not in [finding["kind"] for finding in report("run.lekha")["findings"]]


@pytest.mark.parametrize("kind, site, advice", [("small_writes", "move_records (serial.c:", "setvbuf"),
                                                ("amplification", "write_field (library.c:", "whole rows")])
def test_a_finding_names_the_line_of_the_program_and_speaks_its_language(kind, site, advice):
    finding = findings_of(kind, "faulty")[kind]
    assert finding["call_sites"][0]["name"].startswith(site) and advice in finding["remedy"]
    assert [variable["name"] for variable in finding["datasets"]] == ["/field"] * (FAULTS[kind] == "library")


def test_the_rank_that_the_others_waited_for_is_named():
    finding = findings_of("load_imbalance", "faulty")["load_imbalance"]
    assert finding["numbers"]["rank"] == 0 and "rank 0" in finding["remedy"]
    assert finding["culprits"][0]["name"] == "MPI_Barrier"


def test_a_deadlock_is_the_cause_of_its_time_in_mpi():
    findings = findings_of("hang", "faulty")
    assert [call["name"] for call in findings["hang"]["culprits"]] == ["MPI_Recv"]
    assert findings["hang"]["cause"] == -1 and findings["hang"]["numbers"]["ranks"] == 2


@pytest.mark.parametrize("form", ["formatted", "listed", "stream", "flushed", "direct"])
def test_text_from_fortran_is_found_with_an_estimate_near_the_programs_own_time(form):
    """The last two forms write binary data in pieces of the size that text has."""
    command = program(f"{FOLDER}/checkpoint.f90", "-g", compiler="gfortran")
    seconds = float(run("lekha-run", "-o", "run.lekha", "--", command, form).stdout)
    is_text = form in ("formatted", "listed")
    findings = report("--min-stake", 5 * is_text, "run.lekha")["findings"]
    found = [finding for finding in findings if finding["kind"] == "text_output"]
    assert len(found) == is_text
    for finding in found:
        assert finding["is_estimate"] and seconds / 10 < finding["seconds"] <= seconds
        assert finding["numbers"]["bytes"] == Path("state").stat().st_size
        assert "checkpoint.f90" in finding["call_sites"][0]["name"]
        assert "Bulk data written as text: ~" in run("lekha-report", "run.lekha").stdout

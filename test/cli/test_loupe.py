"""Loupe's datasets, from logs whose MPI calls and messages are made up."""
import lzma
import os
import random
from collections import Counter, defaultdict

import h5py
import pytest

from support import logs, loupe, tools
from support.tools import run

SEND, RECV, BCAST, HERE, THERE = range(1, 6)
NAMES = {SEND: "MPI_Send", RECV: "MPI_Recv", BCAST: "MPI_Bcast", HERE: "main+0x10", THERE: "f(int, char)+0x2a"}


def export(jobs, *options, names=NAMES, **tables):
    """`jobs` lists the component and number of ranks of each. Rows are of job 0 unless they say otherwise."""
    logs.write("in.lekha", [logs.job(job=i, run=i + 1, job_id=100 + i, component=name, nprocs=size, run_time=2.5)
                            for i, (name, size) in enumerate(jobs)], names, **tables)
    return run("lekha-to-h5", "-o", "out.h5", *options, "in.lekha").stderr


def message(rank, destination, size=8, **more):
    return dict(rank=rank, site=HERE, destination=destination, messages=1, bytes=size) | more


def test_the_datasets_have_loupes_units_columns_and_layout():
    said = export(
        [("app", 2)],
        mpi_ranks=[dict(rank=1, app_time=0.0002, mpi_time=0.0001), dict(rank=0, app_time=1.001, mpi_time=0.25)],
        mpi_calls=[dict(rank=0, function=SEND, site=THERE, calls=10, time=0.2, bytes_sent=4000),
                   dict(rank=0, function=BCAST, site=0, calls=1, time=0.04, bytes_collective=2 ** 33),
                   dict(rank=1, function=RECV, site=HERE, calls=11, time=0.0001, bytes_received=4008),
                   dict(rank=0, function=RECV, site=HERE, calls=1, time=0.0, bytes_received=0),
                   dict(rank=0, function=SEND, site=HERE, calls=1, time=0.01, bytes_sent=8)],
        mpi_messages=[message(0, 1, 4000, site=THERE, messages=10), message(0, 1)])
    found = loupe.read("out")
    assert (said, found.app_time, found.mpi_time) == ("", [1001, 1], [250000, 100])
    assert found.calls == [dict(MPI_Send=(11, 210000, 4008), MPI_Bcast=(1, 40000, 2 ** 33), MPI_Recv=(1, 0, 0)),
                           dict(MPI_Recv=(11, 100, 4008))]
    assert found.callsites[0] == {
        ("(f(int,char)+0x2a)", "MPI_Send"): (10, 200000, 4000), ("(UNKNOWN+0x0)", "MPI_Bcast"): (1, 40000, 2 ** 33),
        ("(main+0x10)", "MPI_Recv"): (1, 0, 0), ("(main+0x10)", "MPI_Send"): (1, 10000, 8)}
    assert found.pattern == [{1: (4008, 11)}, {}]
    assert found.callpattern == [{("(f(int,char)+0x2a)", 1): (4000, 10), ("(main+0x10)", 1): (8, 1)}, {}]
    with h5py.File("out.h5") as file:
        functions = {row[0]: row[1] for row in file["callsites"][0]}
        assert {loupe.symbols("out")[functions[row[0]]] for row in file["callpattern"][0]} == {"MPI_Send"}
    dump = run("h5dump", "-p", "-d", "pattern", "out.h5").stdout
    assert all(part in dump for part in ("H5T_STD_I64LE", "( 2, 1, 3 ) / ( 2, 1, 3 )", "CONTIGUOUS", "1, 4008, 11"))


@pytest.mark.parametrize("ranks, hub_peers", [(1, 0), (37, 0), (5, 5), (1500, 1100), (1030, 1030)])
def test_any_messages_add_up_by_sender_and_receiver(ranks, hub_peers):
    chance = random.Random(ranks)
    rows = [message(chance.randrange(ranks), chance.randrange(ranks), chance.randrange(99), site=chance.choice((4, 5)))
            for _ in range(400)] + [message(ranks - 1, peer) for peer in range(hub_peers)]
    export([("app", ranks)], mpi_messages=rows)
    expected = defaultdict(Counter)
    for row in rows:
        expected[row["rank"], row["destination"]].update(bytes=row["bytes"], messages=1)
    with h5py.File("out.h5") as file:
        pattern, by_site = file["pattern"][...], file["callpattern"][...]
    assert {(rank, peer): Counter(bytes=size, messages=count) for rank, block in enumerate(pattern)
            for peer, size, count in loupe.real_rows(block[:(block[:, 2] > 0).sum()], 1)} == expected
    assert (by_site[:, :, 2:].sum(axis=1) == pattern[:, :, 1:].sum(axis=1)).all()


def test_padding_is_not_stored():
    ranks = 10_000
    export([("app", ranks)], mpi_messages=[message(0, peer) for peer in range(1, ranks)] + [message(ranks - 1, 0, 5)])
    assert os.path.getsize("out.h5") < 1 << 20
    with h5py.File("out.h5") as file:
        assert file["pattern"].shape == (ranks, ranks - 1, 3)
        assert file["pattern"][0].tolist() == [[peer, 8, 1] for peer in range(1, ranks)]
        assert not file["pattern"][5000].any() and file["pattern"][-1].sum(axis=0).tolist() == [0, 5, 1]


def test_labels_stay_on_their_line_and_distinct_to_loupes_readers():
    names = {SEND: "MPI_Send", 7: "f(a, b)", 8: "f(a,b)", 9: "two\nlines\udcff"}
    export([("app", 1)], names=names, mpi_sites=[dict(rank=0, site=9, offset=31)],
           mpi_calls=[dict(rank=0, function=SEND, site=site, calls=site) for site in (7, 8, 9)])
    found = loupe.read("out")
    assert found.callsites == [{("(f(a,b)+0x0)", "MPI_Send"): (15, 0, 0),
                                (r"(two\x0alines\xff+0x1f)", "MPI_Send"): (9, 0, 0)}]
    assert found.pattern == [{}]


def test_what_loupes_datasets_cannot_hold_is_named():
    said = export([("app", 2)], mpi_ranks=[dict(rank=0, app_time=1.0)],
                  mpi_messages=[message(0, 2, messages=3), message(0, None), message(0, 0), message(-1, 1)])
    assert "4 messages went to no rank" in said and "1 of 2 MPI ranks" in said and "no single rank" in said
    assert loupe.read("out").pattern == [{0: (8, 1)}, {}]


def test_each_component_gets_a_group_and_a_selected_one_the_root():
    jobs = [("sim", 2), ("serial", 1), ("a/b", 3), ("sim", 2)]
    rows = [message(0, 1, 10), message(2, 0, 20, job=2), message(1, 0, 30, job=3)]
    assert "--component" in export(jobs, mpi_messages=rows)
    with h5py.File("out.h5") as file:
        assert list(file["components"]) == ["sim", "a%2Fb"] and "pattern" not in file
    assert loupe.read("out", "components/sim").pattern == [{1: (10, 1)}, {}, {}, {2: (30, 1)}]
    assert loupe.read("out", "components/a%2Fb").pattern == [{}, {}, {0: (20, 1)}]
    export(jobs, "--component", "a/b", mpi_messages=rows)
    assert loupe.read("out").pattern == [{}, {}, {0: (20, 1)}]
    export(jobs, "--per-job", "--component", "sim.103", mpi_messages=rows)
    assert loupe.read("out").pattern == [{}, {0: (30, 1)}]


def test_processes_outside_mpi_are_no_ranks():
    export([("app", 5)], mpi_ranks=[dict(rank=0, app_time=1.0, world_size=2)])
    assert loupe.read("out").app_time == [1000, 1]


def test_a_selection_without_mpi_rows_writes_no_symbols():
    assert "only tables" in export([("app", 2)], "--rank", "1", mpi_messages=[message(0, 1)])
    assert sorted(os.listdir()) == ["in.lekha", "out.h5"]


def test_an_impossible_number_of_ranks_is_refused():
    logs.write("in.lekha", [dict(job=0, nprocs=2 ** 40)], mpi_ranks=[dict(rank=0)])
    assert "MPI ranks" in run("lekha-to-h5", "-o", "out.h5", "in.lekha", status=1).stderr
    assert os.listdir() == ["in.lekha"]


def test_autoperf_fills_the_times_and_calls():
    said = export([("app", 2)], apmpi=[
        dict(rank=1, mpi_total_comm_time=0.75, mpi_send_call_count=0,
             mpi_barrier_call_count=2, mpi_barrier_total_time=0.25,
             mpi_reduce_scatter_call_count=3, mpi_reduce_scatter_total_bytes=24, mpi_reduce_scatter_total_time=0.5)])
    found = loupe.read("out")
    assert "APMPI" in said and (found.app_time[1], found.mpi_time) == (2500, [0, 750000])
    assert found.calls == [{}, dict(MPI_Barrier=(2, 250000, 0), MPI_Reduce_scatter=(3, 500000, 24))]
    assert found.callsites == found.pattern == [{}, {}]


@pytest.mark.corpus
def test_a_public_autoperf_log_gives_the_counts_that_darshan_prints():
    log = tools.CORPUS / "darshan/apps/darshan-apmpi-2nodes-64mpi.darshan"
    run("lekha-to-h5", "-o", "out.h5", log)
    lines = [line.split("\t") for line in lzma.open(log.with_suffix(".parser.xz"), "rt") if line.startswith("APMPI")]
    expected = {(int(rank), name[:-len("_CALL_COUNT")]): int(value) for _, rank, _, name, value, *_ in lines
                if name.endswith("_CALL_COUNT") and int(value)}
    assert expected and expected == {(rank, name.upper()): row[0] for rank, calls in enumerate(loupe.read("out").calls)
                                     for name, row in calls.items()}

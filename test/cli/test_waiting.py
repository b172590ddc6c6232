"""Waiting in MPI and the causes of hangs, in logs whose answers follow from how they are built."""
import pytest
from pytest import approx

from support.reports import each, job_log, report, table_rows
from support.tools import run

RUN, STEP = 100.0, 0.125
SEND, RECEIVE, GROUP = 1, 2, 3


def life(ranks, hosts=1, ending=2, code=15, **exceptions):
    """The rows of `processes`. `exceptions` has fields for single ranks, as in r3=dict(ending=1)."""
    return [dict(rank=rank, host=f"node{rank % hosts}", pid=100 + rank, start=0.0, end=RUN, ending=ending,
                 ending_code=code) | exceptions.get(f"r{rank}", {}) for rank in range(ranks)]


def timed(in_mpi, waits, hosts=1, r0={}, **tables):
    """`in_mpi` has, for each rank, a function that says whether it is in MPI at a time. `r0` is as in `life`."""
    masks = [dict(rank=rank, start=32 * STEP * row, step=STEP,
                  mpi=sum(is_in((32 * row + bit) * STEP) << bit for bit in range(32)))
             for rank, is_in in enumerate(in_mpi) for row in range(int(RUN / STEP / 32))]
    seconds = [STEP * sum(bin(row["mpi"]).count("1") for row in masks if row["rank"] == rank)
               for rank in range(len(in_mpi))]
    log = job_log(ranks=len(in_mpi), processes=life(len(in_mpi), hosts, 1, 0, r0=r0), activity=masks,
                  mpi_ranks=each(len(in_mpi), world_size=len(in_mpi)),
                  elapsed=[dict(rank=rank, mpi_time=time, other_time=RUN - time) for rank, time in enumerate(seconds)],
                  mpi_waits=[dict(row, rank=rank, site="main", time=row.get("time", seconds[rank]))
                             for rank, rows in enumerate(waits) for row in rows], **tables)
    (found,) = report(log)["mpi"]
    assert found["waiting_seconds"] + found["transfer_seconds"] == approx(sum(seconds) / len(seconds))
    return found


def late(found):
    return {row["rank"]: row["seconds"] for row in found["late_ranks"]}


def during(start, end):
    return lambda time: start <= time < end


BARRIER = dict(function="MPI_Barrier", members=0, collectives=100)
NEVER = during(0, 0)


def peer(rank, **more):
    return dict(function="MPI_Recv", peer=rank, collectives=0, **more)


@pytest.mark.parametrize("hosts", [1, 2])
def test_ranks_that_are_late_in_turn_are_both_named(hosts):
    found = timed([during(40, 100), lambda time: time < 40 or time >= 80], [[BARRIER]] * 2, hosts)
    assert (found["waiting_seconds"], found["transfer_seconds"]) == (approx(40), approx(20))
    assert [(row["rank"], row["from"], row["until"]) for row in found["late_ranks"]] == \
        [(0, approx(0, abs=0.2), approx(40, abs=0.2)), (1, approx(40, abs=0.2), approx(80, abs=0.2))]


def test_the_blame_goes_to_the_end_of_a_chain_of_peers():
    found = timed([NEVER] + [during(0, 80)] * 3, [[], [peer(0)], [peer(1)], [peer(2)]])
    assert late(found) == {0: approx(60)} and found["main_late_ranks"] == 1


def test_a_rank_that_nobody_needs_is_not_waited_for():
    found = timed([during(0, 80), during(0, 80), NEVER], [[peer(1)], [peer(0)], []])
    assert found["waiting_seconds"] == 0 and late(found) == {}


def test_a_dependency_gets_no_more_waiting_than_its_calls_took():
    waits = [[peer(1 - rank, time=70.0), dict(BARRIER, time=10.0)] for rank in range(2)] + [[]]
    assert late(timed([during(0, 80), during(0, 80), NEVER], waits)) == {2: approx(20 / 3)}


def test_short_calls_on_different_nodes_are_compared_by_their_sums():
    """The samples alternate, as they do by chance where the moments differ. The same times mean no waiting."""
    alike = [lambda time, rank=rank: int(time / STEP) % 2 == rank for rank in range(2)]
    assert timed(alike, [[BARRIER]] * 2, hosts=2)["waiting_seconds"] == 0
    found = timed([alike[0], lambda time: int(time / STEP) % 10 == 1], [[BARRIER]] * 2, hosts=2)
    assert found["source"] == "sums" and late(found) == {1: approx((50 - 10) / 2)}


@pytest.mark.parametrize("in_finalize, late_ranks", [([2, 20], {1: 30}), ([20, 2], {1: 39})])
def test_a_slow_shutdown_is_no_waiting_but_an_early_arrival_in_mpi_finalize_is(in_finalize, late_ranks):
    """Rank 0 waits for 60 s in barriers. It then ends while rank 1 still shuts down, or it waits for rank 1 again."""
    finalize = [dict(BARRIER, function="MPI_Finalize", collectives=1, time=float(time)) for time in in_finalize]
    found = timed([lambda time: time < 60 or 80 <= time < 80 + in_finalize[0], during(100 - in_finalize[1], 100)],
                  [[dict(BARRIER, time=60.0), finalize[0]], [dict(BARRIER, time=0.0), finalize[1]]],
                  r0=dict(end=80 + in_finalize[0] - STEP / 2))
    assert found["source"] == "samples" and late(found) == approx(late_ranks, abs=0.2)


def test_a_trace_tells_waiting_from_transfer_within_a_call():
    """Rank 1 is in MPI all along, so only the trace shows that it sends 30 s late."""
    message = dict(thread=1, communicator=0, tag=5, bytes=8, sequence=1)
    found = timed([during(0, 50), during(0, 50)], [[peer(1)], [peer(0)]],
                  mpi_trace=[dict(rank=0, thread=1, start=0.0, end=50.0, function="MPI_Recv")],
                  mpi_transfers=[dict(message, rank=0, start=0.0, end=50.0, operation=1, peer=1),
                                 dict(message, rank=1, start=30.0, end=50.0, operation=0, peer=0)])
    assert found["source"] == "trace" and late(found) == {1: approx(15)}


def call(rank, function="MPI_Recv", waits_to=RECEIVE, start=10.0, **more):
    return dict(dict(rank=rank, thread=100 + rank, number=0, function=function, start=start, end=RUN,
                     site="main (a.c:7)", waits_to=waits_to, communicator=0, id=None), **more)


def hung(ranks, calls, joined=None, **exceptions):
    members = [dict(rank=rank, communicator=0, size=ranks, collectives=(joined or {}).get(rank, 0))
               for rank in range(ranks)]
    log = job_log(ranks=ranks, processes=life(ranks, **exceptions), calls_in_flight=calls, mpi_communicators=members,
                  mpi_ranks=each(ranks, world_size=ranks))
    return [(cause["kind"], cause["waiting"], cause["awaited"]) for cause in report(log)["hangs"]]


def collective(rank, function="MPI_Barrier"):
    return call(rank, function, GROUP)


@pytest.mark.parametrize("ranks, calls, more, wanted", [
    (3, [call(0, peer=1), call(1, peer=0), call(2, peer=0)], {}, [("cycle", [0, 1], [])]),
    (1, [call(0, peer=0)], {}, [("cycle", [0], [])]),
    (2, [call(0, peer=1, start=99.9), call(1, peer=0, start=99.9)], {}, []),
    (2, [call(0, peer=1, tag=3), call(1, "MPI_Send", SEND, peer=0, tag=3)], {}, []),
    (2, [call(0, peer=1, tag=3), call(1, "MPI_Send", SEND, peer=0, tag=4)], {}, [("cycle", [0, 1], [])]),
    (3, [call(0, "MPI_Waitall", peer=1), call(0, "MPI_Waitall", peer=2, number=1), call(1, peer=0)], {},
     [("busy", [0], [2])]),
    (3, [call(0), call(1, peer=0)], {}, []),
    (2, [call(0, peer=1)], dict(r1=dict(ending=1, ending_code=0, end=5.0)), [("ended", [0], [1])]),
    (2, [call(0, peer=1)], dict(r1=dict(ending_code=11)), [("ended", [0], [1])]),
    (3, [collective(1, "MPI_Bcast")], dict(joined={0: 1, 1: 1}), [("not_joined", [1], [2])]),
    (2, [collective(0), collective(1, "MPI_Allreduce")], dict(joined={0: 1, 1: 1}), [("mismatch", [0], [1])]),
    (2, [collective(0, "MPI_Finalize")], {}, [("not_joined", [0], [1])]),
], ids=["cycle", "itself", "too short", "on its way", "wrong tag", "one of two is free", "any source", "exited",
        "crashed", "root has left", "mismatch", "finalize"])
def test_the_cause_of_a_hang(ranks, calls, more, wanted):
    assert hung(ranks, calls, **more) == wanted


def test_ten_thousand_ranks_take_a_few_lines():
    ranks = 10000
    assert hung(ranks, [call(rank, peer=(rank - 1) % ranks, tag=7) for rank in range(ranks) if rank != 17]) == \
        [("busy", [18], [17])]
    text = run("lekha-report", "in.lekha").stdout
    assert table_rows(text, "Where it stopped") == [
        ["ranks 0-16, 18-9999", "MPI_Recv", "10.0 s", "90.0 s", "from own rank - 1, tag 7", "main (a.c:7)"],
        ["rank 17", "(none)"], ["Rank 18 waits for rank 17, which had not made the matching call."]]


def test_a_process_without_ranks_is_shown_with_its_file():
    rows = [dict(call(0, "H5Dwrite", 0, id="/data/\x1b[2J"), communicator=None),
            dict(call(0, "write", 0, start=11.0, number=1), communicator=None)]
    log = job_log(ranks=1, job=dict(ranking=0), processes=life(1, r0=dict(executable="/bin/app")), calls_in_flight=rows)
    assert table_rows(run("lekha-report", log).stdout, "Where it stopped") == \
        [["app 100", "H5Dwrite > write", "10.0 s", "90.0 s", "/data/\\x1b[2J", "main (a.c:7)"]]

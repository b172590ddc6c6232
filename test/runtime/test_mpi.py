"""What is counted and traced of MPI communication."""
from collections import Counter, defaultdict

import pytest

from support.mpi import MPICH, calls, each_mpi, pairs, place, sites
from support.tools import run

PROGRAMS = "test/runtime/programs/mpi/"
SEND, RECEIVE, PUT, GET = range(4)


def matched_messages(log):
    """Pairs each traced send with its receive, by the rule that the schema gives."""
    channels = defaultdict(lambda: ([], []))
    for row in sorted(log.tables["mpi_transfers"], key=lambda row: row["sequence"]):
        if row["operation"] in (SEND, RECEIVE):
            ends = (row["rank"], row["peer"])[::1 if row["operation"] == SEND else -1]
            channels[row["communicator"], *ends, row["tag"]][row["operation"]].append(row)
    return [pair for sends, receives in channels.values() for pair in zip(sends, receives, strict=True)]


def check_trace(log):
    """The events tell the same story as the counters."""
    messages = matched_messages(log)
    assert all(send["bytes"] == receive["bytes"] and send["start"] <= receive["end"] for send, receive in messages)
    assert sum(send["bytes"] for send, _ in messages) + sum(
        row["bytes"] for row in log.tables["mpi_transfers"] if row["operation"] == PUT
    ) == sum(size for _, size in pairs(log).values())
    traced = Counter(log.names[row["function"]] for row in log.tables["mpi_trace"])
    ranks = len(log.tables["mpi_ranks"])
    assert traced.pop("MPI_Init", 0) + traced.pop("MPI_Init_thread", 0) == traced.pop("MPI_Finalize") == ranks
    assert traced == Counter({name: figures[0] for name, figures in calls(log).items()})
    spans = {(row["rank"], row["thread"], row["start"], row["end"]) for row in log.tables["mpi_trace"]}
    for row in log.tables["mpi_transfers"] + log.tables["mpi_collectives"]:
        assert (row["rank"], row["thread"], row["start"], row["end"]) in spans
    assert not any(process["lost_calls"] for process in log.processes)


def case(mpi, name):
    log = mpi.profile(2, mpi.program(PROGRAMS + "messages.c"), name, trace=True)
    check_trace(log)
    return log


def moved(log, rank):
    """(sent, received, in collectives) of the functions that moved any bytes."""
    return {name: figures[1:] for name, figures in calls(log, rank).items() if any(figures[1:])}


@each_mpi
def test_a_ring_on_a_split_communicator_is_told_in_world_ranks_with_its_call_sites(mpi):
    source = PROGRAMS + "ring.c"
    log = mpi.profile(4, mpi.program(source))
    assert log.job["ranking"] == 2
    assert pairs(log) == {(rank, (rank - 1) % 4): (10, 10240) for rank in range(4)}
    for rank in range(4):
        assert calls(log, rank) == {"MPI_Send": (10, 10240, 0, 0), "MPI_Irecv": (10, 0, 10240, 0),
                                    "MPI_Wait": (10, 0, 0, 0), "MPI_Comm_split": (1, 0, 0, 0),
                                    "MPI_Comm_free": (1, 0, 0, 0)}
    send = f"pass_on ({place(source, 'the send')})"
    assert sites(log, "MPI_Send") == {send: 40}
    assert not log.tables["mpi_trace"] and not log.tables["mpi_transfers"]

    lines = [line.split("\t") for line in run("lekha-parser", "--mpi", log.path).stdout.splitlines()
             if line and not line.startswith("#")]
    assert [line[1] for line in lines if line[0] == "MPI_RANK"] == ["0", "1", "2", "3"]
    assert [line[1:] for line in lines if line[0] == "MPI_PAIR"] == [
        [str(rank), str((rank - 1) % 4), "10", "10240"] for rank in range(4)]
    assert [line[:3] + line[5:] for line in lines if line[1] == "MPI_Send"] == [
        ["MPI_FUNCTION", "MPI_Send", "40", "40960", "0", "0"], ["MPI_SITE", "MPI_Send", "40", "40960", "0", "0", send]]
    assert sum(float(line[4]) for line in lines if line[0] == "MPI_FUNCTION") == pytest.approx(100, abs=0.5)
    assert "\nMPI_FUNCTION\tMPI_Send\t10\t" in run("lekha-parser", "--mpi", "--rank", 2, log.path).stdout
    assert "\n# MPI_SITE\tMPI_Send\t40\t" in run("lekha-parser", log.path).stdout


@each_mpi
def test_every_send_mode_counts_its_bytes(mpi):
    log = case(mpi, "modes")
    modes = ["Send", "Bsend", "Ssend", "Rsend", "Isend", "Ibsend", "Issend", "Irsend"]
    assert moved(log, 0) == {**{f"MPI_{mode}": (2 ** power, 0, 0) for power, mode in enumerate(modes)},
                             "MPI_Irecv": (0, 255, 0), "MPI_Sendrecv": (300, 300, 0),
                             "MPI_Sendrecv_replace": (500, 500, 0)}
    assert pairs(log) == {(0, 1): (10, 1055), (1, 0): (10, 1055)}


@each_mpi
def test_arrived_bytes_go_to_the_posting_call_however_it_is_completed(mpi):
    total = 20 * sum(range(1, 41))
    assert moved(case(mpi, "completions"), 1) == {"MPI_Send": (total, 0, 0), "MPI_Irecv": (0, total, 0)}


@each_mpi
def test_persistent_requests_count_at_each_start(mpi):
    log = case(mpi, "persistent")
    assert moved(log, 0) == {"MPI_Send_init": (700, 0, 0), "MPI_Recv_init": (0, 700, 0)}
    assert pairs(log) == {(0, 1): (7, 700), (1, 0): (7, 700)}


@each_mpi
def test_matched_messages_keep_the_order_of_their_probes(mpi):
    assert moved(case(mpi, "matched"), 0) == {"MPI_Send": (77, 0, 0), "MPI_Mrecv": (0, 11, 0),
                                              "MPI_Imrecv": (0, 22, 0), "MPI_Recv": (0, 44, 0)}


@each_mpi
def test_null_cancelled_failed_and_pmpi_calls_move_nothing(mpi):
    log = case(mpi, "nothing")
    assert not moved(log, None) and not pairs(log) and not log.tables["mpi_transfers"]
    assert calls(log, 0)["MPI_Send"][0] == 3 and "MPI_Sendrecv" not in calls(log)


@each_mpi
def test_calls_count_after_a_longjmp_and_in_the_callbacks_of_finalize(mpi):
    assert calls(case(mpi, "callbacks"), 1) == {"MPI_Send": (0, 0, 0, 0), "MPI_Barrier": (1, 0, 0, 0),
                                                "MPI_Bcast": (1, 0, 0, 77)}


@each_mpi
def test_one_sided_calls_count_at_their_origin(mpi):
    log = case(mpi, "windows")
    assert moved(log, 0) == {"MPI_Put": (24, 0, 0), "MPI_Get": (0, 40, 0), "MPI_Accumulate": (56, 0, 0),
                             "MPI_Get_accumulate": (16, 16, 0), "MPI_Fetch_and_op": (0, 8, 0),
                             "MPI_Compare_and_swap": (16, 8, 0), "MPI_Rput": (72, 0, 0)}
    assert pairs(log) == {(0, 1): (5, 184), (1, 0): (5, 184)}
    (window,) = {row["communicator"] for row in log.tables["mpi_transfers"]}
    assert {(row["rank"], row["local_rank"], row["is_window"]) for row in log.tables["mpi_communicators"]
            if row["communicator"] == window} == {(0, 1, 1), (1, 0, 1)}


@each_mpi
def test_threads_count_exactly(mpi):
    log = case(mpi, "threads")
    for rank in range(2):
        found = calls(log, rank)
        assert (found["MPI_Isend"], found["MPI_Irecv"]) == ((2000, 3000, 0, 0), (2000, 0, 3000, 0))
        assert found["MPI_Recv_init"] == (2, 0, 300, 0)
    assert all(0 < row["mpi_time"] <= 2 * row["app_time"] for row in log.tables["mpi_ranks"])


@each_mpi
def test_waiting_is_mpi_time_and_computing_is_not(mpi):
    log = case(mpi, "late")
    busy, waiting = sorted(log.tables["mpi_ranks"], key=lambda row: row["rank"])
    assert busy["app_time"] - busy["mpi_time"] >= 0.299 and busy["app_time"] < log.job["run_time"]
    (barrier,) = [row for row in log.tables["mpi_calls"] if row["rank"] == 1]
    assert waiting["app_time"] >= waiting["mpi_time"] == barrier["time"] > 0.1


@each_mpi
def test_killed_ranks_keep_their_counts_and_times(mpi):
    log = mpi.profile(2, mpi.program(PROGRAMS + "messages.c"), "killed", status=None)
    assert pairs(log) == {(0, 1): (10, 1055), (1, 0): (10, 1055)} and not log.job["finalized"]
    assert [row["app_time"] >= max(0.29, row["mpi_time"]) for row in log.tables["mpi_ranks"]] == [True, True]


def test_the_functions_of_mpi_4_count():
    log = case(MPICH, "version_4")
    assert moved(log, 1) == {
        "MPI_Send_c": (10, 0, 0), "MPI_Irecv_c": (0, 10, 0), "MPI_Allgatherv_c": (0, 0, 20),
        "MPI_Isendrecv": (20, 20, 0), "MPI_Bcast_init": (0, 0, 90), "MPI_Psend_init": (40, 0, 0),
        "MPI_Precv_init": (0, 40, 0)}


def test_a_program_with_only_a_session_runs_and_its_log_says_what_is_missing():
    log = MPICH.profile(1, MPICH.program(PROGRAMS + "session.c"))
    assert any("MPI session" in text for text in log.notices("unseen"))


# Bytes (supplied, delivered) on each local rank.
COLLECTIVES = {
    "Bcast": [(20, 0), (0, 20), (0, 20)],
    "Reduce": [(24, 24), (24, 0), (24, 0)],
    "Gather": [(8, 24), (8, 0), (8, 0)],
    "Scatter": [(36, 12), (0, 12), (0, 12)],
    "Gatherv": [(4, 24), (8, 0), (12, 0)],
    "Scatterv": [(24, 4), (0, 8), (0, 12)],
    "Barrier": [(0, 0)] * 3,
    "Allreduce": [(28, 28)] * 3,
    "Scan": [(32, 32)] * 3,
    "Exscan": [(36, 0), (36, 36), (36, 36)],
    "Reduce_scatter": [(24, 4), (24, 8), (24, 12)],
    "Reduce_scatter_block": [(48, 16)] * 3,
    "Allgather": [(8, 24)] * 3,
    "Allgatherv": [(4, 24), (8, 24), (12, 24)],
    "Alltoall": [(60, 60)] * 3,
    "Alltoallv": [(24, 12), (24, 24), (24, 36)],
    "Alltoallw": [(11, 3), (11, 6), (11, 24)],
    "Neighbor_allgather": [(8, 8), (8, 16), (8, 8)],
    "Neighbor_allgatherv": [(4, 4), (4, 8), (4, 4)],
    "Neighbor_alltoall": [(12, 12), (24, 24), (12, 12)],
    "Neighbor_alltoallv": [(12, 0), (0, 4), (0, 8)],
    "Neighbor_alltoallw": [(16, 0), (0, 8), (0, 8)],
}


@each_mpi
def test_every_collective_counts_this_ranks_part(mpi):
    log = mpi.profile(3, mpi.program(PROGRAMS + "collectives.c"), trace=True)
    check_trace(log)
    events = {(log.names[row["function"]], row["rank"]): (row["root"], row["bytes_sent"], row["bytes_received"])
              for row in log.tables["mpi_collectives"]}
    expected = {(name, 2 - local): (2 if turn < 6 else None, *part)
                for turn, (stem, parts) in enumerate(COLLECTIVES.items())
                for name in (f"MPI_{stem}", f"MPI_I{stem.lower()}") for local, part in enumerate(parts)}
    assert events == expected
    for (name, rank), (_, supplied, delivered) in expected.items():
        assert calls(log, rank)[name] == (1, 0, 0, supplied or delivered)
    assert not pairs(log)


@each_mpi
def test_peers_are_world_ranks_through_any_communicator(mpi):
    program = mpi.program(PROGRAMS + "communicators.c")
    log = mpi.profile(4, program, trace=True)
    check_trace(log)
    members = defaultdict(list)
    for row in sorted(log.tables["mpi_communicators"], key=lambda row: (row["side"], row["local_rank"])):
        members[row["communicator"]].append(row["rank"])
    used = defaultdict(dict)
    for send, _ in matched_messages(log):
        assert (send["tag"], send["peer"]) == (send["rank"], send["bytes"] % 100)
        used[send["bytes"] // 100][send["communicator"]] = members[send["communicator"]]
    assert {turn: sorted(groups.values()) for turn, groups in used.items()} == {
        1: [[3, 2, 1, 0]], 2: [[0, 1, 2, 3]], 3: [[0, 2], [1, 3]], 4: [[3, 0, 2]], 5: [[3, 0, 2]], 6: [[3, 0, 2]],
        7: [[0, 2, 1, 3]], 8: [[0, 2, 1, 3]], 9: [[0], [1], [2], [3]]}
    assert len({number for groups in used.values() for number in groups}) == 13 and members[0] == [0, 1, 2, 3]
    assert {row["rank"]: (row["root"], row["bytes_sent"], row["bytes_received"])
            for row in log.tables["mpi_collectives"] if log.names[row["function"]] == "MPI_Gather"} == {
        0: (None, 0, 0), 1: (2, 6, 0), 2: (2, 0, 12), 3: (2, 6, 0)}
    assert pairs(mpi.profile(4, program, log="untraced.lekha")) == pairs(log)


@each_mpi
def test_communication_can_be_switched_off(mpi):
    log = mpi.profile(2, mpi.program(PROGRAMS + "ring.c"), trace=True, env={"DARSHAN_MOD_DISABLE": "APMPI"})
    assert log.job["ranking"] == 2 and not any(process["lost_calls"] for process in log.processes)
    assert not [table for table, rows in log.tables.items() if table.startswith("mpi_") and rows]
    assert "# no MPI communication was recorded." in run("lekha-parser", "--mpi", log.path).stdout

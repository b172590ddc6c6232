"""Each fault gets its finding, with the time at stake; its harmless neighbour gets none."""
import pytest
from pytest import approx

from support.reports import GIB, KIB, MIB, each, job_log, report
from support.tools import run

OWN = "/data/{}"


def calls(verb, count, size, seconds=40.0, **more):
    """One open, and sequential calls of one size."""
    done, size_bin = dict(read="read", write="written")[verb], "1k_10k" if size <= 10 * KIB else "1m_4m"
    return {"opens": 1, f"{verb}s": count, f"seq_{verb}s": count - 1, f"bytes_{done}": count * size,
            f"max_byte_{done}": 4 * count * size - 1, f"size_{verb}_{size_bin}": count, f"f_{verb}_time": seconds,
            **more}


def striped(count):
    return [dict(component=1, stripe=0, stripe_count=count, stripe_size=MIB, ext_start=0, ext_end=-1, ost_id=14)]


BIG_READS, BIG_WRITES = calls("read", 2000, 3 * MIB), calls("write", 2000, 3 * MIB)
COLLECTIVE = dict(coll_writes=2000, bytes_written=6000 * MIB, f_write_time=40.0)
SMALL_STAKE = 40 / (1 + 4 / 1024)

FAULTS = {
    "small_reads": (dict(posix=each(id=OWN, **calls("read", 5000, 4 * KIB))), SMALL_STAKE, dict(calls=20000)),
    "small_writes": (dict(posix=each(id=OWN, **calls("write", 5000, 4 * KIB))), SMALL_STAKE, dict(calls=20000)),
    "random_reads": (dict(posix=each(id=OWN, **BIG_READS | dict(seq_reads=399))), 8, dict(calls=6400)),
    "random_writes": (dict(posix=each(id=OWN, **BIG_WRITES | dict(seq_writes=399))), 8, dict(calls=6400)),
    "unaligned": (dict(posix=each(**BIG_WRITES, file_not_aligned=2000)), 10, dict(calls=8000)),
    "small_stream_calls": (dict(stdio=each(id=OWN, writes=10 ** 6, bytes_written=10 ** 7, f_write_time=9.0)), 9,
                           dict(calls=4 * 10 ** 6)),
    "metadata": (dict(posix=[row for n in range(300) for row in each(id=OWN + f"/{n}", opens=1, stats=3,
                                                                     f_meta_time=0.1)]), 30, dict(calls=4800)),
    "frequent_syncs": (dict(posix=each(id=OWN, **BIG_WRITES, fsyncs=2000, f_sync_time=30.0)), 30, dict(syncs=8000)),
    "repeated_reads": (dict(posix=each(**BIG_READS | dict(max_byte_read=6000 * MIB - 1))), 30, dict(extent=6000 * MIB)),
    "repeated_writes": (dict(posix=each(id=OWN, **BIG_WRITES | dict(max_byte_written=600 * MIB - 1))), 36,
                        dict(bytes=24000 * MIB)),
    "independent_mpiio": (dict(mpiio=each(indep_writes=500, bytes_written=500 * MIB, f_write_time=40.0)), 20,
                          dict(calls=2000)),
    "one_stripe": (dict(posix=each(**BIG_WRITES), lustre=striped(1)), 40, dict(ranks=4, size=24000 * MIB)),
    "few_aggregators": (dict(hosts=4, posix=[BIG_WRITES], mpiio=each(**COLLECTIVE)), 30, dict(aggregators=1)),
    "imbalance": (dict(posix=[BIG_WRITES]), 30, dict(rank=0, active_ranks=1, mean_seconds=10)),
    "straggler": (dict(posix=[*each(3, id=OWN, **calls("write", 2000, 3 * MIB, 4.0)), dict(BIG_WRITES, rank=3)]), 27,
                  dict(rank=3, rank_seconds=40)),
    "mpi_wait": (dict(mpi_calls=[dict(function="MPI_Barrier", site="step (a.c:3)", rank=rank, time=seconds)
                                 for rank, seconds in enumerate([60.0, 60.0, 0.0, 60.0])]), 45, dict(least_rank=2)),
}

HARMLESS = {
    "large calls": dict(posix=each(id=OWN, **BIG_WRITES)),
    "small calls that cost nothing": dict(posix=each(id=OWN, **calls("read", 5000, 4 * KIB, 1.0))),
    "small files read whole": dict(posix=[row for n in range(300)
                                          for row in each(id=OWN + f"/{n}", **calls("read", 2, 4 * KIB, 0.1))]),
    "a sparse read": dict(posix=each(id=OWN, **BIG_READS | dict(max_byte_read=1 << 50))),
    "unaligned writes to own files": dict(posix=each(id=OWN, **BIG_WRITES, file_not_aligned=2000,
                                                     mem_not_aligned=2000)),
    "bulk data in large stream calls": dict(stdio=each(id=OWN, writes=5000, bytes_written=5 * GIB, f_write_time=40.0)),
    "waiting for standard input": dict(posix=each(id="<STDIN>", **calls("read", 5000, 4 * KIB))),
    "appends as Darshan counts them": dict(job=dict(source="darshan"), posix=each(
        id=OWN, **BIG_WRITES | dict(opens=10, max_byte_written=600 * MIB - 1))),
    "a few large independent calls": dict(mpiio=each(indep_writes=50, bytes_written=50 * GIB, f_write_time=40.0)),
    "many stripes": dict(posix=each(**BIG_WRITES), lustre=striped(8)),
    "an aggregator on each node": dict(hosts=2, posix=each(2, **BIG_WRITES), mpiio=each(**COLLECTIVE)),
    "unlike processes of a script": dict(job=dict(ranking=0), posix=[BIG_WRITES]),
    "a slow MPI_Init": dict(mpi_calls=[*each(function="MPI_Init", time=60.0), *each(function="MPI_Send", time=1.0)]),
    "MPI calls inside MPI-IO": dict(mpiio=each(**COLLECTIVE | dict(f_write_time=90.0)),
                                    mpi_calls=each(function="MPI_Barrier", time=80.0)),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_gets_its_finding_with_numbers_culprits_and_a_remedy(kind):
    tables, seconds, numbers = FAULTS[kind]
    (finding,) = report(job_log(**tables))["findings"]
    assert (finding["kind"], finding["seconds"], finding["share"]) == (kind, approx(seconds), approx(seconds / 100))
    assert finding["numbers"].items() >= numbers.items()
    page = run("lekha-report", "in.lekha").stdout.split("\nFindings\n")[1]
    assert finding["text"] in page and f"Remedy: {finding['remedy']}" in page and finding["culprits"][0]["name"] in page


@pytest.mark.parametrize("case", HARMLESS)
def test_a_well_behaved_run_gets_none(case):
    assert report(job_log(**HARMLESS[case]))["findings"] == []


def test_balance_is_judged_over_the_writers_and_not_the_openers():
    idle = [dict(rank=rank, opens=1, bytes_written=0) for rank in range(2, 8)]
    even = report(job_log(ranks=8, posix=each(2, **BIG_WRITES) + idle))
    assert (even["files"][0]["ranks"], even["files"][0]["writers"]) == (8, 2)
    assert "file_imbalance" not in [finding["kind"] for finding in even["findings"]]
    uneven = report(job_log(ranks=8, posix=[BIG_WRITES, dict(calls("write", 200, 3 * MIB, 4.0), rank=1), *idle]))
    (finding,) = [finding for finding in uneven["findings"] if finding["kind"] == "file_imbalance"]
    assert (finding["seconds"], finding["numbers"]["mean_bytes"]) == (approx(18), 3300 * MIB)


def test_a_straggler_names_the_storage_target_of_its_file():
    (finding,) = report(job_log(**FAULTS["straggler"][0], lustre=striped(1)))["findings"]
    assert "storage target 14" in finding["remedy"]


def test_findings_are_ranked_by_the_time_at_stake_down_to_a_chosen_least():
    log = job_log(posix=each(id=OWN, **calls("read", 5000, 4 * KIB, 2.0)) + FAULTS["metadata"][0]["posix"],
                  **FAULTS["mpi_wait"][0])
    assert [finding["kind"] for finding in report(log)["findings"]] == ["mpi_wait", "metadata"]
    assert [finding["kind"] for finding in report("--min-stake", "1%", log)["findings"]][2:] == ["small_reads"]


def test_the_jobs_of_a_component_share_one_finding():
    logs = [job_log(f"{n}.lekha", job=dict(job_id=n, start_nsec=n),
                    posix=each(id=OWN, **calls("read", 5000, 4 * KIB, 20.0 * n))) for n in (1, 2)]
    (finding,) = report(*logs)["findings"]
    assert (finding["jobs"], finding["job"], finding["seconds"]) == (2, 1, approx(SMALL_STAKE))

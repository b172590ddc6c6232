"""Each fault gets its finding, with the time at stake; its harmless neighbour gets none."""
import re

import pytest
from pytest import approx

from support import logs, tools
from support.reports import GIB, KIB, MIB, each, job_log, report
from support.tools import ROOT, run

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
PYTHON = dict(command="/usr/bin/python3 train.py")


def mpi_times(function, *seconds, **more):
    return [dict(function=function, site="step (a.c:3)", rank=rank, time=time, **more)
            for rank, time in enumerate(seconds)]


def mpiio(kind, count, size, seconds=40.0, ranks=4, **more):
    """Writes of one size by each rank, where `kind` is coll or indep."""
    size_bin = "1k_10k" if size <= 10 * KIB else "1m_4m"
    return each(ranks, **{"coll_opens": 1, f"{kind}_writes": count, "bytes_written": count * size,
                          f"size_write_agg_{size_bin}": count, "f_write_time": seconds, **more})


def dataset(count, size, seconds=40.0, **more):
    """Writes of one size by one rank to the HDF5 dataset /t of /data/f."""
    return [dict(id="/data/f:/t", file_rec_id="/data/f", opens=1, writes=count, bytes_written=count * size,
                 f_write_time=seconds) | more]


def many_files(count, name="/data/img_{}.jpg", **row):
    return [dict(row, id=name.format(n)) for n in range(count)]


def kinds(findings):
    """Each root cause with the set of its consequences, in order."""
    return [(finding["kind"], {other["kind"] for other in findings if other["cause"] == place})
            for place, finding in enumerate(findings) if finding["cause"] < 0]


def findings_of(*options, **tables):
    return report(*options, job_log(**tables))["findings"]


def remedies(findings):
    return " ".join(finding["remedy"] for finding in findings)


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
    "mpi_wait": (dict(mpi_calls=mpi_times("MPI_Alltoall", *[45.0] * 4, calls=100, bytes_collective=100 * GIB)), 45,
                 dict(mean_seconds=45)),
    "load_imbalance": (dict(mpi_calls=mpi_times("MPI_Barrier", 20.0, 20.0, 0.0, 20.0)), 15, dict(rank=2)),
    "small_messages": (dict(mpi_calls=mpi_times("MPI_Allreduce", *[20.0] * 4, calls=10 ** 6, bytes_collective=0)), 20,
                       dict(calls_per_rank=10 ** 6)),
    "small_collectives": (dict(mpiio=mpiio("coll", 5000, 4 * KIB)), SMALL_STAKE, dict(calls_per_rank=5000)),
    "data_sieving": (dict(ranks=1, mpiio=mpiio("indep", 2000, MIB, ranks=1), posix=[calls("write", 2000, 4 * MIB)]), 30,
                     dict(factor=4, requested_bytes=2000 * MIB)),
    "amplification": (dict(ranks=1, h5d=dataset(2000, MIB), posix=[calls("write", 2000, 4 * MIB)]), 30, dict(factor=4)),
    "mpiio_metadata": (dict(mpiio=each(coll_opens=500, f_meta_time=30.0)), 30, dict(opens=2000)),
    "mpiio_time": (dict(mpiio=mpiio("coll", 2000, 3 * MIB), posix=each(**calls("write", 2000, 3 * MIB, 10.0))), 30,
                   dict(bytes=24000 * MIB)),
    "library_time": (dict(ranks=1, h5d=dataset(1024, MIB, filters=1), posix=[calls("write", 256, MIB, 1.0)]), 38,
                     dict(library_seconds=39)),
    "small_library_calls": (dict(ranks=1, h5d=dataset(5000, 4 * KIB, 41.0),
                                 posix=[calls("write", 20, 1000 * KIB, 1.0)]), SMALL_STAKE, dict(calls=5000)),
    "library_metadata": (dict(ranks=1, h5d=dataset(5000, KIB, 1.0, opens=5000, f_meta_time=30.0),
                              posix=[calls("write", 5, 1000 * KIB, 1.0)]), 30, dict(opens=5000)),
    "lock_waits": (dict(posix=each(opens=1, locks=2, f_lock_time=30.0)), 30, dict(locks=8)),
    "failed_lookups": (dict(lookups=each(id="/opt/lib/", failed_opens=5000, failed_open_time=30.0)), 30,
                       dict(calls=20000)),
    "lookups": (dict(lookups=each(id="/data/", accesses=5000, access_time=30.0)), 30, dict(calls=20000)),
}

SMALL_WRITES = calls("write", 256 * KIB, KIB, max_byte_written=GIB - 1)
SIEVED = calls("write", 2000, 4 * MIB, 10.0) | calls("read", 2000, 0, 30.0)
ONE_WRITER = dict(posix=[BIG_WRITES], mpi_calls=mpi_times("MPI_Barrier", 0.0, 40.0, 40.0, 40.0))

# The root causes in order, each with its consequences.
CAUSES = {
    "small writes waste a stripe": (dict(posix=each(**SMALL_WRITES, file_not_aligned=250000), lustre=striped(1)),
                                    [("small_writes", {"one_stripe", "unaligned"})]),
    "one stripe has one aggregator": (dict(hosts=4, posix=[BIG_WRITES], mpiio=each(**COLLECTIVE), lustre=striped(1)),
                                      [("one_stripe", {"few_aggregators"})]),
    "sieving reads what it writes": (dict(ranks=1, mpiio=mpiio("indep", 2000, MIB, ranks=1), posix=[SIEVED]),
                                     [("data_sieving", {"small_reads"})]),
    "a library splits its calls": (dict(ranks=1, h5d=dataset(5, 4000 * KIB), posix=[calls("write", 5000, 4 * KIB)]),
                                   [("fragmented_calls", {"small_writes"})]),
    "a seek for each small write": (dict(ranks=1, posix=[calls("write", 5000, 4 * KIB, seeks=5000, f_meta_time=10.0)]),
                                    [("small_writes", {"seeks", "metadata"})]),
    "few small writes that are slow": (dict(ranks=1, posix=[calls("write", 300, 512)]), [("small_writes", set())]),
    "seeks alone": (dict(ranks=1, posix=[dict(opens=1, seeks=10 ** 6, f_meta_time=30.0)]), [("seeks", {"metadata"})]),
    "opens alone": (dict(ranks=1, posix=[dict(opens=5000, f_meta_time=30.0)]), [("reopening", {"metadata"})]),
    "stats alone": (dict(ranks=1, posix=[dict(opens=1, stats=5000, f_meta_time=30.0)]),
                    [("repeated_stats", {"metadata"})]),
    "small files": (dict(ranks=1, posix=many_files(1000, **calls("read", 1, 4 * KIB, 0.01, f_meta_time=0.03))),
                    [("small_files", {"metadata"})]),
    "opens that wait for a pipe": (dict(ranks=1, posix=many_files(100, **calls("read", 1, 9, 0.0, f_meta_time=0.9))),
                                   [("metadata", set())]),
    "ranks wait for uneven work": (dict(mpi_calls=mpi_times("MPI_Barrier", 60.0, 60.0, 0.0, 60.0)),
                                   [("load_imbalance", {"mpi_wait"})]),
    "ranks wait for one that writes": (ONE_WRITER, [("imbalance", {"load_imbalance", "mpi_wait"})]),
    "ranks wait for one that writes badly": (ONE_WRITER | dict(posix=[calls("write", 5000, 4 * KIB)]),
                                             [("small_writes", {"imbalance", "load_imbalance", "mpi_wait"})]),
    "faults of different files": (dict(ranks=1, posix=[dict(calls("write", 5000, 4 * KIB, 20.0), id="/data/a"),
                                                       dict(calls("read", 5000, 4 * KIB, 30.0), id="/data/b")]),
                                  [("small_reads", set()), ("small_writes", set())]),
    "faults of different calls": (dict(ranks=1, posix=[calls("write", 5000, 4 * KIB, fsyncs=5000, f_sync_time=30.0)]),
                                  [("frequent_syncs", set()), ("small_writes", set())]),
    "the greater saving, not the greater stake": (
        dict(ranks=1, posix=[dict(calls("read", 10 ** 6, 64 * KIB, 50.0, size_read_1m_4m=0, size_read_10k_100k=10 ** 6),
                                  id="/data/cached"), dict(calls("write", 5000, 4 * KIB, 20.0), id="/data/slow")]),
        [("small_writes", set()), ("small_reads", set())]),
}

REREAD = FAULTS["repeated_reads"][0]
IOR = dict(mpiio=mpiio("indep", 5000, 4 * KIB), posix=each(**calls("write", 5000, 4 * KIB)))

# What the remedies must say, and what they must not.
ADVICE = {
    "seeks": (CAUSES["seeks alone"][0], "seek", "[Oo]pen"),
    "stats": (CAUSES["stats alone"][0], "Stat each file once", "[Oo]pen"),
    "opens": (CAUSES["opens alone"][0], "Open each file once", "seek|rank"),
    "removals": (dict(ranks=1, posix=many_files(1000, unlinks=1, f_meta_time=0.03)), "temporary files", "[Oo]pen"),
    "a database": (dict(ranks=1, posix=[dict(calls("write", 500, 4 * KIB, 10.0, fsyncs=500, f_sync_time=9.0),
                                        id="/data/a.db-journal")]), "transaction", "fsync"),
    "pipes": (CAUSES["opens that wait for a pipe"][0], "named pipe", "large files"),
    "ranks read one file": (REREAD, "broadcast", "Python"),
    "processes read one file": (REREAD | dict(job=dict(ranking=0)), "node-local", "broadcast|rank|MPI"),
    "ranks without MPI read one file": (REREAD | dict(job=dict(ranking=1)), "node-local", "broadcast|MPI"),
    "a loader's ranks read one file": (REREAD | dict(job=PYTHON), "in memory", "broadcast"),
    "imports": (dict(ranks=1, job=PYTHON, posix=many_files(1000, "/env/lib/python3.11/m{}.pyc", **calls(
        "read", 1, 4 * KIB, 0.01, f_meta_time=0.03))), "Python's imports", "Pack"),
    "small writes in Python": (FAULTS["small_writes"][0] | dict(job=PYTHON), "buffering=", "setvbuf"),
    "few ranks take turns with small calls": (IOR, "1 MiB", "ollective"),
    "many ranks each write a range": (dict(ranks=512, mpiio=mpiio("indep", 5000, 4 * KIB, ranks=512), posix=each(
        512, **calls("write", 5000, 4 * KIB, consec_writes=4999))), "Buffer", "ollective"),
    "many ranks take turns": (dict(ranks=512, mpiio=mpiio("indep", 5000, 4 * KIB, ranks=512), posix=each(
        512, **calls("write", 5000, 4 * KIB, consec_writes=0))), "MPI_File_write_at_all", "Buffer"),
    "one writer without MPI": (dict(job=dict(ranking=1), posix=[BIG_WRITES]), "each rank", "MPI"),
    "compression in h5py": (FAULTS["library_time"][0] | dict(job=PYTHON), "compression_opts", "H5P"),
    "compression in C": (FAULTS["library_time"][0], "H5Pset_deflate", "compression_opts"),
    "a little imbalance beside much transfer": (dict(mpi_calls=mpi_times("MPI_Allreduce", 50.0, 70.0, 70.0, 70.0)),
                                                "rank 0", "alike"),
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
    "one sync on each of many ranks": dict(ranks=128, posix=each(128, id=OWN, **calls(
        "write", 1, 3 * MIB, fsyncs=1, f_sync_time=30.0))),
    "a file that is also read without its library": dict(ranks=1, h5d=dataset(2000, MIB, 10.0), posix=[
        calls("write", 2000, MIB, 10.0) | calls("read", 4000, MIB)]),
    "small parts of a large collective call": dict(ranks=512, mpiio=mpiio("coll", 5000, 8 * KIB, ranks=512)),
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
    assert finding["text"] in page and f"Remedy: {finding['remedy']}" in page
    assert (finding["file_groups"] or finding["culprits"])[0]["name"] in page


@pytest.mark.parametrize("case", HARMLESS)
def test_a_well_behaved_run_gets_none(case):
    assert report(job_log(**HARMLESS[case]))["findings"] == []


@pytest.mark.parametrize("case", CAUSES)
def test_a_root_cause_comes_first_with_its_consequences_under_it(case):
    tables, expected = CAUSES[case]
    findings = findings_of(**tables)
    assert kinds(findings) == expected
    assert [finding["cause"] for finding in findings] == [
        -1 if n == 0 else sum(1 + len(earlier) for _, earlier in expected[:root])
        for root, (_, under) in enumerate(expected) for n in range(1 + len(under))]
    assert all(0 <= finding["saving_seconds"] <= finding["seconds"] * 1.000001 for finding in findings)
    page = run("lekha-report", "in.lekha").stdout.split("\nFindings\n")[1]
    assert len(re.findall(r"(?m)^  \d\. ", page)) == len(expected)
    assert all(finding["title"] in page for finding in findings)


def test_a_consequence_keeps_its_remedy_where_enough_of_it_is_left():
    log = job_log(mpi_calls=mpi_times("MPI_Allreduce", 30.0, 90.0, 90.0, 90.0))
    cause, consequence = report(log)["findings"]
    assert (cause["saving_seconds"], consequence["seconds"]) == (approx(45), approx(75))
    assert consequence["saving_seconds"] == approx(30 / 2)
    assert f"To save 15.0 s more: {consequence['remedy']}" in run("lekha-report", log).stdout
    assert "more finding" not in run("lekha-report", "--brief", log).stdout


@pytest.mark.parametrize("case", ADVICE)
def test_the_remedy_fits_the_evidence(case):
    tables, wanted, unwanted = ADVICE[case]
    advice = remedies(findings_of(**tables))
    assert wanted in advice and not re.search(unwanted, advice)


def test_imbalance_is_blamed_on_the_calls_in_which_the_others_wait():
    log = job_log(mpi_calls=mpi_times("MPI_Allreduce", *[50.0] * 4) + mpi_times("MPI_Barrier", 0.0, 20.0, 20.0, 20.0),
                  mpi_ranks=each(world_size=4))
    (finding,) = [finding for finding in report(log)["findings"] if finding["kind"] == "load_imbalance"]
    assert [(call["name"], call["seconds"]) for call in finding["culprits"]] == [("MPI_Barrier", approx(15))]


@pytest.mark.parametrize("cpu, cpu_wait, kind, advice", [(20.0, 70.0, "mpi_wait", "rank 1 has no CPU"),
                                                         (60.0, 30.0, "load_imbalance", "move work")])
def test_a_rank_that_is_late_for_want_of_a_cpu_is_not_told_to_give_up_work(cpu, cpu_wait, kind, advice):
    """Rank 0 computes for 20 s and waits 10 s for a CPU. Rank 1 arrives 60 s later, with the same work or with more."""
    elapsed = [dict(rank=0, cpu_time=20.0, cpu_wait_time=10.0, mpi_time=60.0, other_time=10.0),
               dict(rank=1, cpu_time=cpu, cpu_wait_time=cpu_wait, mpi_time=0.0, other_time=10.0)]
    found = {finding["kind"]: finding["remedy"]
             for finding in findings_of(ranks=2, elapsed=elapsed, mpi_calls=mpi_times("MPI_Barrier", 60.0, 0.0))}
    assert advice in found[kind] and ("load_imbalance" in found) == (kind == "load_imbalance")


def test_findings_carry_the_ids_of_their_files_and_datasets():
    (finding,) = findings_of(**FAULTS["amplification"][0])
    (file,), (variable,) = finding["culprits"], finding["datasets"]
    assert (file["type"], file["id"]) == ("file", str(logs.name_id("/data/f")))
    assert (variable["id"], variable["place_id"]) == (str(logs.name_id("/data/f:/t")), file["id"])
    assert "Dataset: /t (40.0 s)" in run("lekha-report", "in.lekha").stdout


def test_prefill_is_blamed_on_the_filled_variable_and_not_on_a_costlier_one():
    both = dict(file_rec_id="/data/f", writes=10, bytes_written=100 * MIB)
    findings = findings_of(ranks=1, netcdf_var=[dict(both, id="/data/f:/packed", f_write_time=40.0, fill_bytes=0),
                                                dict(both, id="/data/f:/filled", f_write_time=20.0,
                                                     fill_bytes=100 * MIB)])
    (finding,) = [finding for finding in findings if finding["kind"] == "prefill"]
    assert [variable["name"] for variable in finding["datasets"]] == ["/filled"]


def test_files_that_are_named_alike_are_blamed_together():
    finding = findings_of(**CAUSES["small files"][0])[0]
    (group,) = finding["file_groups"]
    assert (group["files"], group["seconds"], finding["culprit_count"]) == (1000, approx(finding["seconds"]), 1000)
    assert f"{group['name']} (1,000 files, " in run("lekha-report", "in.lekha").stdout.split("\nFindings\n")[1]


@pytest.mark.parametrize("selection", [("--rank", "0-3"), ("--rank", "0"), ("--rank", "1-3"), ("--path", "/data/log"),
                                       ("--module", "POSIX")], ids=" ".join)
def test_no_finding_arises_from_a_selection(selection):
    """Ranks 0 and 4 are the aggregators of a collective file; rank 0 also writes a log, and the others a file each."""
    own = [dict(calls("write", 500, 3 * MIB, 20.0), rank=rank, id=OWN.format(rank or "log")) for rank in range(8)]
    log = job_log(ranks=8, hosts=2, mpiio=mpiio("coll", 500, 3 * MIB, ranks=8),
                  posix=[dict(BIG_WRITES, rank=rank) for rank in (0, 4)] + own)
    assert report(log)["findings"] == report(*selection, log)["findings"] == []


def test_the_manual_explains_every_kind():
    rules = (ROOT / "util/lib/report/findings/rules.h").read_text().split("#define LK_RULES")[1]
    listed = re.findall(r"\bR\((\w+)\)", rules)
    page = (ROOT / "docs/findings.md").read_text()
    assert len(listed) > 30 and [kind for kind in listed if not re.search(rf"(?m)^\| [^|]*`{kind}`", page)] == []


def public_findings(name, *options):
    return report(*options, next(tools.CORPUS.rglob(f"{name}.darshan")))["findings"]


@pytest.mark.corpus
def test_the_size_of_the_writes_is_blamed_before_the_stripe_that_larger_writes_share():
    ((cause, consequences),) = kinds(public_findings("ior-write-1k"))
    assert cause == "small_writes" and "one_stripe" in consequences


@pytest.mark.corpus
@pytest.mark.parametrize("selection", [(), ("--rank", "0-15")], ids=["whole", "selected"])
def test_both_files_of_one_stripe_are_blamed_though_one_lacks_its_system_calls(selection):
    first = public_findings("imbalanced-io", *selection)[0]
    assert first["kind"] == "one_stripe" and first["share"] > 0.7
    assert [file["name"] for file in first["culprits"][:2]] == ["/lus/theta-fs0/3981085427", "/lus/theta-fs0/312046190"]


@pytest.mark.corpus
def test_the_sieving_of_e3sm_is_found_and_a_selection_blames_the_same_file():
    whole = public_findings("e3sm_io_heatmap_only")
    assert kinds(whole) == [("data_sieving", {"small_reads", "mpiio_time"})]
    assert whole[0]["numbers"]["factor"] == approx(284 / 72.1, rel=0.01)
    for ranks in "0-15", "448-463":
        (finding,) = public_findings("e3sm_io_heatmap_only", "--rank", ranks)
        assert (finding["kind"], finding["culprits"][0]["name"]) == ("small_reads", whole[0]["culprits"][0]["name"])
        assert "holes" in finding["remedy"]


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

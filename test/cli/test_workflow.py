"""lekha-to-json --layout workflow."""
import json
import lzma
import re
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from support import logs, tools
from support.exports import START, components, metrics, pairs, started, summary, tables, write_profile
from support.tools import run

SECOND = 10**6


def test_timers_and_events_fall_in_their_classes():
    timers = [(".TAU application", 1, 9, 1, 90_000, "TAU_DEFAULT"), ("region", 1, 0, 2, 2, "OpenMP"),
              ("ADIOSWriter::put", 1, 0, 4, 4, "TAU_USER|NOT_MPI"), ("MPI_Send()  ", 3, 0, 8, 8, "MPI"),
              ("MPI_Test() [THROTTLED]", 100_001, 0, 16, 16, "TAU_DISABLE"), ("MPI_File_open()", 1, 0, 32, 32, "MPI"),
              ("main => MPI_Send()  ", 3, 0, 8, 8, "TAU_CALLPATH|MPI"), ("[SAMPLE] f", 5, 0, 99, 99, "TAU_SAMPLE"),
              ("adios_open", 1, 0, 64, 64, "TAU_IO"), ("ADIOS close", 1, 0, 128, 128, "TAU_USER"),
              ("read()", 1, 0, 256, 256, "TAU_READ | TAU_IO"), ("read()", 1, 0, 513, 513, "TAU_READ|TAU_IO")]
    sizes = {"Message size sent to all nodes": 1, "Message size sent to node 1": 1, "Message size received in wait": 2,
             "Message size received from all nodes": 2, "Message size for gather": 4, "Message size for scan": 8,
             "Message size for isendc": 99, "Message size for gather : main": 4, "ADIOS data size": 16,
             "[GROUP=MAX_MARKER] Message size for gather": 4, "ADIOS total size": 99, "Bytes Read": 32,
             "Bytes Read <file=f>": 32, "Bytes Written": 64, "MPI-IO Bytes Written": 99, "(null)": 1}
    write_profile("p/profile.0.0.0", timers, [(name, 10, 0, 0, size, 0) for name, size in sizes.items()],
                  {**started(), "Local Time": "noon"})
    write_profile("p/profile.0.0.1", [("worker", 1, 0, 1000, 1000, "TAU_USER")])
    write_profile("p/profile.1.0.0", [("main", 1, 0, 2000, 2000, "TAU_USER")])
    document = summary("p/")
    assert list(components(document)[0].items()) == list({
        "id": 1, "name": "/bin/app", "location-id": 1, "application-id": 1, "start-timestamp": str(START),
        "end-timestamp": str(START + 90_000), "Local-Time": "noon", "Processes": 2, "aggr_communication_calls": 100_005,
        "aggr_communication_time": 28, "aggr_adios_time": 96, "aggr_io_time": 384.5, "aggr_execution_time": 1503.5,
        "aggr_communication_collective_bytes": 120, "aggr_communication_sent_bytes": 10,
        "aggr_communication_recv_bytes": 20, "aggr_adios_bytes": 160, "aggr_io_read_bytes": 320,
        "aggr_io_write_bytes": 640, "total_time": 90_000}.items())
    assert list(document["p/"]["metadata"]) == ["Rank 0, Thread 0", "Rank 0, Thread 1", "Rank 1, Thread 0"]
    assert (len(document["p/"]["Timers"]), len(document["p/"]["Counters"])) == (len(timers) + 2, len(sizes) - 1)


def test_the_text_is_chimbukos_and_folders_keep_their_order():
    write_profile("late/profile.0.0.0", [("f\u00e9\U0001f600\x7f", 1, 0, 5, 5, "")], [("e", 1, 2, 2, 2, 4)],
                  started(after=50))
    write_profile("early/profile.1.0.0", metadata=started())
    run("lekha-to-json", "--layout", "workflow", "--outfile", "out.json", "late", "./early/")
    text = Path("out.json").read_text()
    document = json.loads(text)
    assert text == json.dumps(document, indent=2)
    assert list(document) == ["Workflow metadata", "late", "./early/"]
    assert "Counters" not in document["./early/"]
    head = document["Workflow metadata"]
    assert head["Workflow Instance"]["execution_time"] == 1000
    assert [application["name"] for application in head["Application"]] == ["/bin/app"]
    assert [(item["process-id"], item["application-id"]) for item in head["Application-instance"]] == [("41", 1)] * 2
    assert list(summary("--component", "late", "early", "late"))[1:] == ["late"]


def test_a_profile_without_metadata_is_summed_up_all_the_same():
    write_profile("p/profile.0.0.0")
    component, = components(summary("p"))
    assert (component["name"], component["start-timestamp"], component["total_time"]) == ("p", "-1", 1000)


DESCRIPTION = {
    "Workflow Instance": [{"id": 7, "name": "heat", "version": "2.1"}],
    "Workflow Component": [{"id": 4, "name": "sim", "note": "kept", "aggr_io_time": 1}, {"id": 5, "name": "stage/"},
                           {"id": 6, "name": "archive"}, {"id": "8", "name": "plot"}],
    "Workflow Component-output": [{"name": "heat.bp", "component-id": 4}, {"name": "staged", "component-id": 5}],
    "Workflow Component-input": [{"name": "heat.bp", "component-id": "5"}, {"name": "staged", "component-id": 8}],
    "Dependency Graph": {"stage/": ["sim"], "archive": ["plot"]},
    "Location": [{"cores": 4, "speed": 2.5, "shared": True, "rack": None}],
}


def described_runs():
    for rank in (0, 1):
        write_profile(f"sim/profile.{rank}.0.0", events=[("ADIOS data size", 6, 100, 100, 100, 0)], metadata=started())
    write_profile("stage/profile.0.0.0", metadata=started(after=1))
    write_profile("runs/plot/profile.0.0.0", metadata=started(after=2), events=[
        (f"Bytes Read <file={path}>", 3, 7, 7, 7, 0) for path in ("/w/staged", "/w/unstaged")])
    write_profile("extra/profile.0.0.0", metadata=started("/bin/extra", 3))
    return "sim/", "stage", "runs/plot", "extra"


@pytest.mark.parametrize("text",
                         [json.dumps(DESCRIPTION), "\ufeff" + json.dumps(DESCRIPTION, indent=1).replace("\n", "\r\n"),
                          json.dumps({"Workflow metadata": DESCRIPTION})], ids=["plain", "windows", "summary"])
def test_a_description_names_the_workflow_and_its_pairs(text):
    Path("meta.json").write_bytes(text.encode())
    folders = described_runs()
    assert '"archive" of meta.json matches no input' in run("lekha-to-json", "-w", "meta.json", *folders).stderr
    document = summary("-w", "meta.json", *folders)
    head = document["Workflow metadata"]
    assert head["Workflow Instance"] == \
        [{"id": 7, "name": "heat", "version": "2.1", "location-id": 1, "execution_time": 1003}]
    assert head["Location"] == DESCRIPTION["Location"]
    assert [(entry["id"], entry["name"], entry.get("Processes")) for entry in components(document)] == \
        [(4, "sim", 2), (5, "stage/", 1), (6, "archive", None), ("8", "plot", 1), (9, "/bin/extra", 1)]
    assert components(document)[0]["note"] == "kept" and "aggr_io_time" not in components(document)[0]
    assert pairs(document) == {("sim/", "stage"): (["heat.bp"], 12, 1200), ("stage", "runs/plot"): (["staged"], 3, 21),
                               ("runs/plot", "archive"): ([], -1, -1)}


def test_a_description_with_ids_as_reals_or_a_misspelt_dependency_is_not_misread_in_silence():
    Path("meta.json").write_text(json.dumps({"Workflow Component": [{"id": 1.0, "name": "sim"}],
                                             "Dependency Graph": {"stage": ["SIM", "sim"], " stage": []}}))
    done = run("lekha-to-json", "-w", "meta.json", *described_runs()[:2])
    assert [entry["id"] for entry in components(json.loads(done.stdout))] == [1, 2]
    assert re.findall('"([^"]*)" in the "Dependency Graph"', done.stderr) == ["SIM", " stage"]


@pytest.mark.parametrize("text, complaint", [
    ('{\n"a": 1,\n}', "line 3"), ("", "line 1"), ("[]", "must be a JSON object"), ('{"a": 1,\n"a": 2}', "line 2"),
    ('{"Workflow Instance": 3}', "Workflow Instance"), ('{"Workflow Component": [{}]}', "Workflow Component"),
    ('{"Dependency Graph": {"a": "b"}}', "Dependency Graph"), (None, "No such file"),
])
def test_a_bad_description_is_named_and_nothing_is_written(text, complaint):
    write_profile("p/profile.0.0.0")
    if text is not None:
        Path("meta.json").write_text(text)
        run("lekha-to-json", "-w", "meta.json", "-o", "meta.json", "p", status=2)
    said = run("lekha-to-json", "-w", "meta.json", "-o", "out.json", "p", status=1).stderr
    assert said.startswith("lekha-to-json: meta.json: ") and complaint in said and not Path("out.json").exists()


def job_log(component, start, ranks=1, **rows):
    """A job of 10 s. Text in `id`, `function`, `site` and `renamed_from` stands for its id."""
    ids = {}
    for row in (row for table in rows.values() for row in table):
        row.setdefault("process", 0)
        for key in {"id", "function", "site", "renamed_from"} & set(row):
            row[key] = ids.setdefault(row[key], name_id(row[key]))
    job = logs.job(START // SECOND + start - logs.EPOCH, run=start + 1, component=component, job_id=100 + start,
                   command=f"/bin/{component} -v", start_nsec=1000, end_nsec=1000, nprocs=ranks,
                   ranking=logs.BY_MPI)
    return logs.write(f"{component}-{start}.lekha", [job], {number: name for name, number in ids.items()},
                      lambda rank: dict(pid=start + rank + 1, start=0.0, end=10.0), **rows)


def name_id(name):
    """The id that lekha gives a name, which a TAU timer of that name gets too."""
    write_profile("named/profile.0.0.0", [(name, 1, 0, 1, 1, "")])
    return int(tables("named")["tau_timers"][0]["id"])


def wrote(path, at=1.0, **more):
    return dict(id=path, writes=1, bytes_written=1000, f_write_start_timestamp=at, **more)


def read(path, size=100, at=2.0):
    return dict(id=path, reads=2, bytes_read=size, f_read_end_timestamp=at)


def renamed(source, target):
    return [dict(id=source, rename_sources=1), dict(id=target, rename_targets=1, renamed_from=source)]


def test_our_own_logs_count_time_and_bytes_once():
    log = job_log("sim", 0, 2,
                  posix=[dict(id="/a", bytes_read=1, bytes_written=2, f_read_time=0.25, f_meta_time=0.25,
                              f_write_time=-7.0),
                         dict(id="/m", bytes_written=40, f_write_time=1.0),
                         dict(id="/o.bp/data.0", bytes_written=300, f_write_time=1.0), dict(id="/o.bpx", bytes_read=4)],
                  mpiio=[dict(id="/m", bytes_written=40, f_write_time=1.5), dict(id="/unseen", bytes_read=5000)],
                  stdio=[dict(id="/a", bytes_written=60_000, f_write_time=1.0)],
                  mpi_calls=[dict(function="MPI_Sendrecv", site="main.c:3", calls=3, time=2.0, bytes_sent=7,
                                  bytes_received=8),
                             dict(function="MPI_Bcast", calls=1, time=2.0, bytes_collective=9, process=1, rank=1),
                             dict(function="MPI_File_write", calls=1, time=1.5)],
                  regions=[dict(id="adios_close", thread=1, calls=1, inclusive_time=3.0, exclusive_time=3.0,
                                io_time=1.0,
                                mpi_time=1.0),
                           dict(id="solve", thread=1, calls=1, inclusive_time=5.0, exclusive_time=5.0)])
    document = summary(log)
    component, = components(document)
    assert metrics(component) == {
        "communication_calls": 4, "communication_time": 2 * SECOND, "adios_time": SECOND, "io_time": 1.5 * SECOND,
        "execution_time": 5.5 * SECOND, "communication_collective_bytes": 9, "communication_sent_bytes": 7,
        "communication_recv_bytes": 8, "adios_bytes": 300, "io_read_bytes": 5005, "io_write_bytes": 60_342}
    assert (component["name"], component["Processes"], component["total_time"], component["Local-Time"]) == \
        ("sim", 2, 10 * SECOND, "2023-11-14T22:13:20+00:00")
    assert {(timer["Function"], timer.get("Call Site")): timer["Exclusive Time"]
            for timer in document["sim"]["Timers"]} == {
        ("MPI_Sendrecv", "main.c:3"): 2e6, ("MPI_File_write", None): 1.5e6, ("adios_close", None): 3e6,
        ("solve", None): 5e6, ("MPI_Bcast", None): 2e6}
    assert document["sim"]["metadata"]["Rank 1, Thread 0"]["pid"] == "2"


def test_a_counter_of_adios_output_replaces_the_bytes_written_to_its_files():
    document = summary(job_log("sim", 0, posix=[wrote("/o.bp"), read("/in.bp.dir/in.bp.0", 7)], counters=[
        dict(id="ADIOS data size", thread=1, samples=2, minimum=400.0, maximum=500.0, sum=900.0)]))
    assert metrics(components(document)[0])["adios_bytes"] == 907
    assert [(item["Num Events"], item["Mean Value"]) for item in document["sim"]["Counters"]] == [(2, 450)]


def test_autoperf_gives_the_communication():
    log = job_log("sim", 0, 2, apmpi=[dict(
        id="APMPI", mpi_isend_call_count=1, mpi_isend_total_bytes=10, mpi_irecv_call_count=2, mpi_irecv_total_bytes=20,
        mpi_allgather_call_count=4, mpi_allgather_total_bytes=40, mpi_get_total_bytes=80, mpi_put_total_bytes=160,
        mpi_isend_msg_size_agg_0_256=1, mpi_total_comm_time=4.0)])
    assert metrics(components(summary(log))[0]) == {
        "communication_calls": 7, "communication_time": 2 * SECOND, "execution_time": 8 * SECOND,
        "communication_collective_bytes": 40, "communication_sent_bytes": 170, "communication_recv_bytes": 100}


def test_data_flows_from_a_writer_to_those_who_read_later():
    logs = [job_log("c", 40, stdio=[read("/g", 7), read("<STDOUT>")],
                    posix=[read("/dev/null"), dict(id="/f", mmaps=1)]),
            job_log("a", 0, posix=[wrote("/f"), wrote("/unread"), read("/g"), wrote("/dev/null")],
                    stdio=[wrote("<STDOUT>")]),
            job_log("b", 20,
                    posix=[read("/f", 60), read("/f", 40), wrote("/g"), read("/g"), dict(id="/unread", stats=1)])]
    document = summary(*logs)
    assert list(document)[1:] == ["a", "b", "c"]
    assert document["Workflow metadata"]["Workflow Instance"]["execution_time"] == 50 * SECOND
    assert pairs(document) == {("a", "b"): (["/f"], 4, 100), ("a", "c"): (["/f"], 0, 0), ("b", "c"): (["/g"], 2, 7)}
    run("lekha-merge", "-o", "all.lekha", *logs)
    assert summary("all.lekha") == summary(*logs, logs[0]) == document


def test_renames_are_followed_whoever_makes_them():
    logs = [job_log("a", 0, posix=[wrote("/tmp0"), *renamed("/tmp0", "/1"), wrote("/part/x"), wrote("/loop")]),
            job_log("other", 1, posix=[wrote("/tmp0"), *renamed("/tmp0", "/elsewhere")]),
            job_log("mv", 20, posix=[*renamed("/1", "/2"), *renamed("/2", "/3"), *renamed("/part", "/done"),
                                     *renamed("/loop", "/pool"), *renamed("/pool", "/loop"),
                                     *renamed("/done/x", "/done")]),
            job_log("too-late", 40, posix=[wrote("/1")]),
            job_log("b", 60, posix=[read("/3", 1), read("/done/x", 20), read("/pool", 300)])]
    assert pairs(summary(*logs)) == {("a", "b"): (["/3", "/done/x", "/pool"], 6, 321)}


def test_the_jobs_of_a_component_are_summed_or_on_request_kept_apart():
    logs = [job_log("task", 0, 2, posix=[wrote("/f")]), job_log("task", 20, posix=[read("/f")]), job_log("idle", 5)]
    document = summary(*logs)
    assert [(entry["name"], entry["Processes"], entry["total_time"]) for entry in components(document)] == \
        [("task", 3, 30 * SECOND), ("idle", 1, 10 * SECOND)]
    assert list(document["task"]["metadata"]) == [f"Rank {n}, Thread 0" for n in range(3)] and not pairs(document)
    assert pairs(summary("--per-job", *logs)) == {("task.100", "task.120"): (["/f"], 2, 100)}


def test_a_name_given_in_a_merge_is_the_components_name():
    write_profile("p/profile.0.0.0", metadata=started())
    run("lekha-merge", "-o", "all.lekha", "solver=p", f"Workflow metadata={job_log('x', 5)}")
    assert [entry["name"] for entry in components(summary("all.lekha"))] == ["solver", "Workflow metadata"]


@pytest.mark.corpus
def test_the_heat_transfer_example_has_the_right_values():
    archive = tools.CORPUS / "tau/example_heat_transfer.tar"
    theirs = json.loads((tools.CORPUS / "tau/heat-transfer.chimbuko.json").read_text())
    Path("meta.json").write_text('{"Dependency Graph": {"component1_profile": ["component2_profile"]}}')
    assert re.findall(r"(\S+) seems left over", run("lekha-to-json", archive).stderr) == ["profile.3.0.0"]
    document = summary("-w", "meta.json", archive)
    assert [metrics(entry) for entry in components(document)] == [
        {"communication_calls": 452, "communication_time": 16376284.25, "adios_time": 64837172.75, "io_time": 20409,
         "execution_time": 16193.25, "communication_collective_bytes": 43420, "adios_bytes": 2304264,
         "io_read_bytes": 40439, "io_write_bytes": 356},
        pytest.approx({"communication_calls": 204636, "communication_time": 105554086.9167, "adios_time": 15994.6667,
                       "execution_time": 2688739.3333, "communication_collective_bytes": 68056, "adios_bytes": 2307168},
                      abs=1e-4)]
    assert pairs(document) == {("component2_profile", "component1_profile"): ([], 72, 2307168)}
    assert list(document) == list(theirs)
    for key in ("Workflow Instance", "Application", "Application-instance"):
        assert document["Workflow metadata"][key] == theirs["Workflow metadata"][key]
    for ours, entry in zip(components(document), components(theirs)):
        assert all(ours[key] == entry[key] for key in entry if not key.startswith("aggr_"))
    for name in list(theirs)[1:]:
        assert document[name]["metadata"] == theirs[name]["metadata"]
        for key in ("Timers", "Counters"):
            assert document[name][key] == sorted(theirs[name][key], key=lambda entry: entry["process index"])

    with tarfile.open(archive) as members:
        members.extractall()
    Path("component1_profile/profile.3.0.0").unlink()
    assert metrics(components(summary("component1_profile"))[0]) == pytest.approx(
        {"communication_calls": 446, "communication_time": 21831383, "adios_time": 86449563.6667,
         "execution_time": 20254,
         "communication_collective_bytes": 43420, "adios_bytes": 2304264}, abs=1e-4)


@pytest.mark.corpus
def test_darshans_graph_example_shows_which_job_fed_which():
    found = pairs(summary("--per-job", tools.CORPUS / "darshan/graph"))
    assert {pair: (Path(*files).name, volume) for pair, (files, _, volume) in found.items()} == {
        ("app_write.71296", "app_read.71317"): ("A", 10_000), ("app_write.71296", "app_readAB_writeC"): ("A", 10_000),
        ("app_write.71303", "app_readAB_writeC"): ("B", 10_000), ("app_readAB_writeC", "app_read.71344"): ("C", 2300)}


def stock_totals(folder, pattern="*"):
    totals = Counter()
    for text in folder.rglob(pattern + ".parser.xz"):
        for name, value in re.findall(r"(?m)^\w+\t-?\d+\t\d+\t(\w+)\t(\d+)(?:\t|$)",
                                      lzma.decompress(text.read_bytes()).decode()):
            totals[name] += int(value)
    return totals


@pytest.mark.corpus
def test_darshan_logs_have_the_totals_of_darshans_parser():
    folder = tools.CORPUS / "darshan/dlio"
    entries, totals = components(summary(folder)), stock_totals(folder)
    assert sum(entry["Processes"] for entry in entries) == 24
    for key, counter in (("aggr_io_read_bytes", "BYTES_READ"), ("aggr_io_write_bytes", "BYTES_WRITTEN")):
        assert sum(entry.get(key, 0) for entry in entries) == totals[f"POSIX_{counter}"] + totals[f"STDIO_{counter}"]

    log, = (tools.CORPUS / "darshan").rglob("mpi-io-test-x86_64-3.4.7.darshan")
    calls = sum(value for name, value in stock_totals(log.parent, log.stem).items() if name.endswith("_CALL_COUNT"))
    assert components(summary(log))[0]["aggr_communication_calls"] == calls > 0

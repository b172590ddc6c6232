"""TAU profiles as tables."""
import os
import random
import tarfile
from pathlib import Path

import pytest

from support import native, tools
from support.exports import (START, TOP, attributes, components, metrics, profile_text, started, summary, tables,
                             write_profile)
from support.tools import run

TIMERS = [TOP, ("MPI_Send()  ", 3, 0, 40, 40, "MPI")]
EVENTS = [("Bytes Written", 11, 104, 13, "32.36363636363637", 19382)]


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_names_and_numbers_are_read_as_written():
    names = ['say "hi" 1 2 3 4 0 GROUP="x" ', "a # <b> & c", "\udcff\u00e9", "7 aggregates", "x" * 200_000]
    write_profile("p/profile.0.0.0", [(name, 2, "0.5", "3.79226958157024E+16", "330.5263157894737", "A | B")
                                      for name in names],
                  [('"', 11, "INF", "-1", "32.36363636363637", "-NAN")])
    found = tables("p")
    assert fields(found["tau_timers"], "calls", "subroutines", "exclusive", "inclusive", "groups_name") == \
        [(2, 0.5, 3.79226958157024e16, 330.5263157894737, "A | B")] * len(names)
    assert [os.fsdecode(bytes.fromhex(row["id_name_hex"])) if "id_name_hex" in row else row["id_name"]
            for row in found["tau_timers"]] == [name.strip() for name in names]
    assert fields(found["tau_events"], "id_name", "samples", "maximum", "minimum", "sum_of_squares", "sum") == \
        [('"', 11, "Infinity", -1, "NaN", 356)]


def test_reals_are_rounded_correctly():
    chance = random.Random(1)
    texts = [f"{chance.random() * 10 ** chance.randint(-8, 20):.{chance.randint(1, 17)}G}" for _ in range(5000)]
    write_profile("p/profile.0.0.0", [("f", 1, 0, text, 1, "") for text in texts])
    assert [row["exclusive"] for row in tables("p")["tau_timers"]] == [float(text) for text in texts]


def test_rows_that_repeat_others_are_marked():
    kinds = [("f", "TAU_USER", 0), ("p", "TAU_PHASE | TAU_USER", 0), ("f [3]", "TAU_USER", 0),
             ("g [THROTTLED]", "TAU_DISABLE", 1), ("a  => f", "TAU_CALLPATH|MPI", 2),
             ("a => g [THROTTLED]", "TAU_DISABLE", 2), ("f [ <n> = <4> ]", "TAU_PARAM | MPI", 3),
             ("[CALLSITE] f [@] x", "TAU_CALLSITE|MPI", 4), ("[SAMPLE] f", "TAU_SAMPLE", 5),
             ("a => [CONTEXT] a", "TAU_SAMPLE_CONTEXT|TAU_CALLPATH", 5)]
    events = [("e", 0), ("e : a => b", 1), ("[GROUP=MAX_MARKER] e : a", 2), ("key | value", 3)]
    write_profile("p/profile.0.0.0", [(name, 1, 0, 1, 1, groups) for name, groups, _ in kinds],
                  [(name, 1, 1, 1, 1, 1) for name, _ in events])
    found = tables("p")
    assert fields(found["tau_timers"], "id_name", "groups_name", "kind") == kinds
    assert fields(found["tau_events"], "id_name", "kind") == events


def test_metadata_is_decoded():
    nested = "<attribute><name>n</name><value>&lt;</value></attribute>"
    text = profile_text(metadata={"cdata": "<![CDATA[a </value> & b]]>", "escaped": "&lt;&amp;amp;&#xa;&quot;&apos;&x",
                                  "empty": "", "nested": nested})
    timed = "".join(f"<attribute><name>k</name><timer_context>main </timer_context><call_number>{n}</call_number>"
                    f"<value>{n}</value></attribute>" for n in (1, 2))
    Path("profile.0.0.0").write_text(text.replace("</metadata>", timed + "</metadata>"))
    assert {row["key"]: row["value"] for row in tables("profile.0.0.0")["metadata"]} == {
        "Metric Name": "TIME", "cdata": "a </value> & b", "escaped": "<&amp;\n\"'&x", "empty": "", "nested": nested,
        "k : main #1": "1", "k : main #2": "2", "tau_input": "profile.0.0.0"}


def test_a_folder_is_a_job_whose_processes_are_its_nodes():
    write_profile("p/profile.0.0.0", metadata={**started(), "Hostname": "a", "Command Line": "app -x"})
    write_profile("p/profile.0.0.1")
    write_profile("p/profile.10.0.0", metadata={"Starting Timestamp": START + 500, "Hostname": "b"})
    write_profile("p/profile.2.0.0", metadata={"Starting Timestamp": START, "Ending Timestamp": START + 70})
    for stray in ("dump.0.0.0", "profile.0.0.0~", "profile.1.0.0.bak", "._profile.3.0.0", "sel_profile.0.0.0"):
        write_profile(f"p/{stray}")
    found = tables("p")
    assert fields(found["jobs"], "component", "command", "source", "nprocs", "start_sec", "run_time") == \
        [("app", "app -x", "tau", 11, START // 10**6, 0.0015)]
    assert fields(found["processes"], "process", "rank", "host", "executable", "start", "end") == \
        [(0, 0, "a", "/bin/app", 0, 0.001), (1, 2, "a", "/bin/app", 0, 0.00007),
         (2, 10, "b", "/bin/app", 0.0005, 0.0015)]
    assert fields(found["tau_timers"], "process", "rank", "thread") == [(0, 0, 0), (0, 0, 1), (1, 2, 0), (2, 10, 0)]
    assert fields(found["notices"], "kind", "text") == [("missing", "no profile for 8 of the ranks 0 to 10")]


@pytest.mark.parametrize("name, rank, thread",
                         [("profile.3.0.2", 3, 2), ("dump__x.y__.5.0.1", 5, 1), ("saved.txt", 0, 0),
                          ("profile.-1.0.0", 0, 0)])
def test_a_lone_file_is_of_the_thread_in_its_name(name, rank, thread):
    write_profile(name)
    assert fields(tables(name)["tau_timers"], "rank", "thread") == [(rank, thread)]


def test_metrics_are_kept_apart_and_events_count_once():
    write_profile("p/MULTI__PAPI_FP_OPS/profile.0.0.0", [("MPI_Send()", 3, 0, 9e9, 9e9, "MPI")], EVENTS,
                  metric="PAPI_FP_OPS")
    write_profile("p/MULTI__TIME/profile.0.0.0", TIMERS[1:], EVENTS, started())
    assert fields(tables("p")["tau_timers"], "metric_name", "exclusive", "main_metric", "is_time") == \
        [("TIME", 40, 1, 1), ("PAPI_FP_OPS", 9e9, 0, 0)]
    counts = {"communication_calls": 3, "io_write_bytes": 356}
    assert metrics(components(summary("p"))[0]) == {**counts, "communication_time": 40}
    assert metrics(components(summary("p/MULTI__PAPI_FP_OPS"))[0]) == counts


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\n\n"),
    lambda text: text.rstrip(), lambda text: text.replace(" 0 40 ", "\t0   40 "),
    lambda text: text.replace("_MULTI_TIME", ""), lambda text: text.replace("<attribute>", "\n<attribute>"),
])
def test_a_profile_saved_another_way_reads_the_same(change):
    write_profile("p/profile.0.0.0", TIMERS, EVENTS, started())
    clean = tables("p")
    Path("p/profile.0.0.0").write_bytes(change(profile_text(TIMERS, EVENTS, started())).encode())
    assert tables("p") == clean


@pytest.mark.parametrize("old, new, line", [
    ("3 0 40 40", "3 0 4O 40", 4), ("3 0 40 40", "3 0 40", 4), ("2 templ", "3 templ", 5), ("2 templ", "1 templ", 5),
    ("</metadata>", "", 2), ("1 userevents", "2 userevents", 8), ("1 userevents", "junk", 6), ("104 13", "104,5 13", 8),
    ("2 templated", "two templated", 1), ("MPI_Send", "MPI\0Send", 4), ("\n", "\r", 1),
])
def test_a_bad_line_is_named_and_nothing_is_written_unless_asked(old, new, line):
    write_profile("p/profile.0.0.0", TIMERS, EVENTS)
    Path("p/profile.1.0.0").write_text(profile_text(TIMERS, EVENTS).replace(old, new))
    for command in (["lekha-to-json"], ["lekha-to-json", "--layout", "workflow"], ["lekha-to-csv"], ["lekha-merge"]):
        assert f"p: profile.1.0.0: line {line}: " in run(*command, "-o", "out", "p", status=1).stderr
        assert sorted(os.listdir()) == ["p"]
    kept = tables("--keep-going", "p", status=3)["tau_timers"]
    assert [row["exclusive"] for row in kept if row["rank"] == 0] == [1000, 40]


def test_a_cut_profile_never_passes_for_whole():
    text = profile_text(TIMERS, EVENTS, started())
    without_events = text.index("0 aggregates") + len("0 aggregates")
    for size in [*range(0, len(text) - len("19382\n"), 7), text.index("0 aggregates")]:
        Path("profile.0.0.0").write_text(text[:size])
        run("lekha-to-json", ".", status=0 if size in (without_events, without_events + 1) else 1)


def test_an_entry_that_is_no_file_is_named():
    write_profile("p/profile.0.0.0")
    os.mkfifo("p/profile.1.0.0")
    os.symlink("gone", "p/profile.2.0.0")
    said = run("lekha-to-json", "p", status=1).stderr
    assert "profile.1.0.0: not a regular file" in said and "profile.2.0.0: No such file" in said


def test_a_file_from_another_run_is_warned_of_and_counted():
    write_profile("p/profile.0.0.0", TIMERS, metadata=started())
    write_profile("p/profile.1.0.0", TIMERS, metadata=started(after=900_000))
    write_profile("p/profile.2.0.0", TIMERS, metadata=started(after=-3600 * 10**6))
    write_profile("p/profile.0.0.1", TIMERS, metadata={"Ending Timestamp": START - 60 * 10**6})
    said = run("lekha-to-json", "p").stderr.splitlines()
    assert [line.split()[2] for line in said if "left over" in line] == ["profile.0.0.1", "profile.2.0.0"]
    assert tables("p")["jobs"][0]["run_time"] == 0.901
    assert metrics(components(summary("p"))[0])["communication_calls"] == 12


def merged_xml(ranks, lines="0 1 2 30 70 5 6\n"):
    text = ('<profile_xml>\n<definitions thread="*">\n<metric id="0"><name>PAPI_TOT_CYC</name></metric>\n'
            '<metric id="1"><name>TIME</name>\n<units>unknown</units></metric>\n'
            '<event id="0"><name><![CDATA[f<int>]]></name><group>MPI</group></event>\n'
            '<userevent id="0"><name>Bytes Read</name></userevent>\n</definitions>\n</profile_xml>\n')
    for rank in ranks:
        text += (f'\0<profile_xml>\n<thread id="t{rank}" node="{rank}" context="0" thread="0">\n<metadata>\n'
                 f'{attributes(started())}\n</metadata>\n</thread>\n<profile thread="t{rank}">\n'
                 f'<interval_data metrics="0 1 ">\n{lines}</interval_data>\n'
                 '<atomic_data>\n0 2 9 1 5 82\n</atomic_data>\n'
                 '</profile>\n</profile_xml>\n')
    return text + ('<profile_xml>\n<derivedprofile derivedentity="total">\n<derivedinterval_data metrics="0 ">\n'
                   '0 9 9 9 9\n</derivedinterval_data>\n</derivedprofile>\n</profile_xml>\n')


def test_the_merged_format_gives_the_same_tables():
    Path("tauprofile.xml").write_text(merged_xml([1, 0, 1]))
    found = tables("tauprofile.xml")
    assert fields(found["tau_timers"], "process", "rank", "metric_name", "id_name", "calls", "exclusive", "inclusive",
                  "main_metric") == [(rank, rank, *row) for rank in (0, 1) for row in
                                     [("PAPI_TOT_CYC", "f<int>", 1, 30, 70, 0), ("TIME", "f<int>", 1, 5, 6, 1)]]
    assert fields(found["tau_events"], "rank", "id_name", "maximum", "sum") == \
        [(n, "Bytes Read", 9, 10) for n in (0, 1)]
    assert tables(".")["tau_timers"] == found["tau_timers"]


@pytest.mark.parametrize("text, line", [(merged_xml([0], "0 1 2 30\n"), 18), (merged_xml([0], "7 1 2 3 4 5 6\n"), 18),
                                        (merged_xml([0]).replace('thread="t0"', 'thread="t9"'), 16),
                                        (merged_xml([0])[:-20], 30)], ids=["short", "timer", "thread", "cut"])
def test_a_fault_in_the_merged_format_is_named_with_its_line(text, line):
    Path("tauprofile.xml").write_text(text)
    assert f"tauprofile.xml: line {line}: " in run("lekha-to-json", "tauprofile.xml", status=1).stderr


def test_a_run_larger_than_the_readers_memory_loses_nothing():
    Path("tauprofile.xml").write_text(merged_xml(range(70), "".join(f"0 1 0 0 0 {n} {n}\n" for n in range(1000)) * 2))
    run("lekha-to-csv", "--rank", "0,35,69", "-o", "t.csv", "tauprofile.xml")
    header, *rows = [line.split(",") for line in Path("t.csv").read_text().splitlines()]
    assert [float(row[header.index("exclusive")]) for row in rows[1::2]] == list(range(1000)) * 6


def test_each_folder_of_a_tar_is_a_component_even_if_the_program_is_the_same():
    for name, program, after in (("a", "/bin/sim", 0), ("b", "/bin/sim", 5), ("c", "/bin/plot", 9)):
        write_profile(f"{name}/profile.0.0.0", TIMERS, metadata=started(program, after))
    with tarfile.open("runs.tar", "w") as archive:
        for name in "abc":
            archive.add(name)
    run("lekha-merge", "-o", "all.lekha", "runs.tar")
    assert [job["component"] for job in native.read("all.lekha")["jobs"]] == ["runs.tar/a", "runs.tar/b", "plot"]
    assert list(summary("runs.tar"))[1:] == ["a", "b", "c"]
    assert components(summary("all.lekha")) == components(summary("runs.tar")) == components(summary("a", "b", "c"))


@pytest.mark.corpus
@pytest.mark.parametrize("name, processes, expected", [
    ("threads-multi-metric", 1, {"communication_time": 82098}),
    ("threads-multi-metric/MULTI__TIME", 1, {"communication_time": 82098}),
    ("mpi-sampling", 7, {"communication_calls": 14, "communication_time": 165228.57}),
    ("alltoall", 4, {"execution_time": 7815540}),
    ("factoring-comm-matrix", 8, {"communication_sent_bytes": 256e6, "communication_recv_bytes": 256e6}),
    ("merged-xml", 12, {"communication_calls": 82}),
])
def test_public_profiles_add_up_to_their_threads_lifetimes(name, processes, expected):
    folder = tools.CORPUS / "tau" / name
    assert run("lekha-to-json", folder).stderr == ""
    document = summary(folder)
    component, = components(document)
    found = metrics(component)
    assert component["Processes"] == processes
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.01)
    lifetimes = [timer["Inclusive Time"] for timer in document[str(folder)]["Timers"]
                 if timer["Function"] == ".TAU application"]
    assert sum(value for key, value in found.items() if key.endswith("_time")) == \
        pytest.approx(sum(lifetimes) / processes)

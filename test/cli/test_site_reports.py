"""Call sites in the report, in lekha-diff and in the exports."""
import json
import re
import shutil
from pathlib import Path

import pytest

from support.mpi import place
from support.profile import Profile, profile
from support.sites import SOURCES, WRITE, label, sites
from support.tools import ROOT, program, run

FIRST = label("shares.c", ("helper", "the transfer"), ("first", "from first"))
SECOND = label("shares.c", ("helper", "the transfer"), ("second", "from second"))


def record(*words, **options):
    return profile(program(SOURCES + "shares.c", "-w"), *words, **options)


def report(*options, log="run.lekha"):
    return run("lekha-report", "--top", "all", *options, log).stdout


def writes(*options, **log):
    found = json.loads(report("--json", *options, **log))["call_sites"]
    return [site for site in found if site["operation"] == "write"]


def test_the_report_has_a_line_for_each_site():
    record("plain")
    assert re.search(rf"(?m)^ +1 +100 B +[\d.]+ \w?s +<?\d+% +write +out.dat +{re.escape(FIRST)}$",
                     report().replace("µ", "u"))
    assert re.search(r"failed stat +\S+/missing/ +search \(", report()) and "~" not in report()
    site = writes("--sort", "bytes")[0]
    assert (site["place"], site["calls"], site["bytes"], site["estimated"]) == (FIRST, 1, 100, False)
    assert site["target"] == str(Path("out.dat").resolve()) and site["caller"]["function"] == "first"
    assert f"{site['frame']['file']}:{site['frame']['line']}" == str(ROOT / SOURCES / place(SOURCES + "shares.c",
                                                                                            "the transfer"))


def test_estimates_are_marked():
    record("periodic", 20000)
    assert re.search(rf"~[\d,]+ +~[\d.]+ \w+ +~[\d.]+ \w+ +\d+% +write +out.dat +{re.escape(SECOND)}", report())
    assert [site["estimated"] for site in writes()] == [True, True]


def test_a_flag_shows_whole_stacks():
    record("plain")
    assert re.search(r"> helper \(\S+\n +first \(\S+\n +main \(shares.c:\d+\)\n", report("--stacks"))
    assert [frame["function"] for frame in writes("--stacks", "--sort", "bytes")[0]["stack"]] == [
        "helper", "first", "main"]


def test_folded_stacks_add_up_to_the_totals():
    log = record("periodic", 20000, env={"LEKHA_COMPONENT": "a;b\nc"})
    for order, column in ("calls", "writes"), ("bytes", "bytes_written"):
        lines = [line.rsplit(" ", 1) for line in report("--folded", "--sort", order).splitlines()]
        assert sum(int(count) for stack, count in lines if stack.endswith(";write")) == log.total("out.dat", column)
        assert all(re.match(r"a:b\?c;main \(shares.c:\d+\);", stack) for stack, _ in lines)
    microseconds = sum(int(line.split()[-1]) for line in report("--folded").splitlines())
    assert microseconds == pytest.approx(log.tables["elapsed"][0]["summed_io_time"] * 1e6, abs=10)


def test_a_log_without_stacks_has_no_flame_graph():
    record("plain", env={"LEKHA_SITES": 0})
    assert "no call stacks" in run("lekha-report", "--folded", "run.lekha", status=1).stderr
    assert "call sites" not in report() and writes() == []


def test_selections_and_merges_keep_the_stacks():
    record("files", 3)
    for selection in ("--path", "part-1.dat"), ("--rank", "0"):
        found = writes(*selection)
        assert sum(site["calls"] for site in found) == (1 if "--path" in selection else 3)
        assert {site["frame"]["function"] for site in found} == {"write_file"}
    record("files", 2, log="second.lekha")
    run("lekha-merge", "-o", "both.lekha", "run.lekha", "second.lekha")
    assert [(site["calls"], site["caller"]["function"]) for site in writes("--stacks", log="both.lekha")] == [
        (5, "main")]


def test_obfuscation_hides_sites_and_keeps_their_figures():
    before = record("plain", trace=True)
    run("lekha-convert", "--obfuscate", "run.lekha", "hidden.lekha")
    after = Profile("hidden.lekha")
    shown = report("--stacks", "--json", log="hidden.lekha") + str(after.names)
    assert not re.search('helper[ "]|shares|inlined', shown)
    assert sorted(site.bytes for site in sites(after, WRITE).values()) == [5, 100]
    for column in "stack", "offset", "line":
        assert not {row[column] for row in before.tables["stack_frames"]} & {
            row[column] for row in after.tables["stack_frames"]}
    assert sorted(len(site["stack"]) for site in writes("--stacks", log="hidden.lekha")) == [3, 3]


def site_changes():
    changes = json.loads(run("lekha-diff", "--json", "--top", "all", "a.lekha", "b.lekha").stdout)["changes"]
    return [change for change in changes if change["kind"] == "site"]


def test_sites_are_paired_after_a_rebuild_that_moved_their_lines():
    record("periodic", 10, log="a.lekha")
    Path("shares.c").write_text("\n" * 7 + (ROOT / SOURCES / "shares.c").read_text())
    shutil.copy(program(Path("shares.c").resolve(), "-w", "-O1"), "shares")
    profile("./shares", "periodic", 30, log="b.lekha")
    calls = {change["place"].split()[3]: (change["a"]["calls"], change["b"]["calls"])
             for change in site_changes() if change["a"] and change["a"]["name"] == "write"}
    assert calls == {"first": (30, 90), "second": (10, 30)}
    moved = re.sub(r"(?<=:)\d+", lambda line: str(int(line[0]) + 7), FIRST)
    assert f"write in {moved} (was {FIRST})" in run("lekha-diff", "--top", "all", "a.lekha", "b.lekha").stdout
    assert (FIRST, moved) in [(change["a"]["place"], change["b"]["place"]) for change in site_changes()
                              if change["a"] and change["b"]]


def test_the_trace_exports_name_sites():
    record("plain", trace=True)
    source, line = place(SOURCES + "shares.c", "the transfer").split(":")
    run("lekha-to-json", "--layout", "perfetto", "-o", "trace.json", "run.lekha")
    (details,) = [event["args"] for event in json.loads(Path("trace.json").read_text())["traceEvents"]
                  if event.get("args", {}).get("bytes") == 100]
    assert (details["site"], Path(details["source"]).name, details["line"]) == (FIRST, source, int(line))
    run("lekha-to-otf2", "-o", "trace.otf2", "run.lekha")
    assert re.search(rf'POSIX write.*\n.*SOURCE_CODE_LOCATION.*{source}:{line}"',
                     run("otf2-print", "trace.otf2").stdout)

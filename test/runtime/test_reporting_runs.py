"""Reports of real runs, and the summary with which lekha-run ends."""
import os
from pathlib import Path

import pytest

from support.profile import profile, spools
from support.reports import on_terminal, report
from support.tools import run

COPY = ("dd", "if=/dev/zero", "of=out", "status=none")


def test_names_sizes_and_times_appear_with_no_setting():
    run("lekha-run", "--", *COPY, "bs=1M", "count=8")
    (log,) = Path().glob("*.lekha")
    found = report(log)
    (file,) = [file for file in found["files"] if file["name"] == os.path.abspath("out")]
    assert file["bytes_written"] == Path("out").stat().st_size and 0 < file["seconds"] < found["total"]["run_seconds"]
    assert found["findings"] == []


def test_small_writes_are_found_and_their_cure_shows_in_the_diff():
    profile(*COPY, "bs=16", "count=200000", log="before.lekha", only=("names", "jobs"))
    profile(*COPY, "bs=1600000", "count=2", log="after.lekha")
    (finding,) = report("before.lekha")["findings"]
    assert (finding["kind"], finding["numbers"]["calls"]) == ("small_writes", 200000)
    page = run("lekha-diff", "-t", "bytes_written=0", "before.lekha", "after.lekha").stdout
    assert "-199,998" in page and "gone" in page


def test_one_rank_of_eight_that_does_the_io_makes_the_headline():
    rank = 'if [ $RANK = 0 ]; then dd if=/dev/zero of=out bs=4k count=20000 status=none; fi; sleep 0.2'
    launch = f"for n in 0 1 2 3 4 5 6 7; do RANK=$n WORLD_SIZE=8 sh -c '{rank}' & done; wait"
    elapsed = profile("sh", "-c", launch).tables["elapsed"]
    (job,) = report("run.lekha")["jobs"]
    assert (job["ranks"], job["active_ranks"], job["most_io"]["rank"]) == (8, 1, 0)
    seconds = [sum(row["summed_io_time"] for row in elapsed if row["rank"] == rank) for rank in range(8)]
    assert job["mean"]["io_seconds"] == pytest.approx(sum(seconds) / 8, rel=0.02)
    assert job["most_io"]["io_seconds"] == pytest.approx(seconds[0], rel=0.02)
    assert "on the slowest rank; 1 of 8 ranks active." in run("lekha-report", "run.lekha").stdout


def test_on_a_terminal_a_run_ends_with_three_lines_and_its_own_status():
    shown = on_terminal("lekha-run", "-o", "a log", "sh", "-c", "head -c 2048 /dev/zero >out; exit 5",
                        streams=["stderr"], status=5, env={"NO_COLOR": "1"})
    time, volume, verdict = shown.splitlines()
    assert time.startswith("lekha: I/O took ") and "wrote 2.00 KiB" in volume
    assert verdict == "lekha: No findings. See lekha-report a log"
    assert spools() == []


def test_elsewhere_a_run_adds_nothing():
    assert run("lekha-run", "-o", "run.lekha", *COPY, "count=1").stderr == ""
    assert on_terminal("lekha-run", "-o", "run.lekha", *COPY, "count=1", streams=["stdout"]) == ""


def test_an_older_log_is_not_taken_for_that_of_the_run():
    profile(*COPY, "count=1")
    shown = on_terminal("lekha-run", "-o", "run.lekha", "sh", "-c", 'echo damaged 1<>"$(echo "$LEKHA_SPOOL"/*)"')
    assert "not a spool" in shown and "I/O took" not in shown

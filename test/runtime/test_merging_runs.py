"""lekha-merge on the logs of real runs."""
from pathlib import Path

from support.pieces import column, merge
from support.tools import run


def test_the_stages_of_a_workflow_keep_their_bytes_and_count_once():
    run("lekha-run", "-o", "make.lekha", "--component", "make", "--", "sh", "-c", "head -c 7000 /dev/zero > a")
    run("lekha-run", "-o", "copy.lekha", "--", "sh", "-c", "cat a a > b; cat b > c")
    merge("copy.lekha", "make.lekha", output="both.lekha")
    out = merge("make.lekha", "both.lekha", "copy.lekha")
    assert column(out["jobs"], "component") == ["make", "sh"] and out["said"].count("counts once") == 2
    names = dict(column(out["names"], "id", "name"))
    for job, name in ((0, "a"), (1, "b"), (1, "c")):
        assert Path(name).stat().st_size == sum(row["bytes_written"] for row in out["posix"] + out["stdio"]
                                                if row["job"] == job and names[row["id"]] == str(Path(name).resolve()))

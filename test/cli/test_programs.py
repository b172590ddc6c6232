"""An index tells a site's programs apart, and says which of their runs it cannot compare."""
import json

from support.archive import index, select, write_job
from support.tools import run

PROGRAMS = {
    "/usr/bin/python3.11 -u /home/a/train.py --data x.py": "train.py",
    "python -W ignore -X dev -Wd fit.py": "fit.py",
    "python3 -um torch.distributed.run a.py": "torch.distributed.run",
    "python3 -mpytest": "pytest",
    "python3 -c import os": "python3",
    "python3 - input": "python3",
    "python3 -W": "python3",
    "python3 app/": "app",
    "/usr/bin/env -u X OMP_NUM_THREADS=1 python3 ./plot.py": "plot.py",
    "env A=1 ./solver in": "solver",
    "env": "env",
    "bash -euo pipefail +x job.sh 3": "job.sh",
    "bash --norc -- job.sh": "job.sh",
    "sh -ec cat a": "sh",
    "Rscript --vanilla model.R": "model.R",
    "/usr/lib/R/bin/exec/R --no-echo --file=model.R --args 1": "model.R",
    "julia -t 4 --project=. -O3 sim.jl": "sim.jl",
    "julia --threads 4 -e f()": "julia",
    "perl -w -I lib -MData::Dumper count.pl": "count.pl",
    "perl -ne print input": "perl",
    "java -Xmx4g -cp lib -jar /opt/picard.jar Sort": "picard.jar",
    "./python_like in.py": "python_like",
    "gzip a.sh": "gzip",
}


def test_the_program_of_an_interpreter_is_its_script_or_module():
    for number, command in enumerate(PROGRAMS):
        write_job(f"logs/{number}", number, command=command)
    index("logs")
    assert dict(select("SELECT command, program FROM job_totals")) == PROGRAMS
    assert json.loads(run("lekha-report", "--json", "--program", "*.R", "site.db").stdout)["total"]["jobs"] == 2


def test_runs_that_cannot_be_compared_are_listed_with_the_reason():
    jobs = [("a", "same", 10 ** 6, 1), ("b", "same", 10 ** 6, 1), ("b", "same", 10 ** 6, 0),
            ("a", "mended", 10 ** 9, 1), ("a", "mended", 3 * 10 ** 9, 1), ("b", "mended", 10 ** 6, 1),
            ("b", "new", 10 ** 6, 1)]
    for number, (side, name, size, finished) in enumerate(jobs):
        write_job(f"{side}/{number}", number, {"/scratch/f": size}, command=f"python3 {name}", finalized=finished)
    found = json.loads(run("lekha-diff", "--json", "--like-runs", "a", "b").stdout)
    assert [like["program"] for like in found["like_runs"]] == ["same"]
    assert [(row["program"], row["reason"], row["before"]["runs"], row["after"]["runs"], row["before"]["bytes"])
            for row in found["not_compared"]] == [
        ("mended", "other_bytes", 2, 1, 2 * 10 ** 9), ("new", "one_side", 0, 1, -1),
        ("same", "unfinished", 0, 1, -1)]
    text = run("lekha-diff", "--like-runs", "a", "b").stdout
    assert "the bytes moved differ: 1.86 GiB -> 977 KiB" in text and "did not finish" in text

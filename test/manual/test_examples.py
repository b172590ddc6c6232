"""Runs the examples of every page as a reader would type them. support/manual.py says how a page marks them."""
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support import manual
from support.annotated import LINK
from support.exports import TOP, components, pairs, started, write_profile
from support.mpi import OPEN_MPI
from support.mpi import need_launches_of_several_programs
from support.tools import BUILD, ROOT, run

# A pipeline fails if any part does. `make` acts on the tree under test, which it must not rebuild; the goal
# `dist`, which is not made either, keeps it from configuring that tree anew. Debian renames the bpls of ADIOS2.
PRELUDE = f"""
set -euo pipefail
PREFIX={shlex.quote(str(BUILD))}
make() {{
    command make -s -C {shlex.quote(str(ROOT))} BUILD={shlex.quote(os.path.relpath(BUILD, ROOT))} \\
        -o all -o dist dist "$@"
}}
if command -v bpls.serial >/dev/null; then bpls() {{ bpls.serial "$@"; }}; fi
"""


def environment():
    """That of a reader who has lekha installed, and whose plain `mpirun` stays on this machine."""
    words = OPEN_MPI.launcher
    settings = {f"OMPI_MCA_{words[at + 1]}": words[at + 2] for at, word in enumerate(words) if word == "--mca"}
    return {**settings, **dict(word.split("=") for word in words if "=" in word),
            "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1, "OMPI_MCA_rmaps_base_oversubscribe": 1,
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe", "PRTE_MCA_hwloc_default_binding_policy": "none",
            "OMPI_MCA_hwloc_base_binding_policy": "none", "HOME": Path.cwd(), "PYTHONDONTWRITEBYTECODE": 1,
            "PATH": f"{BUILD}/bin:/usr/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": BUILD / "lib/pkgconfig"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with the files that the pages take for granted."""
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(OPEN_MPI.program("test/runtime/programs/mpi/steps.c", *LINK), folder / "app")
    for name, target in dict(ring="app", build=BUILD, docs=ROOT / "docs", include=ROOT / "include").items():
        (folder / name).symlink_to(target)
    shutil.copy(ROOT / "docs/examples/workflow/melt.in", folder)
    write_profile(folder / "profiles/profile.0.0.0", [TOP, ("solve", 3, 0, 400, 400, "TAU_USER")], metadata=started())
    script = """
        lekha-run --trace -o run.lekha -- mpirun -n 2 ./app
        for copy in after.lekha baseline.lekha before.darshan job.darshan old.darshan; do
            lekha-convert run.lekha $copy
        done
        gzip old.darshan
        mkdir -p logs/2025/6
        for day in 1 2; do lekha-run -o logs/2025/6/$day.lekha -- ./app; done
        lekha-merge -o workflow.lekha simulate=run.lekha analyse=logs
        tar cf profiles.tar profiles
    """
    run("sh", "-ec", script, cwd=folder, env={**environment(), "LEKHA_SPOOL": folder})
    return folder


def as_shell(block):
    if block.file:
        return f"printf %s {shlex.quote(block.text)} >{block.file}"
    if block.language == "python":
        return f"python3 -c {shlex.quote(block.text)}"
    # `set -e` overlooks a failure before &&.
    return re.sub(r"""'[^']*'|"[^"]*"| && """, lambda found: "; " if found[0] == " && " else found[0], block.text)


def follow(page, blocks):
    """Runs blocks of a page in the working directory, and compares what they print with what the page shows."""
    Path(".printed").mkdir()
    script = PRELUDE + "".join(f"{{\n{as_shell(block)}\nwait\n}} >\"$HOME/.printed/{block.line}\" 2>&1\n"
                               for block in blocks if block.is_run or block.file)
    status = run("bash", "-c", script, env=environment(), status=None)
    printed = {int(path.name): path.read_text(errors="replace") for path in Path(".printed").iterdir()}
    assert not status.stderr and status.returncode == 0, \
        f"{page.name}:{max(printed, default=0)} failed: {status.stderr}{printed.get(max(printed, default=0))}"
    for command, shown in zip(blocks, blocks[1:]):
        if shown.language == "text" and command.is_run:
            assert manual.is_shown(shown.text, printed[command.line]), \
                f"{page.name}:{shown.line} does not show this:\n{printed[command.line][:5000]}"
    return "".join(text for _, text in sorted(printed.items()))


def check_readme(_):
    assert Path("report.html").exists() and Path(".local/bin/lekha-run").exists()


def files_and_size(pattern):
    paths = sorted(Path.cwd().glob(pattern))
    assert len(paths) == 4
    return [str(path) for path in paths], sum(path.stat().st_size for path in paths)


def check_workflow(_):
    document = json.loads(Path("described.json").read_text())
    frames, results = files_and_size("frame.*.txt"), files_and_size("frame.*.result")
    assert {pair: (files, volume) for pair, (files, _, volume) in pairs(document).items()} == \
        {("simulate", "analyse"): frames, ("analyse", "publish"): results}

    simulate, analyse, publish = stages = components(document)
    assert [stage["name"] for stage in stages] == ["simulate", "analyse", "publish"]
    assert (analyse["Processes"], publish["Processes"]) == (3, 2)
    assert simulate["aggr_io_write_bytes"] >= frames[1] + Path("log.lammps").stat().st_size
    assert publish["aggr_io_write_bytes"] == Path("temperatures.txt").stat().st_size
    times = [int(stage[key]) for stage in stages for key in ("start-timestamp", "end-timestamp")]
    assert times == sorted(times)
    assert document["Workflow metadata"]["Workflow Instance"] == \
        {"name": "melt", "version": "1.0", "id": 1, "location-id": 1, "execution_time": times[-1] - times[0]}


# For results that a page does not show.
FURTHER_CHECKS = {"README.md": check_readme, "workflows.md": check_workflow}


WALKTHROUGHS = ROOT / "docs/walkthroughs.md"


@pytest.mark.parametrize("page", [page for page in manual.PAGES
                                  if page != WALKTHROUGHS and any(block.is_run for block in manual.blocks(page))],
                         ids=lambda page: page.name)
def test_the_examples_work_and_print_what_is_shown(page, inputs):
    shutil.copytree(inputs, ".", symlinks=True, dirs_exist_ok=True)
    printed = follow(page, manual.blocks(page))
    if page.name in FURTHER_CHECKS:
        FURTHER_CHECKS[page.name](printed)


@pytest.mark.parametrize("title", re.findall(r"(?m)^## (.*)", WALKTHROUGHS.read_text()))
def test_each_walkthrough_works_by_itself(title):
    lines = [*WALKTHROUGHS.read_text().splitlines(), "## "]
    first = lines.index(f"## {title}")
    end = next(at for at in range(first + 1, len(lines)) if lines[at].startswith("## "))
    if any(" : -n " in line for line in lines[first:end]):
        need_launches_of_several_programs()
    Path("docs").symlink_to(ROOT / "docs")
    printed = follow(WALKTHROUGHS, [block for block in manual.blocks(WALKTHROUGHS) if first < block.line < end])
    assert "run time" in printed


def test_few_examples_go_unchecked_and_each_says_why():
    excused = []
    for page in manual.PAGES:
        blocks = manual.blocks(page)
        assert 2 * len(blocks) == len(re.findall(r"(?m)^ *```", page.read_text())), page.name
        for at, block in enumerate(blocks):
            where = f"{page.name}:{block.line}"
            if block.reason:
                excused.append(where)
            elif block.file:
                assert any(later.is_run and block.file in later.text for later in blocks[at + 1:]), f"{where} is unused"
            elif block.language == "text":
                assert at and blocks[at - 1].is_run, f"{where} is the output of nothing"
            else:
                assert block.is_run or block.language in ("conf", ""), f"{where} needs a file name"
    assert len(excused) <= 10, excused


@pytest.mark.parametrize("blocks", ["sh\nfalse\ntrue", "sh\nfalse | cat", "sh\nfalse && true\ntrue", "sh\nif",
                                    "python\n1 / 0", "sh\necho 6 B in 2 ms\n```\n```text\n7 B in 3 ms",
                                    "sh\necho b a\n```\n```text\n... a ... b ...",
                                    "sh\necho '~5 calls'\n```\n```text\n5 calls"])
def test_a_wrong_example_is_caught(blocks):
    Path("wrong.md").write_text(f"```{blocks}\n```\n")
    with pytest.raises(AssertionError, match="wrong.md:"):
        follow(Path("wrong.md"), manual.blocks(Path("wrong.md")))

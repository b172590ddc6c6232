"""maint/demo, in a tree whose packages and build are already there."""
import os
import re
import shutil
from pathlib import Path

from support.tools import BUILD, ROOT, run


def test_the_demo_names_the_slow_line_and_shows_that_its_remedy_works():
    for folder in ("maint", "build"):
        Path(folder).mkdir()
    shutil.copy(ROOT / "maint/demo", "maint")
    for name, target in {"docs": ROOT / "docs", "build/bin": BUILD / "bin", "maint/bootstrap": shutil.which("true"),
                         "maint/make": shutil.which("true")}.items():
        Path(name).symlink_to(target)
    printed = run("maint/demo", env={"PATH": f"{Path('maint').resolve()}:{os.environ['PATH']}"}).stdout

    source = (ROOT / "docs/examples/heat.c").read_text().splitlines()
    (line,) = [number for number, text in enumerate(source, 1) if "write(file" in text]
    assert f"Called from: checkpoint (heat.c:{line})" in printed and f"\n{line}:{source[line - 1]}\n" in printed
    # Four checkpoints of 512 x 512 cells, in pieces of 4 cells and then of 131,072.
    assert re.search(rf"reads and writes +{4 * 512 * 512 // 4:,} +{4 * 512 * 512 // 131072} ", printed)
    assert re.search(r"gone .* Small writes", printed) and len(printed.splitlines()) < 80
    assert Path("build/demo/report.html").exists()

"""The Python package as pip installs it, without a network."""
from pathlib import Path

from support import logs
from support.profile import profile
from support.tools import BUILD, ROOT, run

PIP = ["/usr/bin/python3", "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir"]
USE = """
import lekha
with lekha.region("reading"):
    print(lekha.__file__, lekha.is_recording(), lekha.open("a.lekha").table("posix").to_pandas().bytes_written[0])
"""


def check_installed(folder):
    logs.write("a.lekha", posix=[dict(id="/f", bytes_written=77)])
    done = run("/usr/bin/python3", "-c", USE, env={"PYTHONPATH": folder})
    assert done.stdout.split() == [str(Path(folder, "lekha/__init__.py").resolve()), "False", "77"]


def test_a_wheel_reads_logs_and_marks_regions_outside_the_checkout():
    run(*PIP, "wheel", "--no-index", f"--config-settings=build={BUILD}", ROOT)
    run(*PIP, "install", "--no-index", "--target", "site", *Path().glob("lekha-*.whl"))
    check_installed("site")
    regions = profile("env", "PYTHONPATH=site", "/usr/bin/python3", "-c", USE).tables["regions"]
    assert sum(row["calls"] for row in regions) == 1
    Path("typed.py").write_text("import lekha\nnames: int = lekha.open('a').table('posix').columns\n")
    done = run("/usr/bin/python3", "-m", "mypy", "--strict", "typed.py", env={"PYTHONPATH": "site"}, status=1)
    assert "typed.py:2: error: Incompatible types" in done.stdout and "Found 1 error" in done.stdout


def test_pip_builds_the_library_from_a_git_url():
    run("sh", "-ec", """mkdir copy; cd "$0"
        cp -r Makefile pyproject.toml README.md docs include maint python runtime test util "$OLDPWD/copy"
        cd "$OLDPWD/copy"; git init -q; git add .
        git -c user.name=a -c user.email=a@example.org commit -qm copy""", ROOT)
    run(*PIP, "install", "--no-index", "--target", "site", f"git+file://{Path.cwd()}/copy", timeout=900,
        env={"CFLAGS": "-O0", "MAKEFLAGS": ""})
    run("rm", "-r", "copy")
    check_installed("site")

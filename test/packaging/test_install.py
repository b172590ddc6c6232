"""make install and make uninstall, and what an installed tree offers."""
import os
import stat
import subprocess
from pathlib import Path

import pytest

from support.building import COMMANDS, VERSION, make_with_build, tree
from support.profile import Profile
from support.tools import ROOT, run

INTERNAL = [path.stem for path in (ROOT / "util/cmd/internal").glob("lekha-*.c")]
DD = ["dd", "if=/dev/zero", "of=out", "bs=1000", "count=7"]


def install(prefix="prefix", *settings, **options):
    make_with_build("install", f"PREFIX={Path.cwd() / prefix}", *settings, **options)
    return Path.cwd() / prefix


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """An installation that is no longer where it was put."""
    folder = tmp_path_factory.mktemp("installed")
    return install(folder / "first").rename(folder / "second")


def test_a_staged_tree_has_every_part_and_all_may_use_it():
    make_with_build("install", f"DESTDIR={Path.cwd()}/our stage", "PREFIX=/opt/lekha", umask=0o077)
    root = Path("our stage/opt/lekha")
    assert os.listdir("our stage") == ["opt"] and sorted(os.listdir(root / "bin")) == COMMANDS
    assert tree(root / "include") == tree(ROOT / "include") and (root / "include/lekha/lekha.f90").exists()
    assert tree(root / "lib/lekha") == sorted([*INTERNAL, *(name + "-static" for name in INTERNAL), "manifest", "lekha",
                                               *(f"lekha/{path.name}" for path in (ROOT / "python/lekha").glob("*.*"))])
    assert (root / "share/doc/lekha/docs/installing.md").exists()
    for path in root.rglob("*"):
        runs = path.is_dir() or path.read_bytes().startswith((b"\x7fELF", b"#!"))
        assert stat.S_IMODE(path.stat().st_mode) in ([0o755] if runs and "doc" not in path.parts else [0o644, 0o755])
        assert path.is_dir() or b"our stage" not in path.read_bytes()


def test_uninstall_removes_what_was_installed_and_nothing_else():
    for folder in "prefix/bin", "prefix/share/man/man7":
        os.makedirs(folder)
    Path("prefix/bin/lekha-mine").touch()
    before = tree(Path("prefix"))
    prefix = install()
    install()
    run("/usr/bin/python3", "-E", "-c", "import lekha", cwd=prefix / "lib/lekha")
    assert list(prefix.rglob("*.pyc"))
    (prefix / "include/other.h").touch()
    make_with_build("uninstall", f"PREFIX={prefix}", "WITHOUT=all")
    assert tree(prefix) == sorted([*before, "include", "include/other.h"])
    assert "nothing is installed" in make_with_build("uninstall", f"PREFIX={prefix}", status=2).stderr


def test_a_tilde_that_the_shell_left_is_the_home_folder():
    make_with_build("install", "PREFIX=~/.local", env={"HOME": Path.cwd()})
    assert Path(".local/bin/lekha-run").exists()


def test_a_job_runs_on_while_its_library_is_installed_again():
    prefix = install()
    library = prefix / f"lib/liblekha.so.{VERSION}"
    with subprocess.Popen([prefix / "bin/lekha-run", "-o", "run.lekha", "sh", "-c", 'echo; read x; "$@"', "-", *DD],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        mapped = library.stat().st_ino
        install()
        assert library.stat().st_ino != mapped
        job.communicate(b"\n")
    assert job.returncode == 0 and Profile("run.lekha").moved("out") == (0, 7000)


def test_an_upgrade_drops_old_files_but_keeps_the_library_that_jobs_preload():
    prefix, old = install(), ["bin/lekha-old", "lib/liblekha.so.0.0.1"]
    with open(prefix / "lib/lekha/manifest", "a") as manifest:
        for name in old:
            (prefix / name).touch()
            print(name, file=manifest)
    install()
    assert [(prefix / name).exists() for name in old] == [False, True]
    make_with_build("uninstall", f"PREFIX={prefix}")
    assert tree(prefix) == []


def test_a_prefix_with_a_space_reads_logs_and_says_why_it_cannot_record():
    prefix = Path.cwd() / "my 'tools'"
    assert "a space or a colon" in make_with_build("install", f"PREFIX={prefix}").stderr
    assert "a space or a colon" in run(prefix / "bin/lekha-run", "true", status=1).stderr
    assert "POSIX_OPENS" in run(prefix / "bin/lekha-parser", ROOT / "test/data/native-1.0.lekha").stdout


def test_a_link_to_the_launcher_finds_the_runtime_and_the_report(moved):
    os.symlink(moved / "bin/lekha-run", "profile")
    on_terminal = run("script", "-qec", " ".join(["./profile -o run.lekha --", *DD]), "/dev/null").stdout
    assert "lekha-report run.lekha" in on_terminal and Profile("run.lekha").moved("out") == (0, 7000)


def test_preloading_alone_finds_the_packer(moved):
    run(*DD, env={"LD_PRELOAD": moved / "lib/liblekha.so", "LEKHA_LOGFILE": "run.lekha"})
    assert Profile("run.lekha").moved("out") == (0, 7000)


def pkg_config(moved, *arguments):
    return run("pkg-config", *arguments, env={"PKG_CONFIG_PATH": moved / "lib/pkgconfig"}).stdout.split()


def build(moved, package, *sources, compiler="cc"):
    (folder,) = pkg_config(moved, "--variable=libdir", package)
    run(compiler, *sources, *pkg_config(moved, "--cflags", "--libs", package), f"-Wl,-rpath,{folder}", "-o", "program")
    assert str(moved) in run("ldd", "program").stdout and pkg_config(moved, "--modversion", package) == [VERSION]


def test_pkg_config_builds_the_example_that_reads_logs(moved):
    build(moved, "lekha-log", moved / "share/doc/lekha/docs/examples/bytes-written.c")
    run(moved / "bin/lekha-run", "-o", "run.lekha", *DD)
    assert ["7000", os.path.abspath("out")] in map(str.split, run("./program", "run.lekha").stdout.splitlines())


@pytest.mark.parametrize("language", ["c", "f90", "py"])
def test_each_language_annotates_through_the_installed_files(moved, language):
    Path(f"main.{language}").write_text({
        "c": '#include <lekha/lekha.h>\nint main(void) { lekha_region_begin("solve"); lekha_region_end("solve"); }',
        "f90": "use lekha\ncall lekha_region_begin('solve')\ncall lekha_region_end('solve')\nend",
        "py": "import lekha\nwith lekha.region('solve'): pass"}[language] + "\n")
    if language == "c":
        build(moved, "lekha", "main.c")
    elif language == "f90":
        build(moved, "lekha", *pkg_config(moved, "--variable=fortran_source", "lekha"), "main.f90", compiler="gfortran")
    run(*["/usr/bin/python3", "-B", "main.py"] if language == "py" else ["./program"],
        env={"LEKHA_LOGFILE": "run.lekha", "PYTHONPATH": pkg_config(moved, "--variable=pythondir", "lekha")[0]})
    log = Profile("run.lekha")
    assert "solve" in log.names.values() and [row["calls"] for row in log.tables["regions"]] == [1]


def in_module_shell(folder, script, **options):
    return run("env", "-i", "PATH=/usr/bin:/bin", f"LEKHA_SPOOL={os.environ['LEKHA_SPOOL']}", "bash", "-c",
               f". /usr/share/modules/init/bash; set -e; module use {folder}; module load lekha; {script}", **options)


@pytest.mark.parametrize("is_linked", [False, True])
def test_the_module_brings_commands_pages_and_libraries_and_takes_them_away(moved, is_linked):
    os.makedirs("site/lekha")
    os.symlink(moved / "share/modulefiles/lekha" / VERSION, f"site/lekha/{VERSION}")
    printed = in_module_shell(Path.cwd() / "site" if is_linked else moved / "share/modulefiles", f"""
        lekha-run -o run.lekha {" ".join(DD)}
        cc {ROOT}/docs/examples/bytes-written.c -llekha-log && ./a.out run.lekha >/dev/null
        /usr/bin/python3 -B -c 'import lekha' && pkg-config --exists lekha && man -w man >/dev/null
        man -w lekha-run
        . /usr/share/bash-completion/bash_completion && __load_completion lekha-run && complete -p lekha-run
        module unload lekha
        env | grep -c {moved}/[bil] || true""").stdout.splitlines()
    assert printed == [f"{moved}/share/man/man1/lekha-run.1", "complete -o default -F _lekha lekha-run", "0"]


def test_a_copied_module_file_says_what_it_needs(moved):
    os.makedirs("site/lekha")
    Path("site/lekha", VERSION).write_text((moved / "share/modulefiles/lekha" / VERSION).read_text())
    assert "set root in its copy" in in_module_shell(Path.cwd() / "site", "true", status=1).stderr

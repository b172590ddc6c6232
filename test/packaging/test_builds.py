"""Building from the source archive and from git, with other compilers and fewer libraries, as an ordinary user."""
import hashlib
import json
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from support.building import COMMANDS, VERSION, exports, make, make_with_build, tree
from support.mpi import MPICH, OPEN_MPI, calls
from support.profile import Profile
from support.tools import BUILD, ROOT, run

NAME = f"lekha-{VERSION}"
OPTIONAL = "openmpi mpich hdf5 libarchive libdeflate jansson elfutils otf otf2 adios sqlite".split()
NEED_LIBRARIES = {"lekha-to-h5", "lekha-to-otf", "lekha-to-otf2", "lekha-to-adios", "lekha-index", "lekha-query"}
QUICK = ["CFLAGS=-O0", "WERROR=1", "-j2"]
NOBODY = 65534

PROGRAM = """#include <mpi.h>
#include <stdio.h>
int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); fputs("12345", fopen("out", "a")); MPI_Finalize(); }
"""


@pytest.fixture
def user(monkeypatch):
    """Moves to an ordinary user's home, and gives the options that run a command as that user."""
    with tempfile.TemporaryDirectory() as home:
        monkeypatch.chdir(home)
        for name in "LEKHA_SPOOL", "OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base":
            monkeypatch.delenv(name)
        options = {"env": {"HOME": home, "TMPDIR": home, "PATH": f"{home}/prefix/bin:/usr/bin:/bin"}}
        if os.geteuid() == 0:
            os.chown(home, NOBODY, NOBODY)
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        yield options


def shell(script, user, **options):
    return run("sh", "-ec", script, **user, **options)


def unpack(user):
    make_with_build("dist", f"DIST={Path.cwd()}")
    shell(f"tar xf {NAME}.tar.gz", user)


def profile_ranks(mpi, user):
    Path("ranks.c").write_text(PROGRAM)
    shell(f"rm -f out; mpicc.{mpi.name} -g ranks.c -o ranks", user)
    run("env", "lekha-run", "--trace", "-o", "mpi.lekha", *mpi.command(2, "./ranks"), **user)
    log = Profile("mpi.lekha")
    assert log.moved("out") == (0, 10)
    return log


def record_and_convert(user):
    printed = shell("""lekha-run --trace -o run.lekha -- dd if=/dev/zero of=data bs=1000 count=7
        lekha-merge -o both.lekha run.lekha mpi.lekha
        lekha-convert both.lekha both.darshan
        lekha-report --html both.html both.lekha
        lekha-to-json --layout perfetto -o timeline.json run.lekha
        lekha-to-json -o tables.json both.lekha
        lekha-parser both.darshan""", user).stdout
    assert f"POSIX_BYTES_WRITTEN\t7000\t{os.path.abspath('data')}\t" in printed
    assert json.loads(Path("tables.json").read_text()) and json.loads(Path("timeline.json").read_text())


def test_from_a_git_url_clang_builds_everything_and_it_works_without_the_source(user):
    unpack(user)
    shell(f"""cd {NAME}; rm -r man .dist-files; git init -q; git add -A
        git -c user.name=test -c user.email=test commit -qm source
        cd ..; git clone -q file://$PWD/{NAME} 'a clone'""", user)
    make("install", f"PREFIX={Path.cwd()}/first", "CC=clang", "WITH=all", *QUICK, source="a clone", **user)
    assert shell("git -C 'a clone' status --short", user).stdout == ""
    shell(f"rm -rf {NAME} 'a clone'; mv first prefix", user)
    assert tree(Path("prefix/share/man")) == tree(BUILD / "share/man") != []

    for mpi in OPEN_MPI, MPICH:
        log = profile_ranks(mpi, user)
        assert calls(log)["MPI_Barrier"][0] == 2 and any("ranks.c" in name for name in log.names.values())
    record_and_convert(user)
    shell("""tar czf logs.tgz run.lekha; lekha-to-json --layout workflow -o flow.json logs.tgz
        lekha-to-h5 -o run.h5 mpi.lekha; h5ls run.h5
        lekha-to-otf -o run.otf mpi.lekha; otfprint run.otf
        lekha-to-otf2 -o run2.otf2 mpi.lekha; otf2-print run2.otf2
        lekha-to-adios -o run.bp mpi.lekha; $(command -v bpls.serial || echo bpls) run.bp""", user)


def used_libraries(printed):
    return {name for name in OPTIONAL if f"Without {name}:" not in printed}


def check_refusals(user):
    shell("mkdir logs; cp run.lekha logs; echo notes >logs/notes; lekha-to-csv logs; tar cf logs.tar logs", user)
    for packer in "cat", "gzip", "bzip2", "xz", "zstd":
        said = shell(f"{packer} <logs.tar >packed; lekha-parser packed", user, status=1).stderr
        assert "packed" in said and "built without libarchive; unpack it first" in said
    assert "needs Jansson" in shell("lekha-to-json --layout workflow -o no.json run.lekha", user, status=1).stderr
    assert not Path("no.json").exists()


def test_from_the_archive_it_builds_with_no_optional_library_and_follows_changed_switches(user):
    unpack(user)
    make("dist", source=NAME, **user)
    assert Path(NAME, f"build/{NAME}.tar.gz").read_bytes() == Path(f"{NAME}.tar.gz").read_bytes()

    def install(*switches):
        """As one does under sudo: the second make is told nothing."""
        said = make(*QUICK, "LOWDOWN=absent", *switches, source=NAME, **user).stdout
        assert "-O0" not in make("install", "--no-silent", f"PREFIX={Path.cwd()}/prefix", source=NAME, **user).stdout
        assert tree(Path("prefix/bin")) == tree(Path(NAME, "build/bin"))
        return used_libraries(said), set(COMMANDS) - set(os.listdir("prefix/bin"))

    for mpi, other in (OPEN_MPI, MPICH), (MPICH, OPEN_MPI):
        found = install("WITHOUT=all", f"WITH={mpi.name},hdf5")
        assert found == ({mpi.name, "hdf5"}, NEED_LIBRARIES - {"lekha-to-h5"})
        assert calls(profile_ranks(other, user)) == {}
        log = profile_ranks(mpi, user)
        assert calls(log)["MPI_Barrier"][0] == 2 and "without elfutils" in log.notices("symbols")[0]

    assert install("WITHOUT=all") == (set(), NEED_LIBRARIES)
    shutil.rmtree(NAME)
    pages = Path("prefix/share/man/man1")
    assert sorted(page.stem for page in pages.iterdir()) == sorted(set(COMMANDS) - NEED_LIBRARIES)
    assert (pages / "lekha-run.1").read_bytes() == (BUILD / "share/man/man1/lekha-run.1").read_bytes()
    assert "MPI_Init" not in exports("prefix/lib/liblekha.so") and calls(profile_ranks(MPICH, user)) == {}
    record_and_convert(user)
    check_refusals(user)


def plan(*settings, **options):
    """What make would do."""
    return make("--dry-run", f"BUILD={Path.cwd()}/build", *settings, **options)


def test_a_library_that_is_missing_is_named():
    assert "not hdf." in plan("WITHOUT=hdf", status=2).stderr
    assert "lekha needs zstd" in plan("ZSTD_LIBS=-labsent", "WITHOUT=all", status=2).stderr
    assert "WITH asks for otf2" in plan("OTF2_LIBS=-labsent", "WITHOUT=all", "WITH=otf2", status=2).stderr
    printed = plan("OTF2_LIBS=-labsent", "WITHOUT=MPI, hdf5").stdout
    assert "No headers of otf2 were found" in printed and "bin/lekha-to-otf2 " not in printed
    assert "Without mpich" in printed and "bin/lekha-to-otf\n" in printed


def test_a_checkout_without_lowdown_builds_without_man_pages_and_says_so():
    if (ROOT / "man").exists():
        pytest.skip("this is an unpacked archive, which has the pages")
    printed = plan("install", "LOWDOWN=absent", "WITHOUT=all").stdout
    assert "No lowdown was found" in printed and "bin/lekha-run " in printed and "share/man" not in printed


def test_a_log_tells_how_a_library_was_looked_for_and_what_failed():
    plan("WITHOUT=all", "WITH=hdf5", "HDF5_ROOT=/absent", status=2)
    log = Path("build/config/hdf5.log").read_text()
    assert "the prefix /absent" in log and "hdf5.h: No such file" in log
    assert "hdf5.h: No such file" in run("sh", "-c", log.splitlines()[1], status=1).stderr
    assert "absent-cc cannot build a program" in plan("CC=absent-cc", status=2).stderr


def test_flags_reach_the_compiler_as_they_were_given_and_install_keeps_them():
    flags = """CFLAGS=-O0 -DNOTE='"a #1"'""", """LDFLAGS=-Wl,-rpath,'$$ORIGIN'"""
    for printed in plan(*flags, "WITHOUT=all").stdout, plan("install", env={"CFLAGS": "-O3"}).stdout:
        assert """-O0 -DNOTE='"a #1"' -Wl,-rpath,'$ORIGIN' """ in printed and "Without hdf5" in printed
    printed = plan("install", "CFLAGS=-O1", "WITH=hdf5").stdout
    assert "-DNOTE" not in printed and "bin/lekha-to-h5" in printed and "Without otf" in printed


def test_a_setting_that_stays_the_same_rebuilds_nothing():
    def records():
        return {path: path.stat().st_mtime_ns for path in Path("build/config").iterdir() if not path.suffix}

    plan()
    before = records()
    plan()
    plan("install")
    assert records() == before
    plan("WITHOUT=otf")
    assert {path.name for path, time in records().items() if before[path] != time} == {"otf", "util-archive"}


@pytest.mark.parametrize("way", ["PKG_CONFIG_PATH", "HDF5_ROOT", "PATH"])
def test_libraries_that_modules_bring_come_before_those_of_the_system(way):
    site = Path.cwd() / "site"
    for folder in "bin", "include", "lib":
        (site / folder).mkdir(parents=True)
    (site / "include/hdf5.h").write_text("void H5Dwrite_chunk(void);\n")
    (site / "include/mpi.h").write_text("#define MPICH_NAME 3\n")
    run("cc", "-shared", "-xc", "-", "-o", site / "lib/libhdf5.so", input="void H5Dwrite_chunk(void) {}")
    (site / "hdf5.pc").write_text(
        f"Name:\nDescription:\nVersion: 2\nCflags: -I{site}/include\nLibs: -L{site}/lib -lhdf5")
    for name in ["mpicc", "h5cc"] if way == "PATH" else ["mpicc"]:
        (site / "bin" / name).write_text(f"#!/bin/sh\necho cc -I{site}/include -lmpi\n")
        (site / "bin" / name).chmod(0o755)
    modules = {way: site, "PATH": f"{site}/bin:/usr/bin:/bin"}
    lines = plan("WITHOUT=all", "WITH=mpi hdf5", env=modules).stdout.splitlines()

    def recipe(ending):
        return next(line for line in lines if f"-o {Path.cwd()}/build/{ending}" in line)

    assert f"-isystem {site}/include" in recipe("obj/runtime/modules/mpi/mpich/")
    assert f"-isystem {site}/include" not in recipe("obj/runtime/modules/mpi/openmpi/")
    assert f"-isystem {site}/include" in recipe("obj/util/lib/export/hdf5/")
    assert f"-Wl,-rpath,{site}/lib" in recipe("bin/lekha-to-h5")


@pytest.mark.parametrize("is_chosen", [False, True])
def test_the_spack_recipe_names_the_archive_and_asks_make_for_its_variants(monkeypatch, is_chosen):
    """Spack is not at hand, so its directives are only recorded."""
    make_with_build("dist", f"DIST={Path.cwd()}")
    spack, spec = MagicMock(), MagicMock(satisfies=lambda variant: is_chosen)
    spec["mpi"].mpicc, spec["adios2"].prefix = "mpicc.mpich", Path.cwd()
    for folder in "include", "lib":
        os.mkdir(folder)
    Path("include/adios2_c.h").write_text("void adios2_init_serial(void);\n")
    run("cc", "-shared", "-xc", "-", "-o", "lib/libadios2_c.so", input="void adios2_init_serial(void) {}")
    monkeypatch.setitem(sys.modules, "spack.package", spack)
    monkeypatch.setitem(sys.modules, "spack_repo.builtin.build_systems.makefile",
                        SimpleNamespace(MakefilePackage=object))
    package = runpy.run_path("spack_repo/lekha/packages/lekha/package.py")["Lekha"]()
    package.spec, package.prefix = spec, "/opt/spack/lekha"

    archive = Path(package.url.removeprefix("file://")).read_bytes()
    spack.version.assert_called_once_with(VERSION, sha256=hashlib.sha256(archive).hexdigest())
    variants = {call.args[0] for call in spack.variant.call_args_list}
    assert {call.kwargs["when"][1:] for call in spack.depends_on.call_args_list if "when" in call.kwargs} == variants
    printed = plan(*package.install_targets).stdout
    built = {{"openmpi": "mpi", "mpich": "mpi", "adios": "adios2"}.get(name, name) for name in used_libraries(printed)}
    assert built == (variants if is_chosen else set()) and "'/opt/spack/lekha'" in printed

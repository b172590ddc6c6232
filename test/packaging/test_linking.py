"""-llekha gives a program the annotations and has it profiled, and takes no symbol away from another library."""
import re
import shutil
from pathlib import Path

import pytest

from support.building import exports
from support.mpi import calls, each_mpi
from support.profile import Profile, profile
from support.tools import BUILD, RUNTIME, run

LINK = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib,--as-needed", "-llekha"]
RECORD = {"LEKHA_LOGFILE": "run.lekha"}
LINKERS = ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld"]

HDF5_PROGRAM = """#include <hdf5.h>
int main(void) { return H5Fclose(H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) < 0; }"""
MPI_PROGRAM = """#include <mpi.h>
int main(void) { return MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize(); }"""


def build(source, *flags, compiler="cc"):
    Path("main.c").write_text(source + "\n")
    run(compiler, "main.c", *flags, "-o", "program")
    return "./program"


def own_functions(program):
    return set(re.findall(r"(?m) [Tt] (\w+)$", run("nm", program).stdout))


def needed(file):
    return re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", file).stdout)


@pytest.mark.parametrize("linker, edit", [
    *((linker, "true") for linker in LINKERS), ("-fuse-ld=bfd", "strip"), ("-fuse-ld=lld", "strip"),
    ("-fuse-ld=bfd", "eu-strip"), ("-fuse-ld=bfd", "patchelf --set-rpath /opt/lib")])
def test_a_linker_is_offered_the_annotations_and_no_wrapper(linker, edit):
    """Also after the tools of package managers have edited the library."""
    shutil.copy(RUNTIME, "liblekha.so")
    run(*edit.split(), "liblekha.so")
    assert exports("liblekha.so") == exports(RUNTIME)

    def is_used_for(names):
        references = "".join(f".quad {name}\n" for name in names)
        run("cc", linker, "-shared", "-nostdlib", "-xassembler", "-", "-Wl,--as-needed,-z,noexecstack", "-L.",
            "-llekha", "-o", "user.so", input=".data\n" + references)
        return needed("user.so") != []

    names = {name.partition("@")[0] for name in exports(RUNTIME)}
    wrappers = {name for name in names if not name.startswith("lekha_")} - {"__libc_start_main"}
    assert {"write", "MPI_Init", "H5Fcreate", "io_uring_submit"} <= wrappers
    assert not is_used_for(wrappers) and is_used_for(["lekha_frame"])


def test_the_runtime_still_finds_itself_after_patchelf():
    shutil.copy(RUNTIME, "liblekha.so")
    Path("lekha").symlink_to(BUILD / "lib/lekha")
    run("patchelf", "--set-rpath", "/opt/lib", "liblekha.so")
    run("sh", "-c", "printf 123 >out", env={**RECORD, "LD_PRELOAD": Path.cwd() / "liblekha.so"})
    assert Profile("run.lekha").moved("out") == (0, 3)


def test_a_static_hdf5_stays_in_the_program():
    program = build(HDF5_PROGRAM, *LINK, compiler="h5cc")
    assert "H5Fcreate" in own_functions(program)
    run(program)
    run(program, env=RECORD)
    assert Profile("run.lekha").total("out.h5", "bytes_written") >= Path("out.h5").stat().st_size > 0


def test_a_static_mpi_stays_in_the_program():
    """Not every Debian has a static MPI, so this is a small one, with the weak names that real ones have."""
    names = "Init", "Barrier", "Finalize"
    run("cc", "-c", "-xc", "-", "-o", "mpi.o", input="#include <stdio.h>\n" + "".join(
        f'int PMPI_{name}(void) {{ return puts("{name}") < 0; }}\n#pragma weak MPI_{name} = PMPI_{name}\n'
        for name in names))
    run("ar", "rc", "libmpi.a", "mpi.o")
    program = build(MPI_PROGRAM, *run("pkg-config", "--cflags", "mpich").stdout.split(), *LINK, "libmpi.a")
    for settings in {}, RECORD:
        assert tuple(run(program, env=settings).stdout.split()) == names


@pytest.mark.parametrize("library, function, source", [
    ("uring", "io_uring_queue_init", """#include <liburing.h>
     int main(void) { struct io_uring ring; return io_uring_queue_init(0, &ring, 0) == -1 && errno == ENOSYS; }"""),
    ("aio", "io_setup", """#include <libaio.h>
     int main(void) { io_context_t context = 0; return io_setup(1, &context) || io_destroy(context); }""")])
def test_a_static_library_for_asynchronous_io_stays_in_the_program(library, function, source):
    program = build(source, *LINK, f"-l:lib{library}.a")
    assert function in own_functions(program)
    run(program, env=RECORD)


@pytest.mark.parametrize("linker", LINKERS)
def test_a_program_that_calls_only_a_shared_hdf5_is_profiled(linker):
    run(build(HDF5_PROGRAM, linker, *LINK, *run("pkg-config", "--cflags", "--libs", "hdf5-serial").stdout.split()),
        env=RECORD)
    assert Profile("run.lekha").row("h5f", "out.h5")["opens"] == 1


@each_mpi
def test_a_program_that_calls_only_mpi_is_profiled(mpi):
    mpi.run(2, build(MPI_PROGRAM, *LINK, compiler=f"mpicc.{mpi.name}"), env=RECORD)
    assert calls(Profile("run.lekha"))["MPI_Barrier"][0] == 2


def test_a_linked_program_gets_its_constructors_arguments_and_exit_status():
    program = build("""#include <stdio.h>
        static int status;
        __attribute__((constructor)) static void start(void) { status = 7; }
        int main(int count, char **words) { fputs(words[count - 1], fopen("out", "w")); return status; }""", *LINK)
    assert "liblekha.so.0" in needed(program)
    run(program, "abc", status=7)
    assert profile(program, "abcde", status=7).moved("out") == (0, 5)


def test_a_program_that_took_its_wrappers_from_release_0_1_still_works():
    """That release offered linkers every wrapper, so such a program names them without a version."""
    offered = "lekha_region_begin", "lekha_region_end", "creat", "write", "stat", "H5Fcreate"
    run("cc", "-shared", "-fno-builtin", "-xc", "-", "-Wl,-soname,liblekha.so.0", "-o", "liblekha.so",
        input="".join(f"void {name}(void) {{}}\n" for name in offered))
    program = build(f"""#include <fcntl.h>
        #include <sys/stat.h>
        #include <unistd.h>
        void lekha_region_begin(const char *), lekha_region_end(const char *);
        #define main use_hdf5
        {HDF5_PROGRAM}
        #undef main
        int main(void) {{
            struct stat status;
            lekha_region_begin("all");
            int failed = write(creat("out", 0600), "1234", 4) != 4 || stat("out", &status) || use_hdf5();
            lekha_region_end("all");
            return failed;
        }}""", "-L.", f"-Wl,-rpath,{BUILD}/lib", "-llekha",
                    *run("pkg-config", "--cflags", "--libs", "hdf5-serial").stdout.split())
    run(program, env=RECORD)
    log = Profile("run.lekha")
    assert log.moved("out") == (0, 4) and log.row("h5f", "out.h5")["opens"] == 1 and "all" in log.names.values()

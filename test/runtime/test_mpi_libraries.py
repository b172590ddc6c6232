"""Each call reaches the MPI library that it would without us, and is counted or earns a notice."""
import pytest

from support import newer, tools
from support.mpi import MPICH, OPEN_MPI, calls, each_mpi, place, sites
from support.newer import MPICH_5, needs_newer
from support.profile import profile

PROGRAMS = "test/runtime/programs/mpi/"
BARRIER, BY_HANDLE = PROGRAMS + "barrier.c", PROGRAMS + "by_handle.c"
SHARED = "-shared", "-fPIC"
SONAMES = {"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}

# For processes that initialise MPI without a launcher, on loopback and shared memory only.
ALONE = {"HWLOC_COMPONENTS": "-opencl,-gl,-pci,-linuxio", "UCX_TLS": "self,sm", "OMPI_MCA_ess_singleton_isolated": 1,
         "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}


def other_than(mpi):
    return MPICH if mpi is OPEN_MPI else OPEN_MPI


def barriers(log):
    return calls(log).get("MPI_Barrier", [0])[0]


def mpi_notices(log):
    return [text for text in log.notices("unseen") if "MPI" in text]


def plugin(mpi):
    return mpi.program(PROGRAMS + "plugin.c", *SHARED)


def host(*steps):
    return profile(tools.program(PROGRAMS + "host.c"), *steps, env=ALONE)


def use(index):
    return [f"{function}:{index}" for function in ("start", "meet", "stop")]


@each_mpi
def test_a_second_mpi_behind_the_programs_own_is_ignored(mpi):
    libraries = [f"-l:{SONAMES[each.name]}" for each in (mpi, other_than(mpi))]
    log = mpi.profile(2, mpi.program(BARRIER, "-Wl,--no-as-needed", *libraries))
    assert barriers(log) == 2 and not log.tables["notices"]


@each_mpi
@pytest.mark.parametrize("mode", ["now", "lazy"])
def test_a_plugin_reaches_its_own_mpi_behind_one_that_is_only_loaded(mpi, mode):
    log = host(mode, plugin(other_than(mpi)), plugin(mpi), *use(1))
    assert barriers(log) == 2 and not mpi_notices(log)


def test_a_plugin_keeps_its_mpi_when_another_becomes_global_later():
    log = host(plugin(MPICH), "global", plugin(OPEN_MPI), *use(0))
    assert barriers(log) == 2 and not mpi_notices(log)


@pytest.mark.parametrize("steps", [["start:0", "start:1", "meet:0", "meet:1", "stop:0", "stop:1"],
                                   [*use(0), "close:0", *use(1)]], ids=["at once", "in turn"])
def test_of_two_mpis_in_use_the_first_is_counted_and_the_second_has_a_notice(steps):
    log = host(plugin(MPICH), plugin(OPEN_MPI), *steps)
    assert barriers(log) == 2 and ["second MPI library" in text for text in mpi_notices(log)] == [True]


def test_an_mpi_that_is_loaded_later_gets_the_calls_of_a_site_that_the_first_has_used():
    log = host(plugin(MPICH), "start:0", "meet:0", plugin(OPEN_MPI), *use(1), "stop:0")
    assert barriers(log) == 2


@pytest.mark.parametrize("stub_index", [0, 1])
def test_a_stub_of_mpi_gets_its_own_calls_and_no_others(stub_index):
    plugins = [plugin(MPICH)]
    plugins.insert(stub_index, tools.program(PROGRAMS + "stub.c", *SHARED, "-O0", "-fsemantic-interposition"))
    log = host(*plugins, "start:0", "start:1", "meet:0", "meet:1", "stop:0", "stop:1")
    assert barriers(log) == 2 and not mpi_notices(log) and "lekha" not in log.done.stderr


@needs_newer
def test_the_standard_abi_is_passed_through_with_a_notice():
    log = MPICH_5.profile(2, tools.program(PROGRAMS + "ring.c", "-DMPI_ABI", *newer.flags("mpi_abi")), trace=True)
    assert not calls(log) and ["no adapter" in text for text in mpi_notices(log)] == [True, True]


@needs_newer
def test_mpich_5_is_counted_beside_an_mpich_of_the_same_abi():
    log = MPICH_5.profile(1, tools.program(PROGRAMS + "host.c"), plugin(MPICH), plugin(MPICH_5), *use(1))
    assert barriers(log) == 2 and not mpi_notices(log)


def test_calls_through_the_librarys_handle_are_counted_at_their_site():
    log = MPICH.profile(2, tools.program(BY_HANDLE), SONAMES["mpich"], "run")
    assert sites(log, "MPI_Barrier") == {f"main ({place(BY_HANDLE, 'the barrier')})": 20}
    assert log.job["ranking"] == 2 and not log.tables["notices"]


def test_a_library_that_is_only_loaded_gets_no_notice():
    assert not profile(tools.program(BY_HANDLE), SONAMES["mpich"], "load").tables["notices"]


def test_a_handle_among_several_mpis_gets_a_notice_even_if_the_program_is_killed():
    log = profile(tools.program(BY_HANDLE), SONAMES["mpich"], "kill", SONAMES["openmpi"], env=ALONE, status=-9)
    assert not calls(log) and ["dlsym" in text for text in mpi_notices(log)] == [True]


@pytest.mark.parametrize("steps, count", [([], 0), (use(0), 1), ([*use(0), "close:0"], 1)],
                         ids=["loaded", "used", "unloaded"])
def test_a_plugin_that_is_bound_past_us_gets_a_notice_if_it_uses_mpi(steps, count, monkeypatch):
    """A newer UCX would otherwise replace dlclose, and lekha would then not see the plugin go."""
    monkeypatch.setenv("UCX_MEM_EVENTS", "no")
    assert len(mpi_notices(host("deep", plugin(MPICH), *steps))) == count


@pytest.mark.parametrize("how, status, count", [("idle", 0, 0), ("run", 0, 1), ("kill", -9, 1)])
def test_a_stripped_static_mpi_gets_a_notice_if_it_is_initialised(how, status, count):
    flags = tools.run("pkg-config", "--static", "--cflags", "--libs", "mpich").stdout.split()
    program = tools.program(BARRIER, "-s", *("-l:libmpich.a" if flag == "-lmpich" else flag for flag in flags), "-lm")
    assert "libmpich" not in tools.run("ldd", program).stdout
    log = profile(program, how, env=ALONE, status=status)
    assert ["linked statically" in text for text in mpi_notices(log)] == [True] * count


@newer.each_mpich
def test_the_stale_status_of_isendrecv_is_neither_believed_nor_changed(mpi):
    program = mpi.program(PROGRAMS + "isendrecv.c")
    log = mpi.profile(2, program, trace=True)
    assert log.done.stdout == mpi.run(2, program).stdout
    received = [(row["peer"], row["tag"], row["bytes"]) for row in log.tables["mpi_transfers"]
                if row["rank"] == 0 and row["operation"] == 1]
    assert received == [(0, 9, 3)] * 8 + [(None, None, 20), (1, 9, 30)]
    assert any("MPI_Isendrecv" in text for text in log.notices("estimated"))

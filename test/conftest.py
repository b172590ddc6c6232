"""Fixtures for every test, and the closing line."""
import os
import signal

import pytest

from support import tools


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in an empty folder, with a spool folder of its own and none of the user's settings."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("LEKHA_", "DARSHAN_", "DXT_", "SLURM_", "PBS_", "PMI")) or name in ("RANK", "WORLD_SIZE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("LEKHA_SPOOL", str(tmp_path_factory.mktemp("spool")))
    # A sanitizer's report must not look like an ordinary failure.
    # The leak checker crashes when it misjudges the thread-local storage of a library loaded by dlopen, such as libdw.
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99:intercept_tls_get_addr=0")
    monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=99")
    monkeypatch.setenv("TSAN_OPTIONS", "exitcode=99")


@pytest.fixture(scope="session", autouse=True)
def own_folder_for_open_mpi(tmp_path_factory):
    """An mpirun that ends removes the folder in which one of another worker is just starting (open-mpi/ompi#8510)."""
    folder = str(tmp_path_factory.mktemp("mpi"))
    os.environ.update(OMPI_MCA_orte_tmpdir_base=folder, PRTE_MCA_prte_tmpdir_base=folder)


def pytest_configure():
    """A run in the background or under nohup ignores these, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def pytest_make_parametrize_id(val, argname):
    """Bytes make long ids, and compressed ones hold the time, on which two workers may disagree."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(items):
    for item in items:
        if not tools.CORPUS and item.get_closest_marker("corpus"):
            item.add_marker(pytest.mark.skip(reason="needs the corpus: give CORPUS=DIR"), append=False)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (len(reporter.stats.get(kind, []))
                                           for kind in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))

"""A log or an export that is derived from a private input is private too, unless it is anonymised."""
import os
import shutil
import stat
from pathlib import Path

import pytest

from support import darshan, exports, logs
from support.tools import run

PUBLIC, PRIVATE = 0o644, 0o600


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def log(path, mode, number=1):
    Path(path).parent.mkdir(exist_ok=True)
    logs.write(path, [logs.job(run=number)], posix=[dict(id="/data/f", writes=1)]).chmod(mode)
    return path


def mode_of(command, *words, output="out.lekha", **options):
    run(command, *words, *(["-o"] if command == "lekha-merge" else []), output, **options)
    return stat.S_IMODE(os.stat(output).st_mode)


@pytest.mark.parametrize("output", ["out.lekha", "out.darshan"])
@pytest.mark.parametrize("command", ["lekha-convert", "lekha-merge"])
@pytest.mark.parametrize("given, wanted", [(0o600, PRIVATE), (0o400, PRIVATE), (0o640, PRIVATE), (0o444, PUBLIC)])
def test_an_output_is_readable_by_others_only_if_its_input_is(command, output, given, wanted):
    log(output, 0o666)
    assert mode_of(command, "--rank", 0, log("in", given), output=output) == wanted


@pytest.mark.parametrize("modes, wanted", [((PUBLIC, PUBLIC), PUBLIC), ((PRIVATE, PUBLIC), PRIVATE),
                                           ((PUBLIC, PRIVATE), PRIVATE)])
def test_one_private_input_among_several_decides(modes, wanted):
    inputs = [log(f"logs/{number}", mode, number) for number, mode in enumerate(modes, 1)]
    assert mode_of("lekha-merge", *inputs) == mode_of("lekha-convert", "logs") == wanted


def test_a_private_folder_protects_its_logs():
    log("logs/a", PUBLIC)
    os.chmod("logs", 0o700)
    assert mode_of("lekha-convert", "logs") == PRIVATE


@pytest.mark.parametrize("mode", [PUBLIC, PRIVATE])
def test_each_kind_of_input_passes_its_privacy_on(mode):
    exports.write_profile("tau/profile.0.0.0")
    Path("logs").mkdir()
    darshan.build({"POSIX": (4, darshan.record()[0])}, "logs/a.darshan")
    archives = [shutil.make_archive(name, "gztar", name) for name in ("tau", "logs")]
    for path in "tau/profile.0.0.0", "logs/a.darshan", *archives:
        os.chmod(path, mode)
    for path in "tau", "logs/a.darshan", *archives:
        assert mode_of("lekha-convert", path) == mode, path
    with open("logs/a.darshan") as file:
        assert mode_of("lekha-convert", "-", stdin=file) == mode


def test_what_comes_through_a_pipe_counts_as_private():
    assert mode_of("lekha-convert", "-", input=Path(log("in", PUBLIC)).read_bytes(), text=False) == PRIVATE


@pytest.mark.parametrize("option, wanted", [("--obfuscate", PUBLIC), ("--obfuscate_names", PRIVATE)])
def test_only_a_wholly_anonymised_log_is_public(option, wanted):
    assert mode_of("lekha-convert", option, log("in", PRIVATE)) == wanted


def test_the_umask_still_applies():
    os.umask(0o077)
    assert mode_of("lekha-convert", log("in", PUBLIC)) == PRIVATE


@pytest.mark.parametrize("mode", [PUBLIC, PRIVATE])
@pytest.mark.parametrize("words, count", [
    ("lekha-to-json -o", 1), ("lekha-to-json --layout workflow -o", 1), ("lekha-to-json --layout perfetto -o", 1),
    ("lekha-to-csv -o", 1), ("lekha-to-h5 -o", 2), ("lekha-to-otf -o", 5), ("lekha-to-otf2 -o", 3),
    ("lekha-to-adios -o", 1), ("lekha-to-adios --layout metrics --text", 1), ("lekha-report --html", 1)])
def test_every_file_of_an_export_is_as_private_as_its_log(words, count, mode):
    logs.write("in", mpi_ranks=[dict(app_time=1.0)], frames=[dict(frame=0, start=0.0, end=3.0)],
               trace=[dict(id="/data/f", layer=0, operation=logs.WRITE, start=1.0, end=2.0)]).chmod(mode)
    Path("out").mkdir()
    run(*words.split(), "out/x", "in")
    assert [path.stat().st_mode & 0o666 for path in Path("out").iterdir()] == [mode] * count

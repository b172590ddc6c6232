"""No cut or altered input crashes or stalls a command; behind a checksum, none gives other values unnoticed."""
import os
import random
import subprocess
from pathlib import Path

import pytest

from fuzz import seeds
from fuzz.commands import MODES, bounded, fault
from support import exports, native, tools
from support.tools import ROOT, run

ROUNDS = int(os.environ.get("ALTER_ROUNDS", 8))
FIRST_SEED = int(os.environ.get("ALTER_SEED", 0))
DARSHAN_HEADER = 1328


def native_log(*options):
    run("lekha-convert", *options, seeds.every_table("plain"), "in")


def archive(*command):
    os.mkdir("logs")
    seeds.every_table("logs/a.lekha")
    seeds.usual_darshan_log("logs/b.darshan")
    exports.write_profile("logs/tau/profile.0.0.0", seeds.TIMERS, seeds.EVENTS)
    run(*command)


def zip_archive():
    archive("true")
    Path("in").write_bytes(seeds.zipped({str(path): path.read_bytes() for path in sorted(Path("logs").glob("*.*"))}))


# How each is made as the file `in`, and the byte from which a checksum guards it.
KINDS = {
    "native-none": (lambda: seeds.every_table("in"), 0),
    "native-zstd": (native_log, 0),
    "native-zlib": (lambda: native_log("--zlib"), 0),
    "native-bzip2": (lambda: native_log("--bzip2"), 0),
    "darshan3-zlib": (lambda: seeds.usual_darshan_log("in"), DARSHAN_HEADER),
    "darshan3-bzip2": (lambda: seeds.usual_darshan_log("in", codec=1), DARSHAN_HEADER),
    "darshan3-none": (lambda: seeds.usual_darshan_log("in", codec=2), None),
    "darshan2": (lambda: seeds.old_darshan_log("in"), 0),
    "spool": (lambda: Path("in").write_bytes((ROOT / "test/data/traced-1.spool").read_bytes()), None),
    "tau": (lambda: exports.write_profile("in", seeds.TIMERS, seeds.EVENTS, seeds.METADATA), None),
    "tau-merged": (lambda: Path("in").write_text(seeds.MERGED_XML), None),
    "tar": (lambda: archive("tar", "--sort=name", "-cf", "in", "logs"), None),
    "tar-gzip": (lambda: archive("tar", "--sort=name", "-czf", "in", "logs"), 0),
    "tar-xz": (lambda: archive("tar", "--sort=name", "-cJf", "in", "logs"), 0),
    "zip": (zip_archive, None),
}


def alter(data, chance, first):
    """Cuts the bytes, or flips, blanks, drops or repeats some from `first` on."""
    at = next(at for at in iter(lambda: chance.randrange(first, len(data)), None) if data[at] or chance.random() < 0.02)
    size = chance.choice([1, 8, 512])
    flipped = bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1:]
    return data[:at] + chance.choice([b"", flipped, flipped, flipped, data[at + size:], data[at:at + size] + data[at:],
                                      (bytes(size) + data[at + size:])[:len(data) - at]])


def values():
    """All that `in` holds, or None if it is reported as bad. The id of a Darshan run is a hash of the stored bytes."""
    done = bounded("lekha-convert", "in", "values", status=None, seconds=10)
    assert done.returncode == 0 or (done.returncode in (1, 3) and done.stderr), done.stderr
    tables = native.read("values") if done.returncode == 0 else None
    return tables and repr({**tables, "jobs": [dict(job, run=None) for job in tables["jobs"]], "modules": None})


def faults(log):
    return "\n".join(filter(None, (fault(mode, log, stdout=subprocess.DEVNULL, seconds=10) for mode in MODES)))


def sweep(name, guarded_from):
    whole, clean = Path("in").read_bytes(), values()
    assert clean
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        chance = random.Random(f"{name} {seed}")
        is_guarded = guarded_from is not None and (not guarded_from or seed % 4)
        Path("in").write_bytes(alter(whole, chance, guarded_from if is_guarded else 0))
        assert not fault(chance.choice(MODES), "in", stdout=subprocess.DEVNULL, seconds=10), seed
        is_sound = not is_guarded or values() in (None, clean)
        assert is_sound, seed


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_survived_and_never_passes_a_checksum(kind):
    make, guarded_from = KINDS[kind]
    make()
    sweep(kind, guarded_from)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS // 4))
def test_any_values_behind_right_checksums_are_survived(seed):
    assert not faults(seeds.wild_log("in", seed))


@pytest.mark.parametrize("path", sorted((ROOT / "test/fuzz/findings").iterdir()), ids=lambda path: path.name)
def test_what_the_fuzzer_found_stays_mended(path):
    assert not faults(path)


@pytest.mark.corpus
@pytest.mark.parametrize("folder", ["darshan/release", "darshan2"])
def test_so_it_is_in_logs_that_darshan_wrote(folder):
    logs = [path for path in sorted((tools.CORPUS / folder).rglob("*.darshan*")) if path.stat().st_size < 20_000]
    for path in random.Random(FIRST_SEED).sample(logs, min(ROUNDS // 20 or 1, len(logs))):
        data = path.read_bytes()
        Path("in").write_bytes(data)
        sweep(path.name, {b"3.41": DARSHAN_HEADER}.get(data[:4], 360) if data.startswith(b"3.") else 0)

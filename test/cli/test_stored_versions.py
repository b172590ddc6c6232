"""A log and a spool of each format version open whole. Each records `dd if=in of=out` on 100,000 bytes."""
import random
from pathlib import Path

import pytest
import zstandard

from support.profile import Profile, pick
from support.tools import ROOT, run

DATA = ROOT / "test/data"
OUT = "/tmp/demo-data/out"


def stored(name):
    """A spool of version 2 is mostly zeros, so it is kept compressed."""
    content = (DATA / name).read_bytes()
    return zstandard.decompress(content) if name.endswith(".zst") else content


@pytest.mark.parametrize("name, block", [
    ("native-1.0.lekha", 30000), ("traced-1.spool", 30000), ("counted-1.spool", 100),
    ("native-1.0-of-0.2.lekha", 30000), ("traced-2.spool.zst", 30000), ("counted-2.spool.zst", 100)])
def test_it_has_what_dd_did(name, block):
    Path("stored").write_bytes(stored(name))
    run("lekha-convert", "stored", "copy.lekha")
    log = Profile("copy.lekha")
    writes = [("w", offset, min(block, 100000 - offset)) for offset in range(0, 100000, block)]
    assert pick(log.row("posix", OUT), "writes", "bytes_written", "max_byte_written") == (len(writes), 100000, 99999)
    assert log.transfers(OUT) == (writes if block == 30000 else [])
    assert sum(row["bytes_read"] for row in log.tables["heatmap"]) == 100000
    assert pick(log.processes[0], "host", "executable", "ending_code") == ("node1", "/usr/bin/dd", 0)


def test_a_cut_spool_says_so():
    whole = (DATA / "traced-1.spool").read_bytes()
    for size in (100, 9000, len(whole) - 4096):
        Path("cut").write_bytes(whole[:size])
        done = run("lekha-parser", "cut", status=None)
        assert done.returncode in (1, 3) and "cut: " in done.stderr


@pytest.mark.parametrize("name", ["traced-1.spool", "traced-2.spool.zst"])
def test_an_altered_spool_never_crashes_its_reader(name):
    generator, whole = random.Random(7), stored(name)
    used = [at for at, byte in enumerate(whole) if byte and at >= 8]
    for _ in range(150):
        altered = bytearray(whole)
        for at in generator.sample(used, 3):
            altered[at] = generator.choice([0, 0xFF, generator.randrange(256)])
        Path("altered").write_bytes(altered)
        assert run("lekha-convert", "altered", "copy.lekha", status=None).returncode in (0, 1, 3)

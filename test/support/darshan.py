"""Builds Darshan logs of every version, and takes version 3.41 apart, sharing no code with the product."""
import bz2
import gzip
import struct
import uuid
import zlib
from collections import namedtuple
from pathlib import Path

from support import native
from support.darshan_fields import LAYOUTS, OLD_FIELDS, is_real
from support.logs import column  # noqa: F401 (for the tests that import it from here)
from support.tools import run

ZLIB, BZIP2, PLAIN = range(3)
PACK = [zlib.compress, bz2.compress, bytes]
MAGIC, START, FILE, OTHER_FILE = 6567223, 1_600_000_000, 0xF00DF00DF00DF00D, 77
NAMES = {FILE: "/scratch/a.dat", OTHER_FILE: "/home/b.txt"}
SLOTS = ("NULL POSIX MPI-IO H5F H5D PNETCDF_FILE PNETCDF_VAR BG/Q LUSTRE STDIO DXT_POSIX DXT_MPIIO MDHIM APXC APMPI "
         "HEATMAP DFS DAOS").split()
POOL, CONTAINER = "00112233-4455-6677-8899-aabbccddeeff", "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
TEXTS = dict(pool_uuid=(POOL, uuid.UUID(POOL).bytes), cont_uuid=(CONTAINER, uuid.UUID(CONTAINER).bytes),
             mpi_processor_name=("node9", b"node9".ljust(128, b"\0")))


def words(order, *values):
    return b"".join(struct.pack(order + ("d" if isinstance(value, float) else "q" if value < 0 else "Q"), value)
                    for value in values)


def absent_row(table):
    return {name: None for name, _ in native.TABLES[table].columns.values()}


def record(module="POSIX", version=4, order="<", rank=0, base=100, file=FILE):
    """A record in which no two fields are equal, and the row that it stands for."""
    layout = LAYOUTS[module, version]
    row = absent_row(layout.table) | dict.fromkeys(layout.zeros, 0)
    row |= dict(job=0, process=None if rank < 0 else rank, rank=rank, id=file)
    data = words(order, file, rank)
    for number, name in enumerate(layout.fields, base):
        value = 0 if not name else number + 0.25 if is_real(name) else number
        value, stored = TEXTS.get(name) or (value, words(order, value))
        data += stored
        if name:
            row[name] = value if row[name] is None else row[name] + value
    assert len(data) == layout.size
    return data, row


def lead(module, order="<", sync=1):
    if module == "APXC":
        return words(order, OTHER_FILE, 0, 0x4155544F50455246, 3, 2, 1, 4, 2, 99)
    return words(order, OTHER_FILE, 0, 0x41504D5049) + struct.pack(order + "II", sync, 0) + words(order, 0.5, 0.25)


def trace(writes, reads, order="<", rank=0, host="node1", file=FILE):
    """Each segment is (offset, length, start, end), and a thread in the versions that have one."""
    return (words(order, file, rank, 0) + host.encode().ljust(64, b"\0") + words(order, len(writes), len(reads)) +
            b"".join(words(order, *segment) for segment in (*writes, *reads)))


def heatmap(written, read, order="<", rank=0, width=0.1):
    return words(order, OTHER_FILE, rank, width, len(written), 0xDEAD, 0xBEEF, *written, *read)


def lustre(components, osts, order="<"):
    """Each component is (size, count, pattern, flags, start, end, mirror, pool)."""
    return (words(order, FILE, 0, len(components), len(osts)) +
            b"".join(words(order, *part[:7]) + part[7].encode().ljust(16, b"\0") for part in components) +
            words(order, *osts))


def build(modules, path="in.darshan", version="3.41", order="<", codec=ZLIB, names=NAMES, partial=(), nprocs=4,
          end=START + 10, metadata="lib_ver=3.4.7\nh=a=b\n", text="/bin/app -x\nlustre\t/scratch\next4\t/"):
    """`modules` is {name or slot: (version, bytes or a list of the contents of streams)}."""
    is_new = version == "3.41"
    slots = [name for name in SLOTS if is_new or name not in ("PNETCDF_VAR", "H5D" if version < "3.20" else "")]
    count, size = (64, 1328) if is_new else (16, 360)
    job = words(order, 1000, *((START, 250_000_000, end, 750_000_000) if is_new else (START, end)), nprocs, 42)
    job += metadata.encode().ljust(1024, b"\0") + text.encode()
    body = PACK[codec](job.ljust(4096, b"\0") if codec == PLAIN else job)
    entries = b"".join(words(order, number) + (struct.pack(order + "I", len(name)) + name.encode()
                                               if version == "3.00" else name.encode() + b"\0")
                       for number, name in names.items())
    places, versions = [0] * (2 * count + 2), [0] * count
    for module, (number, streams) in {-1: (0, entries), **modules}.items():
        slot = module if isinstance(module, int) else slots.index(module)
        stored = b"".join(map(PACK[codec], streams if isinstance(streams, list) else [streams]))
        places[2 * slot + 2:2 * slot + 4] = size + len(body), len(stored)
        body += stored
        if slot >= 0:
            versions[slot] = number
    flags = sum(1 << slots.index(module) for module in partial)
    Path(path).write_bytes(struct.pack(f"{order}8sqB{'7xQ' if is_new else '3xI'}{len(places)}Q{count}I",
                                       version.encode(), MAGIC, codec, flags, *places, *versions) + body)
    return Path(path)


def unpack(stored, codec):
    content = b""
    while stored:
        stream = bz2.BZ2Decompressor() if codec == BZIP2 else zlib.decompressobj()
        content += stream.decompress(stored)
        assert stream.eof
        stored = stream.unused_data
    return content


Parts = namedtuple("Parts", "codec numbers metadata text names modules partial places")


def take_apart(path):
    """A compressed 3.41 log of this host, whose regions must follow each other without gaps."""
    data = Path(path).read_bytes()
    version, magic, codec, flags, *numbers = struct.unpack("=8sqB7xQ130Q64I", data[:1328])
    assert (version, magic) == (b"3.41\0\0\0\0", MAGIC)
    job, entries = unpack(data[1328:numbers[0]], codec), unpack(data[numbers[0]:numbers[0] + numbers[1]], codec)
    assert 1080 < len(job) <= 4096
    names, modules, places, at = {}, {}, {}, numbers[0] + numbers[1]
    while entries:
        name = entries[8:entries.index(b"\0", 8)]
        names[struct.unpack("=Q", entries[:8])[0]] = name.decode()
        entries = entries[9 + len(name):]
    for slot, name in enumerate(SLOTS):
        start, size = numbers[2 * slot + 2:2 * slot + 4]
        if size:
            assert start == at
            modules[name], places[name] = (numbers[130 + slot], unpack(data[at:at + size], codec)), (at, size)
            at += size
    assert at == len(data)
    return Parts(codec, struct.unpack("=7q", job[:56]), job[56:1080].rstrip(b"\0").decode(),
                 job[1080:].rstrip(b"\0").decode(), names, modules,
                 {name for slot, name in enumerate(SLOTS) if flags >> slot & 1}, places)


def old_record(version, order, rank):
    """As `record`, but with {(table, column): value}. What the version lacks is 0. The file is on device 15."""
    fields = [(table, name, since <= version) for table, name, since in OLD_FIELDS]
    values = {(table, name): 0 if not stored else 15 if name == "device" else
              number + 0.5 if is_real(name) else number
              for number, (table, name, stored) in enumerate(fields, 100)}
    counters = words(order, *(values[table, name] for table, name, stored in fields if stored))
    data = (words(order, FILE, rank) + b"ch/a.dat".ljust(16, b"\0") + counters if version >= "2" else
            struct.pack(">Qi4x", FILE, rank) + counters + b"ch/a.dat".ljust(16, b"\0"))
    assert len(data) == {"1.21": 1192, "1.22": 1248, "1.23": 1264, "1.24": 1264}.get(version, 1328)
    return data, values


def build_old(version, records, order=">", pack=gzip.compress):
    """Each record but the first gets a stream of its own. Returns the log and the streams."""
    text = b"./app -x" + (b"\n15\tnfs\t/old\n15\tgpfs\t/scratch\n-3\text3\t/" if version >= "1.23" else b"")
    if version < "2":
        job = struct.pack(">12s4I", version.encode(), 1000, START, START + 10, 4) + text
    else:
        room = 0 if version == "2.00" else 64 if version <= "2.03" else 1024
        job = struct.pack(f"{order}8s6q{room}s", version.encode(), MAGIC, 1000, START, START + 10, 4, 42, b"h=x\n")
        job += text
    job = job.ljust(4096 if version >= "2.04" else 1024, b"\0")
    streams = [pack(job + b"".join(records[:1])), *map(pack, records[1:])]
    Path("old.darshan.gz").write_bytes(b"".join(streams))
    return Path("old.darshan.gz"), streams


def tables(path, *options, status=0):
    """The rows that lekha reads in a log, and its messages."""
    done = run("lekha-convert", *options, path, "read.lekha", status=status)
    return native.read("read.lekha"), done.stderr

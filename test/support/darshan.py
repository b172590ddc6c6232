"""Builds Darshan logs of every version, and takes version 3.41 apart, sharing no code with the product."""
import bz2
import gzip
import struct
import uuid
import zlib
from collections import namedtuple
from pathlib import Path

from support import native
from support.tools import run

ZLIB, BZIP2, PLAIN = range(3)
PACK = [zlib.compress, bz2.compress, bytes]
MAGIC, START, FILE, OTHER_FILE = 6567223, 1_600_000_000, 0xF00DF00DF00DF00D, 77
NAMES = {FILE: "/scratch/a.dat", OTHER_FILE: "/home/b.txt"}
SLOTS = ("NULL POSIX MPI-IO H5F H5D PNETCDF_FILE PNETCDF_VAR BG/Q LUSTRE STDIO DXT_POSIX DXT_MPIIO MDHIM APXC APMPI "
         "HEATMAP DFS DAOS").split()
POOL, CONTAINER = "00112233-4455-6677-8899-aabbccddeeff", "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"


def columns(table, first=None, last=None, without=()):
    """The names of a table's columns after `id`, or from `first` to `last`."""
    names = [name for name, _ in native.TABLES[table].columns.values()]
    names = names[names.index(first) if first else 4:names.index(last) + 1 if last else None]
    return [name for name in names if name not in without]


# `fields` follow the id and the rank; None is a word without a column. `size` is that of Darshan's own struct.
Layout = namedtuple("Layout", "module version table size fields zeros", defaults=[()])
NEW_TIMES = ("f_close_start_timestamp", "f_open_end_timestamp")
NEW_POSIX = ("filenos", "dups", "rename_sources", "rename_targets", "renamed_from")
POSIX = columns("posix", last="f_variance_rank_bytes")
POSIX_2 = [name for name in POSIX if name not in NEW_POSIX + NEW_TIMES]
MPIIO = columns("mpiio", last="f_variance_rank_bytes")
STDIO = columns("stdio", last="f_variance_rank_bytes")
H5D = columns("h5d", last="f_variance_rank_bytes")
FOUR_TIMES = ["f_open_start_timestamp", *NEW_TIMES, "f_close_end_timestamp"]
LAYOUTS = {(layout.module, layout.version): layout for layout in [
    Layout("POSIX", 4, "posix", 704, POSIX),
    Layout("POSIX", 3, "posix", 664, [name for name in POSIX if name not in NEW_POSIX], ["renamed_from"]),
    Layout("POSIX", 2, "posix", 648, POSIX_2, ["renamed_from"]),
    Layout("POSIX", 1, "posix", 680, POSIX_2[:6] + [None] * 4 + POSIX_2[6:], ["renamed_from"]),
    Layout("MPI-IO", 3, "mpiio", 560, MPIIO),
    *(Layout("MPI-IO", version, "mpiio", 544, [name for name in MPIIO if name not in NEW_TIMES]) for version in (1, 2)),
    Layout("STDIO", 2, "stdio", 248, STDIO),
    Layout("STDIO", 1, "stdio", 240, [name for name in STDIO if name != "fdopens"]),
    Layout("H5F", 3, "h5f", 80, ["opens", "flushes", "use_mpiio", *FOUR_TIMES, "f_meta_time"]),
    Layout("H5F", 2, "h5f", 56, ["opens", *FOUR_TIMES]),
    Layout("H5F", 1, "h5f", 40, ["opens", FOUR_TIMES[0], FOUR_TIMES[3]]),
    Layout("H5D", 2, "h5d", 912, ["file_rec_id", *H5D]),
    Layout("H5D", 1, "h5d", 904, H5D, ["file_rec_id"]),
    Layout("PNETCDF_FILE", 3, "pnetcdf_file", 152, columns("pnetcdf_file", last="f_wait_time")),
    Layout("PNETCDF_FILE", 2, "pnetcdf_file", 64, ["opens", "opens", *FOUR_TIMES]),
    Layout("PNETCDF_FILE", 1, "pnetcdf_file", 48, ["opens", "opens", FOUR_TIMES[0], FOUR_TIMES[3]]),
    Layout("PNETCDF_VAR", 1, "pnetcdf_var", 1120,
           ["file_rec_id", *columns("pnetcdf_var", last="f_variance_rank_bytes")]),
    Layout("BG/Q", 2, "bgq", 112, columns("bgq")),
    Layout("BG/Q", 1, "bgq", 120, [None, *columns("bgq")]),
    Layout("DFS", 1, "dfs", 584, columns("dfs")),
    Layout("DAOS", 1, "daos", 696, columns("daos")),
    Layout("APXC", 1, "apxc", 3184, columns("apxc")),
    Layout("APMPI", 1, "apmpi", 5232, columns("apmpi")),
]}
TEXTS = dict(pool_uuid=(POOL, uuid.UUID(POOL).bytes), cont_uuid=(CONTAINER, uuid.UUID(CONTAINER).bytes),
             mpi_processor_name=("node9", b"node9".ljust(128, b"\0")))


def words(order, *values):
    return b"".join(struct.pack(order + ("d" if isinstance(value, float) else "q" if value < 0 else "Q"), value)
                    for value in values)


def record(module="POSIX", version=4, order="<", rank=0, base=100, file=FILE):
    """A record in which no two fields are equal, and the row that it stands for."""
    layout = LAYOUTS[module, version]
    kinds = dict(native.TABLES[layout.table].columns.values())
    row = dict.fromkeys(kinds) | dict.fromkeys(layout.zeros, 0)
    row |= dict(job=0, process=None if rank < 0 else rank, rank=rank, id=file)
    data = words(order, file, rank)
    for number, name in enumerate(layout.fields, base):
        value = number + 0.25 if kinds.get(name) == "f64" else number if name else 0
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


def old_fields(version):
    """The counters of a 1.x or 2.x record, as (table, column, the first version that has it)."""
    def of(table, first, last=None, since="1.21"):
        return [(table, name, since) for name in columns(table, first, last or first)]

    fields = (of("mpiio", "indep_opens", "syncs") + of("posix", "reads", "writes") + of("posix", "opens") +
              of("posix", "seeks", "mmaps") + of("stdio", "reads", "writes") + of("stdio", "opens") +
              of("stdio", "seeks") + of("posix", "fsyncs", "fdsyncs") +
              of("cp", "indep_nc_opens", "coll_nc_opens", "1.22") + of("h5f", "opens", since="1.22") +
              of("cp", "combiner_named", "combiner_resized") + of("mpiio", "hints", "views") +
              of("posix", "mode", "file_alignment") + of("posix", "max_read_time_size", "max_write_time_size", "1.22") +
              of("posix", "size_read_0_100", "size_write_1g_plus") +
              of("mpiio", "size_read_agg_0_100", "size_write_agg_1g_plus") +
              of("cp", "extent_read_0_100", "extent_write_1g_plus") + of("posix", "stride1_stride", "access4_count") +
              of("cp", "device", "size_at_open", "1.23") + of("posix", "fastest_rank", "slowest_rank_bytes", "2.00") +
              of("posix", "f_open_start_timestamp", "f_write_start_timestamp") + of("posix", "f_close_end_timestamp") +
              of("posix", "f_read_end_timestamp", "f_write_end_timestamp") + of("posix", "f_read_time", "f_meta_time") +
              of("mpiio", "f_meta_time") + of("mpiio", "f_read_time", "f_write_time") +
              of("posix", "f_max_read_time", "f_max_write_time", "1.22") +
              of("posix", "f_fastest_rank_time", "f_variance_rank_bytes", "2.00"))
    return [(table, name, since <= version) for table, name, since in fields]


def old_record(version, order, rank):
    """As `record`, but with {(table, column): value}. What the version lacks is 0. The file is on device 15."""
    values = {(table, name): 0 if not stored else 15 if name == "device" else
              number + 0.5 if name.startswith("f_") else number
              for number, (table, name, stored) in enumerate(old_fields(version), 100)}
    counters = words(order, *(values[table, name] for table, name, stored in old_fields(version) if stored))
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


def column(rows, *names):
    return [tuple(row[name] for name in names) if len(names) > 1 else row[names[0]] for row in rows]

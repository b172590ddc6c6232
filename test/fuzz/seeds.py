"""Small inputs of every kind, made by our own commands and generators. Each function fills the working folder."""
import bz2
import gzip
import io
import os
import random
import shutil
import sys
import zipfile
from pathlib import Path

from support import annotated, darshan, exports, native, pieces
from support.mpi import MPICH
from support.tools import ROOT, run

SCRIPT = ("write:100 +a put:5 +b read:7 -b x=2 #note frame @c -c define thread( +t write:9 -t ) join "
          "fork( +f write:3 -f ) x=-1 frame -z -a")
TIMERS = [exports.TOP, ("MPI_Send()  ", 3, 0, 40, 40, "MPI"), ("a => MPI_Send()", 1, 0, 4.5, 1e3, "TAU_CALLPATH|MPI"),
          ("write()", 2, 0, 7, 7, "TAU_IO"), ("MPI_Allreduce()", 1, 0, 3, 3, "MPI")]
EVENTS = [("Bytes Written", 11, 104, 13, 32.5, 19382), ("Bytes Read <file=/a>", 1, 2, 2, 2, 4),
          ("Message size sent to node 1", 2, 8, 8, 8, 128), ("Message size for all-reduce", 1, 8, 8, 8, 64)]
METADATA = exports.started() | {"Hostname": "a", "Command Line": "app &lt;x&#xa;", "note": "<![CDATA[a & b]]>",
                                "Ending Timestamp": exports.START + 9}
MERGED_XML = (
    '<profile_xml>\n<definitions thread="*">\n<metric id="0"><name>TIME</name></metric>\n'
    '<event id="0"><name><![CDATA[MPI_Send()]]></name><group>MPI</group></event>\n'
    '<userevent id="0"><name>Bytes Read</name></userevent>\n</definitions>\n</profile_xml>\n' + "".join(
        f'<profile_xml>\n<thread id="t{rank}" node="{rank}" context="0" thread="0">\n<metadata>\n'
        f'{exports.attributes(METADATA)}\n</metadata>\n</thread>\n<profile thread="t{rank}">\n'
        '<interval_data metrics="0 ">\n0 1 2 30 70\n</interval_data>\n<atomic_data>\n0 2 9 1 5 82\n</atomic_data>\n'
        '</profile>\n</profile_xml>\n' for rank in range(2)))
CONFIG = (b"# A site's file.\nMOD_ENABLE DXT_POSIX,DXT_MPIIO\nNAME_EXCLUDE \\.pyc$,^/home/([a-z]+|x{2,3})?/ *\n"
          b"NAME_INCLUDE ^/dev/shm/[^[:digit:]]* POSIX\nAPP_EXCLUDE ls,git\nAPP_EXCLUDE a.*b\nAPP_INCLUDE ^app\n"
          b"RANK_EXCLUDE 0:3,7\nRANK_INCLUDE *\nDXT_SMALL_IO_TRIGGER 0.5\ncodec = zlib\nTRACE on\nFRAME_MS 10\n")
UNSIGNED = {name for table in native.TABLES.values() for name, kind in table.columns.values() if kind == "u64"}


def every_table(path, change=lambda name, value: value):
    """A plain native log with a likely row of each table for each of two ranks. `change` may replace any field."""
    def likely(table, rank):
        known = dict(job=0, process=rank, rank=rank, thread=0, frame=0, start=1.0, end=2.0, layer=0, kind=0, depth=0,
                     destination=1 - rank)
        return {name: known.get(name, dict(i64=1, u64=pieces.DATA, f64=0.5, text="x")[kind])
                for name, kind in table.columns.values()}

    tables = {name: [likely(table, rank) for rank in range(2)] for name, table in native.TABLES.items()
              if table.id >= native.TABLES["posix"].id} | pieces.piece((0, 1), ranking=pieces.BY_MPI)
    return native.write(path, {table: [{name: change(name, value) for name, value in row.items()} for row in rows]
                               for table, rows in tables.items()}, codec=0)


def wild_log(path, seed):
    """The same, with some fields at the edges of their types."""
    chance = random.Random(seed)
    share = chance.choice([0.02, 0.1, 0.4])
    edges = {int: [None, 0, 2, 3, -2, 5000, 1 << 31, 1 << 62, (1 << 63) - 1, -1 << 63], str: [None, "", "\udcff\n"],
             float: [None, 0.0, 1e-300, 3.0, -3.0, 1e9, 1e19, 1e308, -1e308, float("inf"), float("nan")]}

    def change(name, value):
        if value is None or chance.random() > share:
            return value
        value = chance.choice(edges[type(value)])
        return abs(value) % (1 << 63) if name in UNSIGNED and isinstance(value, int) else value

    return every_table(path, change)


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def other_modules(order="<"):
    """The modules of Darshan whose records vary in size."""
    segments = [(0, 8, 0.5, 1.0), (8, 8, 1.0, 1.5)]
    return {"LUSTRE": (2, darshan.lustre([(1, 2, 0, 0, 0, -1, 0, "p")], [1, 2], order)),
            "DXT_POSIX": (1, [darshan.trace(segments, segments, order, rank) for rank in range(2)]),
            "DXT_MPIIO": (2, darshan.trace(segments, [], order)),
            "HEATMAP": (1, [darshan.heatmap([1, 2], [3, 4], order, rank) for rank in range(2)])}


def usual_darshan_log(path, **options):
    modules = {name: (version, [darshan.record(name, version, rank=rank)[0] for rank in (-1, 1)])
               for name, version in (("POSIX", 4), ("MPI-IO", 3), ("STDIO", 2))}
    return darshan.build(modules | other_modules(), path, names=darshan.NAMES | {darshan.OTHER_FILE: "heatmap:POSIX"},
                         **options)


def make_darshan3():
    for number, (module, version) in enumerate(darshan.LAYOUTS):
        order = "<>"[number % 3 == 2]
        records = darshan.lead(module, order) if module in ("APXC", "APMPI") else b""
        darshan.build({module: (version, records + darshan.record(module, version, order)[0])}, f"{number}.darshan",
                      order=order, codec=darshan.PLAIN)
    for codec in (darshan.ZLIB, darshan.BZIP2, darshan.PLAIN):
        usual_darshan_log(f"usual-{codec}.darshan", codec=codec)
    for version in ("3.00", "3.10", "3.21"):
        darshan.build({"POSIX": (1, darshan.record("POSIX", 1)[0]), "LUSTRE": (1, darshan.words("<", 7, 0, *[1] * 6)),
                       "MDHIM": (1, darshan.words("<", 7, 0, 1, 2, 3, 4, 2, *[0.5] * 6, 1, 1))},
                      f"{version}.darshan", version, codec=darshan.PLAIN)


def old_darshan_log(path, version="2.05", pack=gzip.compress):
    records = [darshan.old_record(version, ">", rank)[0] for rank in (-1, 0, 1)]
    return darshan.build_old(version, records, pack=pack)[0].rename(path)


def make_darshan2():
    for version in ("1.21", "1.22", "1.24", "2.00", "2.02", "2.06"):
        old_darshan_log(f"{version}.darshan", version, bytes)
    old_darshan_log("gzip.darshan")
    old_darshan_log("bzip2.darshan", pack=bz2.compress)


def record_spool(path, *command):
    """The spool of a command, taken while the shell that ran it keeps the run open."""
    os.mkdir("scratch")
    run("lekha-run", "--trace", "-o", "log", "--", "sh", "-c", f'"$@"; LD_PRELOAD= cp ./*.spool ../{path}', "sh",
        *command, cwd="scratch", env={"LEKHA_SPOOL": os.path.abspath("scratch")})
    shutil.rmtree("scratch")
    # Only zeros follow the end of the extents, whose offset is the header's fourth word.
    os.truncate(path, memoryview(Path(path).read_bytes()[:32]).cast("Q")[3])
    return Path(path)


def mpi_command(program, *case):
    return MPICH.command(2, MPICH.program(f"test/runtime/programs/mpi/{program}.c"), *case)


def make_spool():
    for path in (ROOT / "test/data").glob("*.spool"):
        shutil.copy(path, ".")
    record_spool("annotated", *annotated.command(SCRIPT))
    record_spool("killed", *annotated.command("+a repeat:9( write:8 ) +b kill"))
    record_spool("messages", *mpi_command("messages", "modes"))
    record_spool("files", *mpi_command("files", "views"))


def make_native():
    for make in (make_spool, make_tau):
        make()
    for seed in range(8):
        wild_log(f"wild{seed}", seed)
    every_table("all")
    usual_darshan_log("darshan3")
    old_darshan_log("darshan2")
    darshan.build({"APMPI": (1, darshan.lead("APMPI") + darshan.record("APMPI", 1)[0]),
                   "H5D": (2, darshan.record("H5D", 2)[0])}, "apmpi")
    run("lekha-merge", "-o", "jobs", *(native.write(f"piece{run_id}", pieces.piece((0, 1), run_id, run=run_id))
                                       for run_id in (1, 2)))
    for path in sorted(Path().iterdir()):
        run("lekha-convert", path, f"{path}.lekha")
        path.unlink()
    for codec in ("zlib", "bzip2"):
        run("lekha-convert", f"--{codec}", ROOT / "test/data/native-1.0.lekha", f"{codec}.lekha")


def make_tau():
    exports.write_profile("plain", TIMERS, EVENTS, METADATA)
    exports.write_profile("cycles", metric="PAPI_TOT_CYC")
    Path("merged.xml").write_text(MERGED_XML)


def make_settings():
    variables = (b"LEKHA_TRACE=1", b"DARSHAN_DUMP_CONFIG=1", b"DARSHAN_MOD_DISABLE=STDIO", b"LEKHA_EXCLUDE_DIRS=/a/,/b",
                 b"DARSHAN_APP_EXCLUDE=^(a|b)+$", b"DARSHAN_MEMALIGN=8", b"LEKHA_TIME_RESOLUTION=1us")
    Path("file").write_bytes(CONFIG + b"\0/home/ada/a.pyc")
    Path("variables").write_bytes(b"\0".join((b"", b"/a/ab", *variables)))


if __name__ == "__main__":
    globals()[f"make_{sys.argv[1]}"]()

"""lekha-to-h5: the tables, and what happens when it cannot write."""
import os
import random
import re
import resource
import time
from pathlib import Path

import h5py
import pytest

from support import logs, native, tools
from support.tools import BUILD, ROOT, run

JOB = dict(job=0, component="app", nprocs=1, run_time=1.0)
OWNER = dict(job=0, process=0, rank=0)


def columns(group):
    return {name: (data.asstr() if data.dtype.kind in "SO" else data)[:].tolist() for name, data in group.items()}


def trace_log(events, path="in.lekha"):
    chance = random.Random(1)
    rows = [dict(OWNER, start=chance.random(), end=2.0, id=1 + i // 70000, layer=0, offset=i) for i in range(events)]
    logs.write(path, [JOB], {1: "/a", 2: "/données"}, trace=rows)
    return rows


def test_every_table_comes_back_with_its_schema_and_absent_fields_as_minus_one():
    chance = random.Random(7)
    values = dict(i64=lambda: chance.randrange(-2 ** 63, 2 ** 63), u64=lambda: chance.randrange(1, 4),
                  f64=lambda: chance.uniform(0, 1e9), text=lambda: "é" * chance.randrange(9))
    tables = {name: [{column: values[kind]() for column, kind in table.columns.values()} | OWNER, OWNER]
              for name, table in native.STORED.items() if table.id >= 16}
    tables["mpi_ranks"][0]["world_size"] = 1
    names = {1: "/one", 2: "/twö"}
    native.write("in.lekha", dict(jobs=[JOB], names=[dict(id=i, name=name) for i, name in names.items()], **tables))
    run("lekha-to-h5", "-o", "out.h5", "in.lekha")
    with h5py.File("out.h5") as file:
        assert dict(columns(file["names"])) == dict(id=[1, 2], name=["/one", "/twö"])
        for name, (full, _) in tables.items():
            schema, found = native.TABLES[name], columns(file[name])
            assert [column for column in found if column in full] == [column for column, _ in schema.columns.values()]
            for column, kind in schema.columns.values():
                assert found[column] == [full[column], OWNER.get(column, "" if kind == "text" else -1)]
                data = file[name][column]
                assert data.chunks and data.compression == "gzip"
                assert data.attrs["version"] == schema.version and data.attrs["meaning"]
                if data.attrs["unit"] == "name":
                    assert found[f"{column}_name"] == [names.get(full[column], ""), ""]
        assert file["posix/bytes_read"].attrs["unit"] == "bytes" and file["posix"].attrs["module"] == "POSIX"
        assert h5py.check_string_dtype(file["posix/id_name"].dtype).encoding == "utf-8"


def test_ids_keep_all_64_bits():
    logs.write("in.lekha", [JOB], posix=[dict(OWNER, id=2 ** 64 - 2)])
    run("lekha-to-h5", "-o", "out.h5", "in.lekha")
    assert "(0): 18446744073709551614\n" in run("h5dump", "-d", "/posix/id", "out.h5").stdout


def test_a_table_of_many_chunks_keeps_its_order():
    rows = trace_log(140_001)
    run("lekha-to-h5", "-o", "out.h5", "in.lekha")
    with h5py.File("out.h5") as file:
        found = columns(file["trace"])
    for column in rows[0]:
        assert found[column] == [row[column] for row in rows]
    assert found["id_name"] == ["/a"] * 70000 + ["/données"] * 70000 + [""]
    assert os.path.getsize("out.h5") < 10 * len(rows)


@pytest.mark.parametrize("odd", ["/a\nb\t\"c\"", "/" + "long/" * 20000, "/caf\udce9"], ids=["control", "long", "latin"])
def test_any_name_is_utf8_and_one_long_name_does_not_widen_the_rest(odd):
    names = [odd] + [f"/f{i}" for i in range(3000)]
    logs.write("in.lekha", [JOB], enumerate(names, 1),
               posix=[dict(OWNER, id=i) for i in range(1, len(names) + 1)])
    run("lekha-to-h5", "-o", "out.h5", "in.lekha")
    names[0] = odd.encode(errors="surrogateescape").decode(errors="backslashreplace")
    with h5py.File("out.h5") as file:
        assert file["names/name"].asstr()[:].tolist() == file["posix/id_name"].asstr()[:].tolist() == names
        assert file["names/name"].dtype.itemsize < 100


def test_the_two_lines_of_the_manual_give_a_data_frame():
    logs.write("in.lekha", [JOB], {5: "/é"},
               posix=[dict(OWNER, id=5, bytes_written=size) for size in (30, 12)])
    run("lekha-to-h5", "-o", "run.h5", "in.lekha")
    scope = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/exporting.md").read_text().split("\n## HDF5\n")[1],
                   re.S).group(1), scope)
    assert scope["frame"].groupby("id_name").bytes_written.sum().to_dict() == {"/é": 42}


def test_a_log_without_mpi_gets_its_tables_and_a_reason():
    trace_log(3)
    said = run("lekha-to-h5", "-o", "out.h5", "in.lekha").stderr
    assert said.count("\n") == 1 and "Loupe" in said and "MPI" in said
    assert sorted(os.listdir()) == ["in.lekha", "out.h5"]
    assert sorted(h5py.File("out.h5")) == ["job_totals", "jobs", "names", "trace"]


def test_selection_applies_and_a_pipe_gets_the_same_bytes():
    trace_log(3)
    run("lekha-to-h5", "--module", "POSIX", "--time", "5:", "-o", "none.h5", "in.lekha")
    assert "trace" not in h5py.File("none.h5")
    run("lekha-to-h5", "-o", "out.h5", "in.lekha")
    os.mkdir("scratch")
    time.sleep(1)  # HDF5 would store the second of writing.
    piped = run("lekha-to-h5", "-o", "-", "in.lekha", text=False, env={"TMPDIR": "scratch"}).stdout
    assert piped == Path("out.h5").read_bytes() and not os.listdir("scratch")


def test_the_intact_part_of_a_damaged_log_is_exported_and_marked():
    trace_log(6000)
    data = bytearray(Path("in.lekha").read_bytes())
    data[[chunk for chunk in native.chunks(data) if chunk.rows == 2000][1].end - 5] ^= 1
    Path("in.lekha").write_bytes(data)
    run("lekha-to-h5", "-o", "out.h5", "in.lekha", status=3)
    with h5py.File("out.h5") as file:
        assert file["trace/offset"][:].tolist() == [*range(2000), *range(4000, 6000)]
        assert file.attrs["damage"].count("\n") == 1


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.7, 0.95, 0.9999])
def test_running_out_of_room_gives_one_line_and_keeps_the_old_files(share):
    calls = [dict(OWNER, function=1, site=site, calls=site, time=1 / site) for site in range(1, 2000)]
    logs.write("in.lekha", [JOB], mpi_calls=calls)
    run("lekha-to-h5", "-o", "out.h5", "in.lekha")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    room = int(share * len(before["out.h5"]))
    done = run("lekha-to-h5", "-o", "out.h5", "in.lekha", status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert done.stderr == "lekha-to-h5: out.h5: cannot write: File too large\n"
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.parametrize("output, culprit, reason", [
    ("/dev/full", "/dev/full", "No space left on device"), ("no/out.h5", "no/out.h5", "No such file or directory"),
    ("taken.sym", "taken.sym", "Is a directory"), ("taken.h5", "taken.sym", "Is a directory")])
def test_an_unwritable_path_gives_one_line(output, culprit, reason):
    logs.write("in.lekha", [JOB], mpi_ranks=[dict(OWNER, app_time=1.0)])
    os.mkdir("taken.sym")
    said = run("lekha-to-h5", "-o", output, "in.lekha", status=1).stderr
    assert said == f"lekha-to-h5: {culprit}: cannot write: {reason}\n"
    assert sorted(os.listdir()) == ["in.lekha", "taken.sym"]


def test_wrong_usage_and_bad_input_write_nothing():
    trace_log(1, "in.sym")
    Path("empty").touch()
    for words in (["in.sym"], ["-o", "out.h5"], ["-o", "in.sym", "in.sym"], ["-o", "in.h5", "in.sym"]):
        run("lekha-to-h5", *words, status=2)
    assert "empty" in run("lekha-to-h5", "-o", "out.h5", "empty", status=1).stderr
    assert sorted(os.listdir()) == ["empty", "in.sym"]


def test_nothing_else_needs_hdf5():
    products = [*(BUILD / "bin").iterdir(), *(BUILD / "lib").rglob("*.so")]
    assert [path.name for path in products if "[libhdf5" in run("readelf", "-d", path).stdout] == ["lekha-to-h5"]
    plan = run("make", "-n", "-C", ROOT, f"BUILD={Path.cwd()}", "HDF5_PACKAGE=absent", env={"MAKEFLAGS": ""}).stdout
    assert "lekha-to-h5 is not built" in plan and "bin/lekha-to-csv" in plan and "bin/lekha-to-h5" not in plan


@pytest.mark.corpus
def test_public_logs_export_the_rows_of_their_native_copy():
    for log in sorted((tools.CORPUS / "darshan/release").glob("*x86_64-3.[345].0*.darshan")):
        run("lekha-convert", log, "copy.lekha")
        run("lekha-to-h5", "-o", "out.h5", log)
        with h5py.File("out.h5") as file:
            found = columns(file["posix"])
        for i, row in enumerate(native.read("copy.lekha")["posix"]):
            assert {name: found[name][i] for name in row} == {k: -1 if v is None else v for k, v in row.items()}
    assert found

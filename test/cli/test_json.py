"""lekha-to-json's tables, and lekha-to-csv."""
import csv
import io
import os
import random
import struct
import subprocess
from pathlib import Path

import pytest

from support import logs, native, tools
from support.exports import strict_json, tables, to_json, write_profile
from support.tools import run

AWKWARD = ['/a "b",\\c', "/tab\tline\nend\r", "/\x01\x1f\x7f", "/\u00e9\u2028\U0001f600", "/\udcff\udcfe",
           "/\\xff\\xfe",
           "/\udced\udca0\udc80\udcc0\udc80\udcf4\udc90\udc80\udc80\udce2\udc82", "=1+1", "-2", "+x", "@x", "'x",
           " =x", "\t=x",
           "a;b", "/" + "long" * 50_000]
BIG = 2**64 - 10_000


def sample(path="in.lekha", names=("/data/a",), **more):
    posix = [dict(rank=n % 2, id=BIG + n, reads=n, f_read_time=0.5) for n in range(len(names))]
    return logs.write(path, [dict(job=0, run=BIG, component="app", nprocs=2)], dict(enumerate(names, BIG)),
                      process=lambda rank: {}, **dict(posix=posix) | more)


def original(row, key):
    return os.fsdecode(bytes.fromhex(row[key + "_hex"])) if key + "_hex" in row else row[key]


def to_csv(*words):
    csv.field_size_limit(10**6)
    text = run("lekha-to-csv", *words, text=False).stdout.decode(errors="surrogateescape")
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def test_every_table_is_exported_with_its_schema_and_values():
    chance = random.Random(2)
    draw = {"i64": lambda: chance.randrange(2**40), "u64": lambda: chance.randrange(2**64 - 1), "f64": chance.random,
            "text": lambda: f"t{chance.random()}"}
    written = {name: [{column: draw[kind]() if column != "job" else 0 for column, kind in table.columns.values()}]
               for name, table in native.STORED.items()}
    native.write("in.lekha", written)
    document = to_json("in.lekha")
    assert (document["format"], document["version"], document["damage"]) == ("lekha-tables", 1, [])
    assert set(document["tables"]) == {*written, "job_totals", "job_filesystems", "job_files", "job_findings"}
    for name, table in document["tables"].items():
        assert table["version"] == native.TABLES[name].version
        assert [(column["name"], column["type"]) for column in table["columns"]] == \
            list(native.TABLES[name].columns.values())
    for name, (wanted,) in written.items():
        for row in (document["tables"][name]["rows"][0], to_csv("--table", name, "in.lekha")[0]):
            assert {key: type(value)(row[key]) for key, value in wanted.items()} == wanted
    units = {column["name"]: column["unit"] for column in document["tables"]["posix"]["columns"]}
    assert (units["bytes_read"], units["f_read_time"]) == ("bytes", "seconds")


def test_ids_are_strings_and_absent_fields_are_minus_one():
    found = tables(sample())
    row, = found["posix"]
    assert (row["id"], row["id_name"], found["jobs"][0]["run"]) == (str(BIG), "/data/a", str(BIG))
    assert (row["reads"], row["writes"], row["f_write_time"], row["renamed_from"]) == (0, -1, -1, -1)
    assert found["jobs"][0]["command"] is None
    row, = to_csv("in.lekha")
    assert (row["id"], row["reads"], row["writes"], row["f_write_time"]) == (str(BIG), "0", "-1", "-1")


def test_any_name_gives_valid_json_from_which_it_can_be_had_again():
    chance = random.Random(3)
    names = AWKWARD + [os.fsdecode(bytes(chance.choice(b'ab"\\\x1f \x7f\x80\xa9\xc3\xe2\xf0\x9f')
                                         for _ in range(n % 40 + 1)))
                       for n in range(400)]
    found = tables(sample(names=names))
    assert [original(row, "name") for row in found["names"]] == names
    assert [original(row, "id_name") for row in found["posix"]] == names


def test_reals_read_back_exactly_and_are_short():
    chance = random.Random(4)
    values = [0.0, 0.1, 0.1 + 0.2, 1e-5, 1e14, 1e16, 1e22, 1.7976931348623157e308, 0.999999999999999944, 2.5]
    values += [2.0**n for n in range(-30, 70)] + [10.0**n * (1 - 2**-53) for n in range(-6, 17)]
    values += [chance.uniform(-1, 1) * 10 ** chance.randint(-7, 17) for _ in range(20_000)]
    values += [round(chance.random() * 1000, chance.randint(1, 9)) for _ in range(5000)]
    values += [value for value, in struct.iter_unpack("d", chance.randbytes(8 * 2000)) if abs(value) < float("inf")]
    sample(counters=[dict(job=0, sum=value) for value in values])
    texts = [row["sum"] for row in to_csv("--table", "counters", "in.lekha")]
    assert [repr(float(text)) for text in texts] == [repr(value) for value in values]
    assert all(len(text) == len(repr(value)) for text, value in zip(texts, values) if 1e-4 <= abs(value) < 1e14)
    assert [row["sum"] for row in tables("in.lekha")["counters"]] == values


def test_json_lines_hold_what_the_document_does():
    document = to_json(sample(names=AWKWARD))
    first, *lines, last = map(strict_json, run("lekha-to-json", "--lines", "in.lekha", text=False).stdout.splitlines())
    rebuilt = {}
    for line in lines:
        if "schema" in line:
            rebuilt[line.pop("schema")] = {**line, "rows": []}
        else:
            rebuilt[line.pop("table")]["rows"].append(line)
    assert {**first, "tables": {name: {key: table[key] for key in table if key != "schema"}
                                for name, table in rebuilt.items()}, **last} == document


def test_csv_keeps_text_from_being_a_formula_and_can_be_undone():
    sample(names=AWKWARD)
    cells = [row["id_name"] for row in to_csv("in.lekha")]
    assert not [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@\t\r"))]
    assert [cell.removeprefix("'") for cell in cells] == AWKWARD
    assert [row["id_name"] for row in to_csv("--verbatim", "in.lekha")] == AWKWARD


def test_csv_says_which_tables_there_are():
    sample(stdio=[dict(job=0, id=BIG, reads=7)])
    assert "this is the table posix" in run("lekha-to-csv", "in.lekha").stderr
    for choice in (["--module", "STDIO"], ["--table", "STDIO"]):
        assert [row["reads"] for row in to_csv(*choice, "in.lekha")] == ["7"]
    done = run("lekha-to-csv", "--table", "MPI-IO", "in.lekha")
    assert len(done.stdout.splitlines()) == 1 and "mpiio has no rows" in done.stderr and "posix, stdio" in done.stderr
    assert "the tables are jobs, " in run("lekha-to-csv", "--table", "colours", "in.lekha", status=2).stderr


def test_selection_applies():
    sample(names=["/a/0", "/a/1", "/b/2", "/b/3"])
    assert [row["id_name"] for row in tables("--rank", "1", "in.lekha")["posix"]] == ["/a/1", "/b/3"]
    assert [row["id_name"] for row in to_csv("--path", "/b", "--rank", "0", "in.lekha")] == ["/b/2"]


def test_a_damaged_log_gives_its_intact_rows_but_no_summary():
    data = sample(names=[f"/f{n}" for n in range(4000)]).read_bytes()
    last = [chunk for chunk in native.chunks(data) if chunk.table == native.TABLES["posix"].id][-1]
    Path("in.lekha").write_bytes(data[:last.end - 9] + b"?" * 9 + data[last.end:])
    document = to_json("in.lekha", status=3)
    assert len(document["tables"]["posix"]["rows"]) == 2000 and document["damage"]
    assert "--keep-going" in run("lekha-to-json", "--layout", "workflow", "-o", "out", "in.lekha", status=1).stderr
    assert os.listdir() == ["in.lekha"]
    to_json("--layout", "workflow", "--keep-going", "in.lekha", status=3)


@pytest.mark.parametrize("command", [["lekha-to-json"], ["lekha-to-json", "--layout", "workflow"], ["lekha-to-csv"]])
class TestEachExport:
    @pytest.mark.parametrize("content", [None, b"", b"\0" * 100, b"notes\n"])
    def test_a_bad_input_is_named_and_an_old_output_stays(self, command, content):
        if content is not None:
            Path("bad").write_bytes(content)
        Path("out").write_text("old")
        assert ": bad: " in run(*command, "-o", "out", sample(), "bad", status=1).stderr
        assert Path("out").read_text() == "old"
        assert ": bad: " in run(*command, "-o", "out", "--keep-going", "bad", "in.lekha", status=3).stderr
        assert Path("out").read_text() != "old"

    def test_no_input_is_overwritten(self, command):
        write_profile("p/profile.0.0.0")
        before = sample().read_bytes(), Path("p/profile.0.0.0").read_bytes()
        os.symlink("in.lekha", "link")
        for output in ("in.lekha", "link", "p/profile.0.0.0"):
            assert "would overwrite" in run(*command, "-o", output, "in.lekha", "p", status=2).stderr
        assert (Path("in.lekha").read_bytes(), Path("p/profile.0.0.0").read_bytes()) == before
        for _ in range(2):
            run(*command, "-o", "p/out", "p")

    def test_a_full_disk_is_reported_and_a_closed_pipe_is_not(self, command):
        assert "No space left" in run(*command, "-o", "/dev/full", sample(), status=1).stderr
        reader, writer = os.pipe()
        os.close(reader)
        assert run(*command, "in.lekha", stdout=writer, stderr=subprocess.PIPE, status=None).stderr == ""
        os.close(writer)

    def test_usage(self, command):
        assert "Example:" in run(*command, "--help").stdout
        run(*command, status=2)


@pytest.mark.parametrize("words",
                         [["--layout", "x"], ["--layout", "workflow", "--lines"], ["--layout", "tables", "-w", "m"]])
def test_options_that_do_not_fit_are_refused(words):
    run("lekha-to-json", *words, sample(), status=2)


@pytest.mark.corpus
def test_every_small_public_log_gives_valid_json_in_both_layouts():
    small = [path for path in (tools.CORPUS / "darshan").rglob("*.darshan") if path.stat().st_size < 20_000]
    assert small
    for log in small:
        for layout in ("tables", "workflow"):
            done = run("lekha-to-json", "-k", "--layout", layout, log, text=False, status=None)
            assert done.returncode in (0, 3) and strict_json(done.stdout), done.stderr

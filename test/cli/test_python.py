"""The Python package as a reader, and through it the Arrow stream. Each script runs in a Python of its own."""
import ast
import json
import os
from pathlib import Path

import pytest

from support import logs, manual
from support.archive import index, write_job
from support.tools import BUILD, ROOT, run

DATA_FRAMES = os.environ.get("LEKHA_TEST_DATA_FRAMES", "")
needs_arrow = pytest.mark.skipif(not DATA_FRAMES, reason="needs pyarrow, Polars and DuckDB: run `make data-frames`")
DEBIAN, CONDA = "/usr/bin/python3", f"{DATA_FRAMES}/bin/python"
each_python = pytest.mark.parametrize("python", [DEBIAN, pytest.param(CONDA, id="conda", marks=needs_arrow)])

BIG = 2 ** 64 - 2
# id, id_name, bytes_written, renamed_from, f_write_time
ROWS = [(BIG, "/big", 2 ** 62 + 1, BIG - 1, 0.5), (1, "/a\\xff", None, None, None), (2, None, 0, 1, 2.0),
        (3, "/big", 7, None, 1.0)]
COLUMNS = ["id", "id_name", "bytes_written", "renamed_from", "f_write_time"]


@pytest.fixture(autouse=True)
def log():
    logs.write("a.lekha", [logs.job(nprocs=4, command="app é")], {BIG: "/big", 1: "/a\udcff", 3: "/big"},
               posix=[dict(rank=rank, id=row[0], bytes_written=row[2], renamed_from=row[3], f_write_time=row[4])
                      for rank, row in enumerate(ROWS)])


def printed(script, python=DEBIAN):
    """What the script prints, as a Python value. A library that has sanitizers needs their runtimes loaded first."""
    needed = run("ldd", BUILD / "lib/liblekha-log.so").stdout.split()
    asan = [word for word in needed if word.startswith("/") and "libasan" in word]
    cxx = [str(path) for path in Path(python).parent.parent.glob("lib/libstdc++.so.6")] or ["libstdc++.so.6"]
    done = run(python, "-B", "-c", f"import lekha\nCOLUMNS = {COLUMNS}\n{script}", env={
        "PYTHONPATH": BUILD / "lib/lekha", "ASAN_OPTIONS": "detect_leaks=0:exitcode=99",
        "LD_PRELOAD": " ".join(asan and asan + cxx)})
    assert not done.stderr
    return ast.literal_eval(done.stdout.splitlines()[-1])


@each_python
def test_pandas_gets_exact_ids_and_nulls(python):
    assert printed("""
import gc, pandas
frame = lekha.open("a.lekha").table("POSIX").to_pandas()
gc.collect()
rows = [tuple(None if pandas.isna(v) else v.item() if hasattr(v, "item") else v for v in row)
        for row in zip(*(frame[name] for name in COLUMNS))]
log = lekha.open("a.lekha")
empty = log.table("stdio", ["id", "id_name"]).to_pandas()
print((rows, [str(frame[name].dtype) for name in COLUMNS], empty.shape, list(log.table("jobs").to_pandas().command),
       frame["id"].to_numpy().flags.owndata))
""", python) == (ROWS, ["uint64", "category", "Int64", "UInt64", "float64"], (0, 2), ["app é"], False)


@needs_arrow
def test_pyarrow_polars_and_duckdb_take_a_table_that_has_outlived_its_log():
    assert printed("""
import duckdb, polars, pyarrow
with lekha.open("a.lekha") as log:
    table, names = log.table("posix", COLUMNS), log.table("names")
    for name in log.tables:
        pyarrow.table(log.table(name)).validate(full=True)
unused = table.__arrow_c_stream__()
reader = pyarrow.RecordBatchReader.from_stream(table)
results = [polars.DataFrame(table).rows(), duckdb.sql('SELECT * FROM "table"').fetchall(),
           duckdb.sql('SELECT count(*) FROM "table" JOIN names ON name = id_name').fetchone()]
del log, table, names
print([[tuple(row.values()) for row in reader.read_all().to_pylist()], *results])
""", CONDA) == [ROWS, ROWS, ROWS, (5,)]


@needs_arrow
def test_polars_and_duckdb_join_tables_on_ids_of_64_bits():
    """DuckDB hands the bounds of a join to pyarrow as signed numbers, unless it is told not to, as the manual does."""
    assert printed("""
import duckdb, polars
posix, names = (lekha.open("a.lekha").table(name) for name in ("posix", "names"))
duckdb.sql("SET disabled_optimizers = 'join_filter_pushdown'")
print([duckdb.sql("SELECT id FROM posix JOIN names USING (id) WHERE name = '/big' ORDER BY id").fetchall(),
       polars.DataFrame(posix).join(polars.DataFrame(names), on="id")
       .filter(name="/big").select("id").sort("id").rows()])
""", CONDA) == [[(3,), (BIG,)]] * 2


@pytest.mark.parametrize("path", ["run.lekha", "run.darshan"])
def test_a_long_trace_reaches_pandas_whole_and_in_order(path):
    run("lekha-run", "--trace", "-o", path, "dd", "if=/dev/zero", "of=out", "bs=3", "count=150000", "status=none")
    assert printed(f"""
writes = lekha.open("{path}").table("trace").to_pandas().query("operation == 1")
print((list(writes.offset) == list(range(0, 450000, 3)), set(writes.id_name)))
""") == (True, {os.path.abspath("out")})


@needs_arrow
def test_a_long_trace_comes_in_batches_and_the_manuals_example_writes_it_as_parquet():
    run("lekha-run", "--trace", "-o", "run.lekha", "dd", "if=/dev/zero", "of=out", "bs=3", "count=400000",
        "status=none")
    (example,) = [block.text for block in manual.blocks(ROOT / "docs/exporting.md") if "parquet" in block.text]
    assert printed(example + """
stored = pyarrow.parquet.ParquetFile("trace.parquet")
writes = stored.read().to_pandas().query("operation == 1")
print((stored.num_row_groups > 1, list(writes.offset) == list(range(0, 1200000, 3)), set(writes.id_name)))
""", CONDA) == (True, True, {os.path.abspath("out")})


def test_selections_folders_and_indexes():
    for number in range(40):
        write_job(f"logs/{number}", number)
    index("logs")
    assert printed("""
def written(log, table):
    return int(log.table(table, "bytes_written").to_pandas().bytes_written.sum())
print([written(lekha.open("a.lekha", rank=ranks), "posix") for ranks in (3, "1-3", range(1, 3))] +
      [written(lekha.open(source), "job_totals") for source in ("logs", "site.db", ["logs/0", b"logs/1"])] +
      [written(lekha.open("logs", path=["*t1", "*t2"], module="POSIX"), table) for table in ("job_files", "posix")] +
      [lekha.open("site.db").summary()["total"]["jobs"]])
""") == [7, 7, 0, sum(range(1000, 1040)), sum(range(1000, 1040)), 2001, 2003, 2003, 40]


def test_the_summary_and_the_findings_are_the_reports():
    logs.write("b.lekha", posix=[dict(id="/f", opens=1, writes=50000, size_write_0_100=50000, bytes_written=1,
                                      f_write_time=8.0)])
    report = json.loads(run("lekha-report", "--json", "--top", "all", os.path.abspath("b.lekha")).stdout)
    assert printed('log = lekha.open("b.lekha"); print((log.summary(), log.findings()))') == (
        report, report["findings"])
    assert report["findings"][0]["kind"] == "small_writes"


def test_failures_are_exceptions_that_name_their_cause():
    Path("text").write_text("no log")
    Path("cut").write_bytes(Path("a.lekha").read_bytes()[:-40])
    results = printed("""
from lekha import *
results = [open is lekha.open]
for text in ['open("none")', 'open("text")', 'open("a.lekha", rank="x")', 'open("a.lekha").table("posx")',
             'open("a.lekha").table("posix", ["raeds"])', 'open("cut").table("posix").to_pandas()',
             'open("cut").summary()']:
    try:
        eval("lekha." + text)
    except Exception as error:
        results.append(f"{type(error).__name__}: {error}")
log = lekha.open("cut", allow_damage=True)
print([*results, len(log.table("posix").to_pandas()), len(log.damage)])
""")
    assert results[0] is False and results[-2:] == [4, 1]
    for result, (kind, word) in zip(results[1:-2], [
            ("FileNotFoundError", "none"), ("LogError", "not a log"), ("ValueError", "'x'"), ("KeyError", "posix"),
            ("ValueError", "nearest is reads"), ("DamagedLogError", "cut"), ("DamagedLogError", "cut")], strict=True):
        assert result.startswith(kind) and word in result

"""lekha-query, checked against the same statement on a plain copy of the tables in Python's SQLite."""
import csv
import io
import random
import sqlite3
from pathlib import Path

import pytest

from support import logs
from support.archive import index, query, write_job
from support.tools import BUILD, run

BIG_ID = 2 ** 64 - 2


@pytest.fixture
def copy():
    """Writes in.lekha, and returns a database with the same rows."""
    chance = random.Random(1)
    posix = [dict(rank=rank, id=file, bytes_written=chance.choice([None, 0, 5, 2 ** 60 + 1]),
                  f_write_time=chance.random())
             for rank in range(40) for file in chance.sample([1, 2, 3, 4, BIG_ID], 3)]
    names = {1: "/a", 2: "/b", 3: "/B", BIG_ID: "/big"}
    logs.write("in.lekha", [logs.job(nprocs=40)], names, process=lambda rank: dict(host=f"n{rank % 3}"), posix=posix)
    database = sqlite3.connect(":memory:")
    database.executescript("""CREATE TABLE posix (rank INTEGER, process INTEGER, id TEXT, id_name TEXT,
        bytes_written INTEGER, f_write_time REAL); CREATE TABLE names (id TEXT, name TEXT);
        CREATE TABLE processes (process INTEGER, host TEXT)""")
    database.executemany("INSERT INTO posix VALUES (?, ?, ?, ?, ?, ?)", [
        (row["rank"], row["rank"], str(row["id"]), names.get(row["id"]), row["bytes_written"], row["f_write_time"])
        for row in posix])
    database.executemany("INSERT INTO names VALUES (?, ?)", [(str(key), name) for key, name in names.items()])
    database.executemany("INSERT INTO processes VALUES (?, ?)", [(rank, f"n{rank % 3}") for rank in range(40)])
    return database


@pytest.mark.parametrize("sql", [
    "SELECT rank, id, id_name, bytes_written, f_write_time FROM posix",
    "SELECT count(*), count(bytes_written), count(id_name) FROM posix; -- all",
    f"SELECT rank FROM posix WHERE id = '{BIG_ID}' OR id = 2",
    "SELECT name, host, max(bytes_written) FROM posix JOIN names USING (id) JOIN processes USING (process)"
    " GROUP BY 1, 2",
    "SELECT rank, name FROM posix LEFT JOIN names USING (id) WHERE name IS NULL",
    "SELECT a.rank, b.rank FROM posix a JOIN posix b ON a.bytes_written = b.bytes_written AND a.id_name = b.id_name",
    "SELECT a.rank, b.id FROM posix a JOIN posix b ON a.rank = b.id",
    "SELECT count(*) FROM posix a JOIN posix b ON a.rank + 0.0 = b.rank AND a.f_write_time < b.f_write_time",
    "SELECT count(*) FROM posix JOIN names ON id_name = name COLLATE NOCASE",
    "SELECT count(*) FROM names, processes",
    "SELECT host, (SELECT count(*) FROM posix WHERE posix.process = p.process AND id IN (1, 3)) FROM processes p",
    "SELECT rank, rank() OVER (ORDER BY f_write_time) FROM posix"
    " WHERE id_name IN (SELECT name FROM names WHERE id < '3')",
])
def test_a_statement_gives_what_it_gives_on_real_tables(copy, sql):
    expected = sorted(copy.execute(sql).fetchall(), key=repr)
    assert sorted(query(sql, "in.lekha"), key=repr) == expected != []


def test_derived_tables_join_the_others_in_a_small_folder_a_large_one_and_an_index():
    for number in range(40):
        write_job(f"logs/{number // 5}/{39 - number}", number, uid=number % 2)
    sums = "SELECT uid, sum(f.bytes_written) FROM job_totals JOIN {} f USING (job) GROUP BY 1"
    index("logs")
    everything = [(0, sum(range(1000, 1040, 2))), (1, sum(range(1001, 1040, 2)))]
    assert query(sums.format("posix"), "logs") == query(sums.format("job_files"), "logs") == everything
    assert query(sums.format("job_files"), "site.db") == everything
    assert query(sums.format("job_files"), "logs/0") == [(0, 3006), (1, 2004)]
    assert query("SELECT sum(bytes_written) FROM job_totals", "--path", "*out3", "logs") == [(1003,)]
    assert query("SELECT DISTINCT user_name(uid - 1) FROM job_totals WHERE uid", "site.db") == [("root",)]


@pytest.mark.parametrize("source", ["a.lekha", "site.db"])
@pytest.mark.parametrize("sql", [
    "DELETE FROM job_totals", "DROP TABLE job_files", "UPDATE job_totals SET uid = 0 RETURNING uid",
    "VACUUM INTO 'new'", "ATTACH 'new' AS other", "PRAGMA user_version = 9", "SELECT 1; DELETE FROM job_totals",
    "CREATE TABLE x (y)", "BEGIN", " -- nothing"])
def test_nothing_is_ever_changed(source, sql):
    index(write_job("a.lekha", 0))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "SELECT" in run("lekha-query", "--", sql, source, status=1).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("source", ["a.lekha", "site.db"])
@pytest.mark.parametrize("sql, words", [
    ("SELECT * FROM job_total", ["job_total;", "did you mean job_totals?", "job_files"]),
    ("SELECT t.bytes_writen FROM job_totals t", ["bytes_writen", "did you mean bytes_written?", "run_seconds"]),
    ('SELECT "app" FROM job_totals', ["no such column", "single quotes"]),
    ("SELEC 1", ['"SELEC"', "syntax error"]),
    ("SELECT abs(-9223372036854775808) FROM job_totals", ["overflow"]),
])
def test_errors_name_what_is_wrong(source, sql, words):
    index(write_job("a.lekha", 0))
    done = run("lekha-query", sql, source, status=1)
    assert all(word in done.stderr for word in words) and not done.stdout


@pytest.mark.parametrize("start", ["-- bytes = all\n", "--bytes\r\n", "\ufeff/* bytes */"])
def test_sql_may_come_from_a_file_that_begins_with_a_comment(start):
    assert query(start + "SELECT bytes_written FROM posix; -- done\n", write_job("a.lekha", 0)) == [(1000,)]


def test_tables_and_columns_can_be_listed():
    index(write_job("a.lekha", 0))
    listed = [{line.split()[0] for line in run("lekha-query", *words).stdout.splitlines()}
              for words in (["--tables", "a.lekha"], ["--tables", "site.db"], ["--tables"], ["--columns", "POSIX"])]
    assert [{"posix", "stdio", "logs", "id_name"} & each for each in listed] == [
        {"posix"}, {"logs"}, {"posix", "stdio"}, {"id_name"}]


def test_text_stays_text_in_each_form():
    name = '=cmd,"x"\n\x1b[31m'
    write_job("a.lekha", 0, {name: 1})
    sql = "SELECT id_name, NULL, x'00ff', 0.1 + 0.2, 1 AS n, 2 AS n FROM posix"
    assert query(sql, "a.lekha") == [(name, None, "00ff", 0.1 + 0.2, 1, 2)]
    rows = list(csv.reader(io.StringIO(run("lekha-query", "--csv", sql, "a.lekha").stdout)))
    assert rows[1] == ["'" + name, "", "00ff", repr(0.1 + 0.2), "1", "2"]
    assert run("lekha-query", sql, "a.lekha").stdout.splitlines()[1].split() == [
        '=cmd,"x"\\x0a\\x1b[31m', "NULL", "00ff", "0.3", "1", "2"]


def test_a_damaged_log_gives_its_intact_rows_and_says_so():
    Path("cut").write_bytes(write_job("a.lekha", 0).read_bytes()[:-40])
    assert query("SELECT bytes_written FROM posix", "cut", status=3) == [(1000,)]


def test_each_job_of_a_log_has_its_own_mounts():
    jobs = [logs.job(job=number, run=number) for number in range(3)]
    mounts = [dict(job=job, path=path, type="ext4") for job, path in [(2, "/a"), (0, "/a/b"), (2, "/"), (0, "/")]]
    log = logs.write("in.lekha", jobs, mounts=mounts, posix=[dict(job=job, id="/a/b/f", opens=1) for job in range(3)])
    shown = run("lekha-query", "--csv", "SELECT job, mount FROM job_filesystems", log).stdout
    assert shown.split()[1:] == ["0,/a/b", "1,", "2,/a"]


def test_the_text_of_a_table_with_many_columns_has_them_all(copy):
    sql = "SELECT " + ", ".join(f"{number} AS c{number}" for number in range(300))
    head, row = run("sh", "-c", '"$0" "$1" in.lekha | head -c 100000', BUILD / "bin/lekha-query",
                    sql).stdout.splitlines()
    assert (head.split(), row.split()) == ([f"c{n}" for n in range(300)], [str(n) for n in range(300)])
    assert len(head) == len(row) == sum(len(f"  c{n}") for n in range(300))

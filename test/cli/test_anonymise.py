"""Anonymising hides every text and id, and leaves the measurements and the links between rows."""
import re
from pathlib import Path

import pytest

from support import darshan, native
from support.archive import contents, index, write_job
from support.darshan import FILE, build, column, record, tables
from support.listing import job, make_log
from support.listing import record as row
from support.tools import ROOT, run

SECRET_ID, SECRET_NUMBER = 0x1122334455667788, 987654
PUBLIC = {("jobs", "source"), ("jobs", "source_version"), ("mounts", "type"), ("cp", "fs_type"), ("modules", "module"),
          ("notices", "kind"), ("mpi_calls", "function"), ("mpi_trace", "function"), ("mpi_collectives", "function"),
          ("tau_timers", "metric"), ("site_calls", "function")}
NUMBERS = {"uid", "job_id", "pid", "parent_pid", "csjobid", "application_id", "run", "oid_hi", "oid_lo",
           "stack", "caller"}
PLACES_IN_CODE = {("stack_frames", "line"), ("stack_frames", "offset")}


def id_columns(table):
    page = (ROOT / "docs/tables.md").read_text().split(f"\n## {table}\n")[1].split("\n## ")[0]
    return re.findall(r"`(\w+)` \| u64 \| name ", page)


def secret_row(table):
    ids = id_columns(table)
    return {name: ("open" if kind == "text" else 0) if (table, name) in PUBLIC else "/secret" if kind == "text" else
            SECRET_ID if name in ids else SECRET_NUMBER if name in NUMBERS or (table, name) in PLACES_IN_CODE else
            0 if name == "job" else 1
            for name, kind in native.TABLES[table].columns.values()}


def test_no_text_or_id_of_any_table_survives_and_all_else_does():
    before = {table: [secret_row(table)] for table in native.STORED}
    after, _ = tables(native.write("in.lekha", before), "--obfuscate", "--key", 5)
    new_id = after["names"][0]["id"]
    assert new_id != SECRET_ID
    for table, (old,) in before.items():
        for name, value in after[table][0].items():
            if old[name] == SECRET_ID:
                assert value == new_id, (table, name)
            elif old[name] in ("/secret", SECRET_NUMBER):
                assert value != old[name] and "secret" not in str(value), (table, name)
            elif name != "thread":
                assert value == old[name], (table, name)
    assert after["trace"][0]["thread"] != 1


def test_without_a_key_two_copies_share_nothing_that_was_hidden():
    """So nobody can confirm a guess by anonymising it and comparing."""
    before = {table: [secret_row(table)] for table in native.STORED}
    first, second = (tables(native.write("in.lekha", before), "--obfuscate")[0] for _ in range(2))
    hidden = [(table, name) for table, (row,) in before.items() for name, value in row.items()
              if value in (SECRET_ID, SECRET_NUMBER, "/secret") and (table, name) != ("notices", "text")]
    assert len(hidden) > 50
    assert [(table, name) for table, name in hidden if first[table][0][name] == second[table][0][name]] == []
    assert first["posix"][0]["id"] == first["trace"][0]["id"] == first["names"][0]["id"]


def test_the_tables_derived_from_an_anonymised_log_keep_its_totals_and_no_secret():
    write_job("in.lekha", 1, {"/scratch/secret/file": 77}, uid=SECRET_NUMBER, command="/secret/program")
    run("lekha-convert", "--obfuscate", "in.lekha", "out.lekha")
    index("out.lekha")
    rows = contents()
    assert all(77 in rows[table][0] for table in ("job_totals", "job_filesystems", "job_files"))
    assert not re.search(f"secret|scratch|{SECRET_NUMBER}", str(rows).replace(str(Path.cwd()), ""))


@pytest.mark.parametrize("part, field", [("uid", "uid"), ("jobid", "job_id"), ("exe", "command"), ("names", "run")])
def test_each_part_alone_draws_a_key_too(part, field):
    log = build({"POSIX": (4, record()[0])})
    first, second = (tables(log, f"--obfuscate_{part}")[0]["jobs"][0][field] for _ in range(2))
    assert first != second


def test_no_column_of_hashes_escapes_the_rules():
    """A hash that is no id of a name would stay as it is, and could confirm a guess. A new one needs a rule."""
    page = (ROOT / "docs/tables.md").read_text()
    assert set(re.findall(r"`(\w+)` \| u64 \| (?!name |count |bytes )", page)) <= NUMBERS


def test_the_parts_give_darshans_values():
    """The expected values are what darshan-convert 3.5.0 makes of this log."""
    read, _ = tables(build({"POSIX": (4, record()[0])}), "--key", 7, "--obfuscate_uid", "--obfuscate_jobid",
                     "--obfuscate_exe", "--obfuscate_names")
    assert column(read["jobs"], "uid", "job_id", "command") == [(853124968, 3361374412, "2384283921")]
    assert column(read["names"], "name")[0] == "/scratch/1595844853"


@pytest.mark.parametrize("part, changed", [("uid", {"uid"}), ("jobid", {"job_id"}), ("exe", {"command", "component"}),
                                           ("names", {"name", "id"})])
def test_each_part_hides_only_its_own(part, changed):
    log = build({"POSIX": (4, record()[0])})
    before, after = tables(log)[0], tables(log, f"--obfuscate_{part}")[0]
    assert {name for table in ("jobs", "names", "mounts", "metadata")
            for name, value in before[table][0].items() if after[table][0][name] != value} == changed | {"run"}


def test_one_file_stays_one_file_across_logs_under_one_key():
    logs = [build({"POSIX": (4, record()[0])}), make_log(names={FILE: darshan.NAMES[FILE]}, posix=[row(id=FILE)])]

    def hidden(log, key):
        read, _ = tables(log, "--obfuscate", "--key", key)
        return read["posix"][0]["id"], dict(column(read["names"], "id", "name"))[read["posix"][0]["id"]]

    assert hidden(logs[0], 1) == hidden(logs[1], 1)
    assert not set(hidden(logs[0], 1)) & set(hidden(logs[0], 2))


def test_a_hidden_file_stays_on_its_hidden_mount():
    run("lekha-convert", "--obfuscate", build({"POSIX": (4, record()[0])}), "out.darshan")
    line = next(line for line in run("lekha-parser", "out.darshan").stdout.splitlines() if "POSIX_OPENS" in line)
    assert re.search(r"\t100\t(/\d+)/\d+\t\1\tlustre$", line)
    assert darshan.take_apart("out.darshan").metadata.startswith("lib_ver=3.4.7\n")


def test_the_names_that_tools_go_by_stay():
    names = {1: "<STDOUT>", 2: "heatmap:POSIX", 3: "MPI_Send", 4: "MPI_secret"}
    log = make_log(names=names, stdio=[row("stdio")], regions=[row("regions", id=4)],
                   mpi_calls=[dict(job=0, process=0, rank=0, function=3, site=0)])
    read, _ = tables(log, "--obfuscate")
    assert column(read["names"], "id", "name")[:3] == list(names.items())[:3]
    assert read["names"][3]["name"].isdigit() and read["regions"][0]["id"] == read["names"][3]["id"]
    assert (column(read["stdio"], "id"), column(read["mpi_calls"], "function", "site")) == ([1], [(3, 0)])


def test_names_whose_short_hashes_collide_stay_distinct():
    read, _ = tables(make_log(jobs=[job()], mounts=[], names={1: "label4292", 2: "label31733"}), "--obfuscate",
                     "--key", 0)
    first, second = column(read["names"], "name")
    assert second.startswith(first + "-")


def test_the_path_of_a_damaged_input_is_not_stored():
    Path("logs").mkdir()
    log = build({"POSIX": (4, record()[0])}, "logs/secret.darshan")
    log.write_bytes(log.read_bytes()[:-1])
    read, messages = tables("logs", "--obfuscate", status=3)
    assert "secret" in messages and "secret" not in str(read)
    assert "damaged" in column(read["notices"], "kind")

"""Profiles a command and gives its log as tables."""
import os
from pathlib import Path

from support import native
from support.tools import BUILD, RUNTIME, program, run


class Profile:
    """A log, read by the independent reader. `done` is the finished command, if there was one."""

    def __init__(self, path, done=None, only=None):
        self.path, self.done, self.tables = Path(path), done, native.read(path, only)
        self.names = {row["id"]: row["name"] for row in self.tables["names"]}
        self.job = self.tables["jobs"][0]
        self.processes = self.tables["processes"]

    def rows(self, table, name):
        """The rows of a file, named from the working directory, or of a label such as <STDOUT>."""
        name = str(name)
        name = name if name.startswith(("<", "heatmap:")) else os.path.join(os.getcwd(), name)
        return [row for row in self.tables[table] if self.names.get(row["id"]) == name]

    def row(self, table, name):
        (row,) = self.rows(table, name)
        return row

    def total(self, name, column, tables=("posix", "stdio")):
        return sum(row[column] for table in tables for row in self.rows(table, name))

    def moved(self, name):
        """(bytes read, bytes written), POSIX and STDIO together."""
        return self.total(name, "bytes_read"), self.total(name, "bytes_written")

    def transfers(self, name):
        """(operation, offset, length) of each traced read and write, in order of their ends."""
        rows = sorted(self.rows("trace", name), key=lambda row: row["end"])
        return [("rw"[row["operation"]], row["offset"], row["length"]) for row in rows if row["operation"] < 2]

    def notices(self, kind):
        return [row["text"] for row in self.tables["notices"] if row["kind"] == kind]


def profile(*command, trace=False, log="run.lekha", only=None, wrapper=(), **options):
    """Runs a command under lekha-run, and that under `wrapper`. The options are those of tools.run."""
    launcher = [*wrapper, BUILD / "bin/lekha-run", "-o", log, *["--trace"] * trace, "--"]
    return Profile(log, run(*launcher, *command, **options), only)


def preload(log="run.lekha", **settings):
    """The environment that profiles a command without the launcher."""
    return {"LD_PRELOAD": str(RUNTIME), "LEKHA_LOGFILE": os.path.abspath(log), **settings}


def spools():
    """What is in this test's spool folder."""
    return sorted(Path(os.environ["LEKHA_SPOOL"]).iterdir())


def cases(name, *flags):
    """Builds test/runtime/programs/NAME.c, which is run with the name of one of its cases."""
    return program(f"test/runtime/programs/{name}.c", *flags)


def pick(row, *columns):
    return tuple(row[column] for column in columns)

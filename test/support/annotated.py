"""Runs scripts of annotations; test/runtime/programs/annotate.c gives their words."""
from support import tools
from support.profile import profile

LINK = (f"-L{tools.BUILD}/lib", f"-Wl,-rpath,{tools.BUILD}/lib", "-llekha")


def command(script):
    return [tools.program("test/runtime/programs/annotate.c", *LINK), *script.split()]


def annotated(script, **options):
    return profile(*command(script), **options)


def by_name(log, table):
    """The rows of a table in which no name has two."""
    rows = {log.names[row["id"]]: row for row in log.tables[table]}
    assert len(rows) == len(log.tables[table])
    return rows

"""Loading a trace into a pandas data frame, beside PyDarshan."""
import os
import subprocess
import sys
from collections.abc import Iterator

from harness import Figure, Setup, measure

EVENTS = int(os.environ.get("LEKHA_BENCH_EVENTS", "10000000"))
OURS = "import lekha; print(len(lekha.open('{}').table('trace').to_pandas()))"
THEIRS = """
import darshan, pandas
records = darshan.DarshanReport('trace.darshan', read_all=True).records['DXT_POSIX'].to_df()
print(len(pandas.concat(record[side] for record in records for side in ('read_segments', 'write_segments'))))
"""


def figures(setup: Setup) -> Iterator[Figure]:
    """Each side's time is that of a whole Python, and includes the import of pandas."""
    measure([setup.command("lekha-run"), "--trace", "-o", "trace.lekha", "dd", "if=/dev/zero", "of=out", "bs=1",
             f"count={EVENTS}", "status=none"])
    measure([setup.command("lekha-convert"), "trace.lekha", "trace.darshan"], quiet=True)
    environment = {"LD_LIBRARY_PATH": f"{setup.darshan}/lib"}
    has_peer = subprocess.run([sys.executable, "-c", "import darshan"], env=os.environ | environment,
                              stderr=subprocess.DEVNULL).returncode == 0
    peer = measure([sys.executable, "-c", THEIRS], environment, keep_output=True) if has_peer else None
    assert not peer or int(peer.output) >= EVENTS
    for log in "trace.lekha", "trace.darshan":
        ours = min((measure([sys.executable, "-B", "-c", OURS.format(log)], {"PYTHONPATH": setup.build / "lib/lekha"},
                            keep_output=True) for _ in range(3)), key=lambda usage: usage.seconds)
        assert int(ours.output) >= EVENTS
        yield Figure(f"{EVENTS:,} events of {log} into a data frame", "s", ours.seconds, peer.seconds if peer else None,
                     ratio=1 / 20, peer_name="PyDarshan")
        yield Figure("Its peak memory", "MiB", ours.peak_mib, peer.peak_mib if peer else None, peer_name="PyDarshan")

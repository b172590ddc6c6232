"""Every command that reads logs, in each of its modes, and a way to run one within bounds."""
import resource

from support.tools import BUILD, run

IS_SANITIZED = b"__asan_init" in (BUILD / "bin/lekha-parser").read_bytes()

# IN stands for the input, and a word that starts with OUT for an output.
MODES = [mode for mode in [
    "lekha-parser --all --file-list-detailed --regions --mpi --extra IN",
    "lekha-dxt-parser --all-events IN",
    "lekha-convert IN OUT.lekha",
    "lekha-convert --obfuscate IN OUT.darshan",
    "lekha-merge -k --shared-redux -o OUT.lekha IN IN",
    "lekha-report --jobs -o OUT.txt IN",
    "lekha-report --json -o OUT.json IN",
    "lekha-report --html OUT.html IN",
    "lekha-diff -o OUT.txt IN IN",
    "lekha-to-json -k -o OUT.json IN",
    "lekha-to-json -k --layout workflow -o OUT.json IN",
    "lekha-to-json -k --layout perfetto -o OUT.json IN",
    "lekha-to-csv -k -o OUT.csv IN",
    "lekha-to-h5 -k -o OUT.h5 IN",
    "lekha-to-otf -k -o OUT.otf IN",
    "lekha-to-otf2 -k -o OUT.otf2 IN",
    "lekha-to-adios -k -o OUT.bp IN",
    "lekha-to-adios -k --layout metrics -o OUT.bp IN",
    "lekha-to-adios -k --layout profile -o OUT.bp IN",
] if (BUILD / "bin" / mode.split()[0]).exists()]


def words(mode, source, output="out"):
    return [source if word == "IN" else word.replace("OUT", str(output)) for word in mode.split()]


def bounded(*command, seconds=2, mib=1024, **options):
    """Runs a command that the kernel ends after so much CPU time, and that gets no more memory or disk than `mib`."""
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds * (10 if IS_SANITIZED else 1),) * 2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (mib << 20,) * 2)
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (mib << 20,) * 2)

    return run(*command, preexec_fn=limit, **options)


def fault(mode, source, **options):
    """What is wrong with the way in which the command ends, or None."""
    done = bounded(*words(mode, source), status=None, **options)
    is_orderly = done.returncode == 0 or (done.returncode in (1, 3) and done.stderr)
    if not is_orderly or any(sign in done.stderr for sign in ("out of memory", "File too large")):
        return f"{mode}: exit {done.returncode}: {done.stderr[-1500:]}"
    return None

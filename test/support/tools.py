"""Where the build is, and how tests run commands and build programs."""
import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LEKHA_TEST_BUILD", ROOT / "build"))
CORPUS = Path(os.environ["LEKHA_TEST_CORPUS"]) if os.environ.get("LEKHA_TEST_CORPUS") else None
RUNTIME = BUILD / "lib" / "liblekha.so"


def run(*command, status=0, env=None, timeout=120, text=True, **options):
    """Runs a command, one of ours by its bare name, and checks its exit status unless that is None."""
    words = [str(word) for word in command]
    if words[0].startswith("lekha-"):
        words[0] = str(BUILD / "bin" / words[0])
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    done = subprocess.run(words, env=environment, timeout=timeout, errors="surrogateescape" if text else None,
                          **options)
    assert status is None or done.returncode == status, f"{words} exited {done.returncode}: {done.stderr}"
    return done


def program(source, *flags, compiler=None):
    """Builds a source file, named from the top of the tree, once for each set of flags. Returns the program."""
    source = ROOT / source
    command = [compiler or os.environ.get("CC", "cc"), "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}/include",
               f"-I{ROOT}/test", str(source), *map(str, flags), "-pthread"]
    headers = b"".join(path.read_bytes() for path in sorted(source.parent.glob("*.h")))
    folder = BUILD / "programs" / hashlib.sha256(repr(command).encode() + source.read_bytes() +
                                                 headers).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / source.stem).exists():
            run(*command, "-o", folder / source.stem, cwd=folder)
    return folder / source.stem

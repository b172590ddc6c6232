"""The README's quick start, word for word."""
import os
import re
from pathlib import Path

from support.tools import BUILD, ROOT, run


def test_it_shows_names_sizes_and_times_with_no_setting():
    (commands,) = re.findall(r"```sh\n(export PATH.*?)```", (ROOT / "README.md").read_text(), re.S)
    os.symlink(BUILD, "build")
    Path("in").write_bytes(bytes(100000))
    printed = run("sh", "-ec", commands).stdout
    out = re.escape(os.path.abspath("out"))
    assert re.search(rf"(?m)^ +[\d.]+ [mµun]?s +0 B +97.7 KiB .* {out}$", printed)
    assert re.search(rf"\tPOSIX_BYTES_WRITTEN\t100000\t{out}\t", printed)
    assert re.search(r"(?m)^ X_POSIX +0 +write +3 +90000 +10000 ", printed)

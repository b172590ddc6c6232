"""Builds the wheel for pip.

The work is make's, so a general backend would add only a download, which clusters often forbid.
"""
import base64
import hashlib
import os
import re
import subprocess
import sysconfig
import tempfile
import zipfile
from pathlib import Path
from typing import Dict, Optional

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r'LEKHA_VERSION "(.*)"', (ROOT / "include/lekha/version.h").read_text())[0]
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
INFO = f"lekha-{VERSION}.dist-info"
METADATA = f"""Metadata-Version: 2.1
Name: lekha
Version: {VERSION}
Summary: Reads the logs of the lekha profiler as tables, and marks regions in profiled programs
Requires-Python: >=3.6
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
"""
WHEEL = f"Wheel-Version: 1.0\nGenerator: lekha\nRoot-Is-Purelib: false\nTag: {TAG}\n"


def _build_library(folder: str) -> bytes:
    library = f"{folder}/lib/liblekha-log.so.0"
    subprocess.run(["make", "-s", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={folder}",
                    "CFLAGS=" + os.environ.get("CFLAGS", "-O2"), library], cwd=ROOT, check=True)
    return Path(library).read_bytes()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def build_wheel(wheel_directory: str, config_settings: Optional[Dict[str, str]] = None,
                metadata_directory: Optional[str] = None) -> str:
    """The setting `build` names a folder in which make has built lekha already."""
    files = {f"lekha/{path.name}": path.read_bytes()
             for path in sorted((ROOT / "python/lekha").iterdir()) if path.is_file()}
    built = (config_settings or {}).get("build")
    with tempfile.TemporaryDirectory() as folder:
        files["lekha/liblekha-log.so.0"] = ((ROOT / built / "lib/liblekha-log.so.0").read_bytes() if built
                                            else _build_library(folder))
    files.update({f"{INFO}/METADATA": METADATA.encode(), f"{INFO}/WHEEL": WHEEL.encode()})
    record = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{INFO}/RECORD"] = f"{record}{INFO}/RECORD,,\n".encode()
    name = f"lekha-{VERSION}-{TAG}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for member, content in files.items():
            entry = zipfile.ZipInfo(member)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return name

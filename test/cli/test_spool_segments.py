"""A spool of version 1 may keep extents in System V shared memory."""
import ctypes
import struct
from pathlib import Path

from support.profile import Profile
from support.tools import BUILD, ROOT, run

SEGMENT_COUNT_AT, IPC_PRIVATE, IPC_RMID = 632, 0, 0
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p


def test_a_segment_is_read_and_removed_with_its_spool():
    spool = bytearray((ROOT / "test/data/counted-1.spool").read_bytes())
    extent = bytes(spool[spool.rindex(b"LKEXTENT"):])
    segment = libc.shmget(IPC_PRIVATE, len(extent), 0o600)
    try:
        address = libc.shmat(segment, None, 0)
        ctypes.memmove(address, extent, len(extent))
        libc.shmdt(ctypes.c_void_p(address))
        struct.pack_into("IIi", spool, SEGMENT_COUNT_AT, 1, 0, segment + 1)
        struct.pack_into("4096s", spool, SEGMENT_COUNT_AT + 8 + 512 * 4, bytes(Path("run.lekha").absolute()))
        Path("old.spool").write_bytes(spool[:-len(extent)])
        run(BUILD / "lib/lekha/lekha-pack", "old.spool")
    finally:
        was_left = libc.shmctl(segment, IPC_RMID, None) == 0
    assert Profile("run.lekha").row("posix", "/tmp/demo-data/out")["bytes_written"] == 100000
    assert not was_left and not Path("old.spool").exists()

"""Lustre layouts, from a mock that gives attributes built from the structs of lustre_user.h."""
import random
import struct
from pathlib import Path

from support.mpi import OPEN_MPI
from support.profile import Profile, pick, profile
from support.tools import program, run

MIB, END = 1 << 20, 2**64 - 1
RAID0, MDT, OVERSTRIPED, RELEASED, IN_USE = 1, 0x100, 0x200, 1 << 31, 0x10
COLUMNS = "component stripe_size stripe_count stripe_pattern ext_start ext_end mirror_id pool_name ost_id".split()


def plain(targets, size=MIB, pool=None, pattern=RAID0, count=None):
    """A lov_user_md_v1, or with a pool a lov_user_md_v3."""
    magic = 0x0BD10BD0 if pool is None else 0x0BD30BD0
    head = struct.pack("<II16xIHH", magic, pattern, size, len(targets) if count is None else count, 0)
    return head + (pool or "").encode().ljust(0 if pool is None else 16, b"\0") + b"".join(
        struct.pack("<16xII", 0, target) for target in targets)


def composite(*components):
    """A lov_comp_md_v1 of (start, end, flags, mirror, layout)."""
    offset, entries = 32 + 48 * len(components), b""
    for number, (start, end, flags, mirror, layout) in enumerate(components):
        entries += struct.pack("<IIQQII16x", mirror << 16 | number + 1, flags, start, end, offset, len(layout))
        offset += len(layout)
    return struct.pack("<IIIHH16x", 0x0BD60BD0, offset, 1, 0, len(components)) + entries + b"".join(
        component[4] for component in components)


def mocked(*command, kind="lustre", env=None, **layouts):
    for name, layout in layouts.items():
        Path(f"{name}.lov").write_bytes(layout)
    return profile(*command, wrapper=[program("test/runtime/programs/lustre_mock.c"), kind], env=env)


def layout_of(log, name):
    return [tuple(-1 if value is None else value for value in pick(row, *COLUMNS)) for row in log.rows("lustre", name)]


def touching(*names):
    return "sh", "-c", "for name; do echo data > $name; done", "sh", *names


def test_plain_wide_and_composite_layouts_reach_both_kinds_of_log():
    log = mocked(*touching("one", "pooled", "wide", "mixed", "released", "bare"), one=plain([7]),
                 pooled=plain([3, 3], 4 * MIB, "flash", RAID0 | OVERSTRIPED), wide=plain(range(2000)),
                 mixed=composite((0, 65536, IN_USE, 1, plain([], 65536, pattern=MDT)),
                                 (65536, END, IN_USE, 1, plain([4, 9], pool="disk")),
                                 (0, END, IN_USE | 1, 2, plain([1])), (0, END, 0, 3, plain([], count=65535))),
                 released=plain([], count=4, pattern=RAID0 | RELEASED))
    expected = dict(one=[(1, MIB, 1, 0, 0, -1, 0, "", 7)], pooled=[(1, 4 * MIB, 2, 4, 0, -1, 0, "flash", 3)] * 2,
                    wide=[(1, MIB, 2000, 0, 0, -1, 0, "", target) for target in range(2000)],
                    mixed=[(1, 65536, 0, 2, 0, 65536, 1, "", -1), (2, MIB, 2, 0, 65536, -1, 1, "disk", 4),
                           (2, MIB, 2, 0, 65536, -1, 1, "disk", 9), (3, MIB, 1, 0, 0, -1, 2, "", 1)],
                    released=[], bare=[])
    assert {name: layout_of(log, name) for name in expected} == expected and not log.notices("layout")
    assert {pick(row, "num_components", "num_stripes") for row in log.rows("lustre", "mixed")} == {(3, 3)}
    run("lekha-convert", "run.lekha", "run.darshan")
    run("lekha-convert", "run.darshan", "back.lekha")
    assert {name: layout_of(Profile("back.lekha"), name) for name in expected} == expected


def test_components_that_writes_reach_are_recorded_at_close_or_at_exit():
    first, second = (0, MIB, IN_USE, 0, plain([2])), (MIB, END, IN_USE, 0, plain([5, 6]))
    names = "closed", "left_open", "streamed"
    for name in names:
        Path(f"{name}.grown").write_bytes(composite(first, second))
    script = "dd if=/dev/zero of=closed count=1; exec 3> left_open; echo data >&3; echo data | tee streamed"
    log = mocked("bash", "-c", script, **dict.fromkeys(names, composite(first, (MIB, END, 0, 0, plain([], count=2)))))
    assert [[row[-1] for row in layout_of(log, name)] for name in names] == [[2, 5, 6]] * 3


def test_damaged_layouts_are_left_out_with_a_notice():
    whole = composite((0, MIB, IN_USE, 0, plain([1, 2], pool="p")), (MIB, END, IN_USE, 0, plain([3])))
    damaged = {f"cut{size}": whole[:size] for size in range(1, len(whole), 7)}
    damaged |= dict(magic=b"\xff" * 64, short=plain([1], count=2), backwards=composite((9, 1, IN_USE, 0, plain([1]))),
                    nested=composite((0, END, IN_USE, 0, whole)), beyond=whole[:56] + b"\xf0\xff\xff\xff" + whole[60:])
    chance = random.Random(1)
    altered = {f"altered{n}": bytes(chance.randrange(256) if chance.random() < 0.02 else byte for byte in whole)
               for n in range(100)}
    log = mocked(*touching("whole", *damaged, *altered), whole=whole, **damaged, **altered)
    assert [name for name in damaged if layout_of(log, name)] == [] and len(layout_of(log, "whole")) == 3
    assert len(log.notices("layout")) == 1 and {log.moved(name)[1] for name in altered} == {5}


def test_nothing_is_asked_of_other_file_systems_or_with_the_module_off():
    assert not mocked(*touching("f"), kind="plain", f=plain([1])).tables["lustre"]
    assert not mocked(*touching("f"), env={"DARSHAN_MOD_DISABLE": "LUSTRE"}).tables["lustre"]
    assert not Path("requests").exists()


def test_enabling_the_module_by_name_gets_no_warning():
    log = mocked(*touching("f"), env={"DARSHAN_MOD_ENABLE": "LUSTRE"}, f=plain([1]))
    assert log.tables["lustre"] and log.done.stderr == ""


def test_a_file_that_ranks_share_has_one_record():
    source = Path("ranks.c")
    source.write_text("#include <mpi.h>\n#include <stdio.h>\n"
                      'int main(void) { MPI_Init(0, 0); fputs("data", fopen("f", "a")); return MPI_Finalize(); }')
    log = mocked(*OPEN_MPI.launcher, "-n", "2", OPEN_MPI.program(source.resolve()), f=plain([8, 9]))
    assert [pick(row, "rank", "ost_id") for row in log.rows("lustre", "f")] == [(-1, 8), (-1, 9)]

"""Files are grouped by the patterns of their names, and by their folders."""
import fnmatch
import random
import string

import pytest

from support.reports import job_log, report, table_rows
from support.tools import run

READ = dict(opens=1, reads=1, writes=0, bytes_read=1000, bytes_written=0, f_read_time=0.001)


def words(count, seed=1):
    chance = random.Random(seed)
    return ["".join(chance.choices(string.ascii_lowercase[6:], k=8)) for _ in range(count)]


def groups(*rows, **options):
    job_log(posix=[READ | (row if isinstance(row, dict) else dict(id=row)) for row in rows], **options)
    return {group["name"]: group["files"] for group in report("--top", 100, "in.lekha")["file_groups"]}


@pytest.mark.parametrize("names, pattern", [
    ([f"/u12/v2/img_{n}.jpg" for n in range(4000)], "/u12/v2/img_*.jpg"),
    ([f"/run7/step{step:03}/rank{rank}.v2.h5" for step in range(9) for rank in range(12)], "/run7/step*/rank*.v2.h5"),
    ([f"/ior.dat.{n:08}" for n in range(8)], "/ior.dat.*"),
    ([f"/cache/{random.Random(n).getrandbits(128):032x}" for n in range(50)], "/cache/*"),
    ([f"/data/{word}.png" for word in words(50)], "/data/*.png"),
    ([f"/train/{kind}/{word}.JPEG" for kind in words(10) for word in words(20, kind)], "/train/*/*.JPEG"),
    ([f"/train/{kind}/{n}/scan.nii" for kind in words(30) for n in range(2)], "/train/*/*/scan.nii"),
    ([f"/d/{letter}{word}.txt" for letter in "éè" for word in words(10)], "/d/*.txt"),
])
def test_a_data_set_is_one_group_whose_pattern_selects_it(names, pattern):
    assert groups(*names, "/elsewhere/input.cfg") == {pattern: len(names)}
    assert fnmatch.filter(names, pattern) == names
    assert report("--path", pattern, "in.lekha")["total"]["bytes_read"] == 1000 * len(names)


def test_unlike_files_and_one_that_outweighs_its_group_stay_apart():
    numbered = [f"/d/{kind}{n}.nc" for kind in ("in", "out") for n in range(20)]
    assert groups(*numbered, "/d/mesh.nc", "/d/a1.txt", "/d/a2.txt", dict(id="/d/out99.nc", bytes_read=10**6)) == {
        "/d/in*.nc": 20, "/d/out*.nc": 20}


@pytest.mark.parametrize("log", ["in.lekha", "in.darshan"])
def test_a_file_for_each_rank_and_step_is_one_line_with_the_time_of_its_slowest_rank(log):
    groups(*(dict(id=f"/out/s{step}.r{rank}.bin", rank=rank, f_read_time=1.0 + rank) for step in range(10)
             for rank in range(4)), "/in.cfg")
    run("lekha-convert", "in.lekha", "in.darshan")
    (group,) = report(log)["file_groups"]
    assert [group[key] for key in ("seconds", "total_seconds", "ranks", "bytes_read")] == [40, 100, 4, 40_000]
    assert [row[-2:] for row in table_rows(run("lekha-report", log).stdout, "Top files")] == [
        ["40", "/out/s*.r*.bin"], ["1", "/in.cfg"]]
    assert len(table_rows(run("lekha-report", "--top", 41, log).stdout, "Top files")) == 41


def test_scattered_files_are_summed_in_the_deepest_folders_that_hold_much():
    groups(*(f"/env/lib/{package}/a.{package}" for package in words(60)), *(f"/env/lib/big/a.{w}" for w in words(30)),
           *(f"/home/me/a.{word}" for word in words(20)), "/tmp/little")
    assert [(folder["name"], folder["files"]) for folder in report("in.lekha")["folders"]] == [
        ("/env/lib/", 60), ("/env/lib/big/", 30), ("/home/me/", 20)]
    assert table_rows(run("lekha-report", "in.lekha").stdout, "Top folders")[0][-2:] == ["60", "/env/lib/"]

"""maint/bootstrap, against a model of apt: files named for the packages that are offered, installed or in conflict."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.tools import ROOT, run

LISTED = {}
for purpose, entries in re.findall(r"(?m)^(\w+) (.*)", (ROOT / "maint/packages.txt").read_text()):
    LISTED.setdefault(purpose, []).extend(entries.split())
ALL = {name for entries in LISTED.values() for entry in entries for name in entry.split("|")}

TOOLS = {
    "id": "echo $USER_ID",
    "dpkg-query": '''for file in installed/*; do
        [ -e "$file" ] && { read -r provides <"$file"; echo "installed ${file#*/} $provides"; }; done''',
    "apt-cache": r'''shift; for name; do
        [ -e "offered/$name" ] && version=1.0 || version='(none)'
        printf '%s:\n  Installed: (none)\n  Candidate: %s\n' "$name" "$version"; done''',
    "apt-get": '''echo "$*" >>calls; [ "$USER_ID" = 0 ] || exit 100
        while [ "${1#-}" != "$1" ]; do shift; done
        [ "$1" = update ] && exit "${UPDATE_STATUS:-0}"
        shift; for name; do [ -e "offered/$name" ] && [ "$name" != "$CONFLICTS" ] || exit 100; done
        for name; do : >"installed/$name"; done'''}


def add_tool(name, script):
    Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
    Path("bin", name).chmod(0o755)


@pytest.fixture(autouse=True)
def model_of_apt(own_folder):
    for folder in "bin", "offered", "installed":
        os.mkdir(folder)
    for name in "sed", "tr", "grep", "awk", "dirname", "env":
        Path("bin", name).symlink_to(shutil.which(name))
    for name, script in TOOLS.items():
        add_tool(name, script)
    for name in ALL:
        Path("offered", name).touch()


def bootstrap(*purposes, status=0, **settings):
    environment = {"PATH": Path.cwd() / "bin", "USER_ID": 0, "CONFLICTS": "", **settings}
    return run(ROOT / "maint/bootstrap", *purposes, env=environment, status=status).stderr


def installed():
    return set(os.listdir("installed"))


def first_choices(*purposes):
    return {entry.partition("|")[0] for purpose in purposes for entry in LISTED[purpose]}


def test_it_installs_what_a_purpose_needs_and_then_leaves_apt_alone():
    bootstrap("build")
    assert installed() == first_choices("required", "build")
    os.remove("calls")
    assert bootstrap("build") == "" and not Path("calls").exists()


@pytest.mark.parametrize("absent, taken", [("libadios-dev", "libadios2-serial-c-dev"),
                                           ("libadios2-serial-c-dev", "libadios-dev")])
def test_it_takes_the_adios_that_the_system_offers(absent, taken):
    os.remove(f"offered/{absent}")
    assert "without" not in bootstrap("build") and taken in installed()


def test_a_package_that_another_provides_is_not_asked_for():
    Path("installed/binutils").write_text("binutils-gold, elf-binutils\n")
    assert "binutils-gold" not in bootstrap("test")


def test_an_optional_package_that_is_absent_or_in_conflict_stops_nothing():
    os.remove("offered/libhdf5-dev")
    said = bootstrap("build", "test", CONFLICTS="lammps", UPDATE_STATUS=100)
    assert "going on without libhdf5-dev lammps\n" in said
    assert installed() == first_choices("required", "build", "test") - {"libhdf5-dev", "lammps"}


def test_a_required_package_that_is_absent_is_an_error():
    os.remove("offered/libzstd-dev")
    assert "the build requires libzstd-dev\n" in bootstrap("build", status=1)


@pytest.mark.parametrize("has_sudo", [False, True])
def test_a_user_who_cannot_be_root_is_told_what_to_ask_for(has_sudo):
    if has_sudo:
        add_tool("sudo", "exit 1")
    assert "apt-get install --no-install-recommends gcc make " in bootstrap("build", USER_ID=1000, status=1)
    for name in first_choices("required", "build") - {"libdw-dev"}:
        Path("installed", name).touch()
    assert "apt-get install --no-install-recommends libdw-dev\n" in bootstrap("build", USER_ID=1000)
    assert not Path("calls").exists()


def test_a_user_with_sudo_gets_the_packages():
    add_tool("sudo", '[ "$1" = -n ] || USER_ID=0 exec "$@"')
    bootstrap("lint", USER_ID=1000)
    assert installed() == first_choices("lint")


def test_a_system_without_apt_gets_the_list():
    os.remove("bin/apt-get")
    said = bootstrap("build")
    assert re.search(r"required: .*libzstd-dev", said) and re.search(r"optional: .*libhdf5-dev", said)


def test_an_unknown_purpose_is_refused():
    assert "usage" in bootstrap("biuld", status=2) and installed() == set()

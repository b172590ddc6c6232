"""The man pages and the completion, both of which are made from --help."""
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from support.building import COMMANDS
from support.tools import BUILD, ROOT, run

COMPLETIONS = BUILD / "share/bash-completion/completions"


def rendered(page):
    """lowdown begins a paragraph after each heading, which mandoc notes and which does no harm."""
    warnings = run("mandoc", "-Tlint", "-Wwarning", page, status=None).stdout.splitlines()
    assert [line for line in warnings if "skipping paragraph macro" not in line] == []
    shown = run("man", "--warnings", "-l", page, env={"MANWIDTH": 80, "LC_ALL": "C.UTF-8"})
    assert shown.stderr == "" and not re.search(r"`|\*\*|(?m:^ *[|:] )", shown.stdout)
    return shown.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_a_man_page_has_the_usual_sections_and_all_of_the_help(name):
    page = rendered(BUILD / f"share/man/man1/{name}.1")
    assert re.findall(r"(?m)^[A-Z][A-Z ]+$", page) == [
        "NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXIT STATUS", "ENVIRONMENT", "EXAMPLE", "SEE ALSO"]
    for line in re.sub(r"(?m)^(Usage|Options|Example):", "", run(name, "--help").stdout).splitlines():
        assert "".join(line.split()) in "".join(page.split())
    for option in re.findall(r"(?m)^  (?:-\w,|   ) (--\S+)", run(name, "--help").stdout):
        assert re.search(rf"(?m)^ +(-\w, )?{option}( \S+)?$", page), f"{option} has no entry of its own"
    for other, section in re.findall(r"(lekha-[\w-]+)\((\d)\)", page):
        assert (BUILD / f"share/man/man{section}/{other}.{section}").exists()
    for topic in re.findall(r"[\w-]+\.md", page):
        assert (ROOT / "docs" / topic).exists()


def test_the_page_of_settings_has_every_one_of_the_manual():
    page = rendered(BUILD / "share/man/man7/lekha-settings.7")
    settings = set(re.findall(r"\b(?:LEKHA|DARSHAN)_\w+", (ROOT / "docs/settings.md").read_text()))
    assert len(settings) > 20 and settings <= set(re.findall(r"\w+", page))


def offers(name, *words):
    """What bash would offer for the last word."""
    return run("bash", "-c", f"""source {COMPLETIONS / name}; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _lekha "$1" "${{@: -1}}"; echo "${{COMPREPLY[@]}}" """, "-", BUILD / "bin" / name, *words).stdout.split()


@pytest.mark.parametrize("name", COMMANDS)
def test_completion_offers_each_option_of_the_help(name):
    assert offers(name, "-") == re.findall(r"(?m)^  (?:-\w,|   ) (--\S+)", run(name, "--help").stdout)


@pytest.mark.parametrize("name, option", [("lekha-run", "--codec"), ("lekha-report", "--sort"),
                                          ("lekha-to-json", "--layout"), ("lekha-to-adios", "--layout")])
def test_completion_offers_values_that_the_help_names(name, option):
    (line,) = re.findall(rf"(?m)^ .*{option} [A-Z].*", run(name, "--help").stdout)
    values = offers(name, option, "")
    assert len(values) >= 3 and set(values) <= set(re.findall(r"\w+", line))


@pytest.mark.parametrize("with_package", [False, True])
def test_tab_completes_in_a_real_shell(with_package):
    typed = {
        "lekha-parser --tot": "lekha-parser --total",
        "lekha-parser --total my": r"lekha-parser --total my\ run.lekha",
        "lekha-to-json --layout perf": "lekha-to-json --layout perfetto",
        "lekha-to-json --layout=perf": "lekha-to-json --layout=perfetto",
        "lekha-report --time 1:2 -s by": "lekha-report --time 1:2 -s bytes",
        "lekha-report --output=my": r"lekha-report --output=my\ run.lekha",
        "lekha-run -o my": r"lekha-run -o my\ run.lekha",
        "lekha-run --output=x --trace sha256s": "lekha-run --output=x --trace sha256sum",
        "lekha-run -o x -- sha256s": "lekha-run -o x -- sha256sum",
        "lekha-run unknown my": r"lekha-run unknown my\ run.lekha",
        "lekha-run unknown --tra": "lekha-run unknown --tra",
    }
    Path("my run.lekha").touch()
    Path("start").write_text("source /usr/share/bash-completion/bash_completion\n" * with_package + f"""
        PATH={BUILD}/bin:/usr/bin:/bin
        for file in {COMPLETIONS}/*; do source $file; done
        bind -x '"\\C-t": echo "$READLINE_LINE" >>lines; READLINE_LINE='""")
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(["bash", "--rcfile", "start", "-i"], stdin=terminal, stdout=terminal, stderr=terminal,
                          env={"TERM": "vt100", "PS1": "ready>", "HOME": "."}, start_new_session=True) as shell:
        os.close(terminal)
        shown = b""
        while b"\x1b[?2004h" not in shown:
            shown += os.read(keyboard, 4096)
        os.write(keyboard, ("".join(line + "\t\x14" for line in typed) + "exit\n").encode())
        with pytest.raises(OSError):
            while os.read(keyboard, 4096):
                pass
    os.close(keyboard)
    assert shell.returncode == 0
    assert [line.strip() for line in Path("lines").read_text().splitlines()] == list(typed.values())

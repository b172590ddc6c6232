"""The mistakes that new users make on a command line get a message that says what to write instead."""
import os
from pathlib import Path

import pytest

from support.archive import write_job
from support.tools import run


@pytest.mark.parametrize("words, message", [
    ("lekha-report --jsno a", "unknown option --jsno; did you mean --json?"),
    ("lekha-report --JSON a", "did you mean --json?"),
    ("lekha-report --ouptut=x a", "unknown option --ouptut; did you mean --output?"),
    ("lekha-report a --brief -json", "unknown option -json; did you mean --json?"),
    ("lekha-report --brief -xy a", "unknown option -x (see"),
    ("lekha-report --j a", "option --j is ambiguous; write --jobs or --json"),
    ("lekha-report --colour a", "unknown option --colour (see"),
    ("lekha-convert --obfuscate-names a b", "did you mean --obfuscate_names?"),
    ("lekha-run --tracing true", "did you mean --trace?"),
    ("lekha-run --trace=1 true", "option --trace takes no value"),
    ("lekha-run -output a true", "unknown option -output; did you mean --output?"),
    ("lekha-to-csv --table posx a", "did you mean posix?"),
    ("lekha-query --columns posx", "did you mean posix?")])
def test_a_wrong_option_is_named_with_the_one_that_was_meant(words, message):
    said = run(*words.split(), status=2).stderr
    assert message in said and said.count("\n") == 1 and not os.listdir()


@pytest.mark.parametrize("command, remedy", [
    ("app", "write ./ before its name"), ("notes", "not executable"), ("SIZE=1", "set variables before lekha-run"),
    ("cp a b", "without quotes")])
def test_a_command_that_is_not_found_gets_its_remedy(command, remedy):
    Path("notes").touch()
    Path("app").touch(0o755)
    assert remedy in run("lekha-run", command, status=127).stderr


@pytest.mark.parametrize("words", [
    "lekha-report --html", "lekha-report -o", "lekha-to-csv -o", "lekha-to-json -o", "lekha-diff b.lekha -o",
    "lekha-query --tables -o"])
def test_a_log_that_the_shell_put_in_the_outputs_place_is_kept(words):
    write_job("a.lekha", 1)
    write_job("b.lekha", 2)
    before = Path("a.lekha").read_bytes()
    assert "a.lekha is a log" in run(*words.split(), "a.lekha", "b.lekha", status=2).stderr
    assert Path("a.lekha").read_bytes() == before


def test_operands_in_the_wrong_place_are_pointed_out():
    write_job("a.lekha", 1)
    assert "put -o before it" in run("lekha-to-csv", "a.lekha", "out.csv", status=1).stderr
    assert "the log to read comes first" in run("lekha-convert", "new.lekha", "a.lekha", status=1).stderr

"""The manual names all that users can type, and nothing that they cannot."""
import functools
import re

import pytest

from support import manual
from support.tools import BUILD, ROOT, run

COMMANDS = sorted(path.stem for path in (ROOT / "util/cmd").glob("lekha-*.c"))
TEXTS = {page: page.read_text() for page in manual.PAGES}
MANUAL = "\n".join(TEXTS.values())
ABOUT_ALL_COMMANDS = ("logs.md",)
FLAG = r"(?<![\w-])--[a-z][\w-]*"
SETTING = r"\b(?:LEKHA|DARSHAN|DXT)_[A-Z0-9_]*[A-Z0-9]\b"

# Flags that the manual names as those of other programs.
FOREIGN_FLAGS = {"--cflags", "--libs", "--variable", "--dyn-ld-flags", "--verbose", "--input", "--save", "--filemode",
                 "--dyn-syms", "--fname", "--read", "--foreground", "--password", "--api-key", "--jobid", "--overlap",
                 "--monotonic"}


@functools.cache
def flags_of(command):
    options = re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)", run(command, "--help").stdout)
    return {flag for pair in options for flag in pair if flag}


@functools.cache
def source():
    return "\n".join(path.read_text() for folder in ("include", "runtime", "util")
                     for path in sorted((ROOT / folder).rglob("*.[ch]")))


def lacking(names, text):
    return sorted(name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", manual.prose(page)) if "://" not in link]


def test_links_and_anchors_resolve():
    broken = []
    for page in manual.PAGES:
        for link in links(page):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or anchor and anchor not in manual.anchors(target):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_leads_to_every_page_and_comments_name_none_that_is_gone():
    readme, *others = manual.PAGES
    assert set(others) <= {ROOT / link for link in links(readme)}
    code = "\n".join(path.read_text() for folder in ("maint", "python", "test") for path in (ROOT / folder).rglob("*")
                     if path.suffix in (".c", ".h", ".mk", ".py"))
    named = re.findall(r"docs/(?:reference/)?[\w-]+\.md", source() + code)
    assert {ROOT / name for name in named} - set(others) == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_is_on_a_page_about_its_command(command):
    about = [text for page, text in TEXTS.items() if not lacking([command], text) or page.name in ABOUT_ALL_COMMANDS]
    flags = {flag for flag in flags_of(command) if flag.startswith("--")} - {"--help", "--version"}
    assert flags and lacking(flags, "\n".join(about)) == []


def test_each_flag_in_the_manual_exists():
    known = set().union(*map(flags_of, COMMANDS))
    quoted = " ".join(text for page in manual.PAGES for text in re.findall(r"`([^`]+)`", manual.prose(page)))
    assert set(re.findall(FLAG, quoted)) - known - FOREIGN_FLAGS == set()
    for command, words in re.findall(rf"\b({'|'.join(COMMANDS)})((?: +(?!-- )[^\s`|;#]+)+)(?=`)", MANUAL):
        assert set(re.findall(r"(?<= )--?[a-z][\w-]*", words)) <= flags_of(command), command + words


def test_each_setting_is_in_the_manual():
    table = re.findall(r'(?m)^    \{(?:"(\w+)"|NULL), (?:"(\w+)"|NULL),', (ROOT / "runtime/job/settings.c").read_text())
    # A key needs no mention if it is its variable without the prefix.
    names = {name for variable, key in table for name in (variable, "" if variable.endswith(key) else key) if name}
    assert {"LEKHA_TRACE", "MEM_ALIGNMENT"} <= names
    assert lacking(names | set(re.findall(rf'"({SETTING})[="]', source())), MANUAL) == []


def test_each_setting_and_constant_in_the_manual_exists():
    ignored = {"DARSHAN_ENABLE_NONMPI", "LEKHA_LOG_FILE"}  # The second is an example of a misspelling.
    users = "\n".join(text for page, text in TEXTS.items() if page.name != "development.md")
    assert set(re.findall(SETTING, users)) - set(re.findall(SETTING, source())) - ignored == set()


def test_the_c_api_has_each_public_function_and_no_other():
    headers = "".join((BUILD / "include/lekha" / name).read_text() for name in ("log.h", "arrow.h", "lekha.h"))
    declared = set(re.findall(r"(?m)^\w.*?\b(lekha_\w+)\([^;{]*\);$", headers))
    assert "lekha_open" in declared
    reference = TEXTS[ROOT / "docs/exporting.md"].split("\n## The C API\n")[1] + TEXTS[ROOT / "docs/annotations.md"]
    assert set(re.findall(r"`(lekha_\w+)", reference)) - {"lekha_region_id"} == declared

"""A reader who meets a type's name anywhere in the library, or in what it shares with the runtime, finds one type."""
import re
from collections import defaultdict

from support.tools import ROOT

FOLDERS = ["util", "runtime/format", "runtime/base", "runtime/job"]


def defined_tags(text):
    """The names of the structs, unions and enums that C code defines. Macros take theirs from their arguments."""
    code = re.sub(r"(?s)/\*.*?\*/", "", text)
    code = re.sub(r"(?m)^#\s*define(.*\\\n)*.*", "", code)
    return re.findall(r"\b(?:struct|union|enum)\s+(?:__attribute__\(\(.*?\)\)\s+)?(\w+)\s*\{", code)


def test_definitions_are_told_from_uses_comments_and_macros():
    text = """
struct outer { struct inner { int x; } first; struct used *second; enum { A } third; };
union __attribute__((may_alias)) cell { int i; };
/* struct example { int x; }; */
#define TABLE(name) \\
    struct name { int x; }
enum kind { B };
"""
    assert defined_tags(text) == ["outer", "inner", "cell", "kind"]


def test_no_two_types_have_the_same_name():
    homes = defaultdict(list)
    for path in sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.[ch]")):
        for tag in defined_tags(path.read_text()):
            homes[tag].append(str(path.relative_to(ROOT)))
    assert homes["lekha_log"] == ["util/lib/model/log.h"]
    assert {tag: paths for tag, paths in homes.items() if len(paths) > 1} == {}

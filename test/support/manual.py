"""The pages of the manual, and the examples in them.

| A fenced block of | Is |
| `sh`, `python` | Run. Those of a page run in order, in one shell. |
| `text` | What the block before it must print. `...` stands for any text, and a varying figure for any other. |
| `LANGUAGE FILE` | Saved as FILE, which a later block must use |
| `conf`, or no language | Only shown: another program's settings, or a drawing |

The figures that vary are times, node hours, rates, shares, dates, the numbers of findings, and estimates with a `~`,
which a run may also get exactly. The rows under "Where the time went" are not compared: the load decides their columns.
The line `<!-- not run: REASON -->` above a block keeps it from running.
"""
import re
from dataclasses import dataclass

from support.tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *sorted((ROOT / "docs/reference").glob("*.md"))]
FENCE = re.compile(r"^(?:<!-- not run: (?P<reason>[^\n]+) -->\n+)?(?P<indent> *)```(?P<language>\w*) ?(?P<file>\S*)\n"
                   r"(?P<text>.*?)^ *```\n", re.M | re.S)
MEASURED = (r"(?:[<+-]?[\d.]+%|[~+-]?[\d.]+ (?:[mun]?s|[KMG]?i?B/s)\b|\d+\.\d{4,}|<?\b0\.0\d\d\b|"
            r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?)")
NUMBER = r"\d[\d,.]*(?: [KMG]?i?B\b)?"


@dataclass
class Block:
    line: int
    language: str
    file: str
    text: str
    reason: str

    @property
    def is_run(self):
        return self.language in ("sh", "python") and not self.file and not self.reason


def blocks(page):
    text = page.read_text()
    return [Block(text.count("\n", 0, found.start("text")), found["language"], found["file"],
                  re.sub(f"(?m)^{found['indent']}", "", found["text"]), found["reason"])
            for found in FENCE.finditer(text)]


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them of headings."""
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", prose(page))}


def as_pattern(shown):
    return MEASURED.join(f"~?{NUMBER}".join(map(re.escape, re.split(f"~{NUMBER}", part)))
                         for part in re.split(MEASURED, shown))


def is_shown(shown, printed):
    """Whether `printed` is what a block of `text` shows. The amount of white space does not matter."""
    shown = re.sub(r"(?m)^(Where the time went.*\n)(?: .*\n)+", r"\1...", shown)
    shown, printed = (re.sub(r"(?m)^  \d+\. ", "  N. ", text) for text in (shown, printed))
    first, *others = [as_pattern(part.strip()) for part in " ".join(shown.split()).split("...")]
    printed = " ".join(printed.split())
    if not others:
        return bool(re.fullmatch(first, printed))
    found = re.match(first, printed)
    for part in [*others[:-1], others[-1] + "$"]:
        found = found and re.compile(part).search(printed, found.end())
    return bool(found)

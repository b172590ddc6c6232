"""TAU profiles to JSON, beside a plain Python reader, and the memory that it takes."""
import json
import random
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, Setup, Words, measure, medians, peak_mib

RANKS, TIMERS, EVENTS = 1000, 800, 200


def write_run(folder: Path, ranks: int, seed: int) -> int:
    """Returns the bytes written. Lines are as long, and numbers as awkward, as in real profiles."""
    chance = random.Random(seed)
    metadata = {"Metric Name": "TIME", "Executable": f"/bin/{folder}", "Starting Timestamp": str(1_700_000_000 * 10**6),
                **{f"TAU_SETTING_{n}": "off" for n in range(20)}}
    heading = "".join(f"<attribute><name>{key}</name><value>{value}</value></attribute>"
                      for key, value in metadata.items())
    names = [f"MPI_Call{n}()  " if n % 4 == 0
             else f"void step{n}(int, double *) C [{{solver.c}} {{{n},1}}-{{{n + 9},1}}]  "
             for n in range(TIMERS)]
    folder.mkdir()
    size = 0
    for rank in range(ranks):
        lines = [f"{TIMERS} templated_functions_MULTI_TIME",
                 f"# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{heading}</metadata>"]
        lines += [f'"{name}" {chance.getrandbits(12)} {chance.getrandbits(8)} {chance.getrandbits(20)} '
                  f'{chance.getrandbits(24)} 0 GROUP="{"MPI" if name[0] == "M" else "TAU_USER"}" ' for name in names]
        lines += ["0 aggregates", f"{EVENTS} userevents", "# eventname numevents max min mean sumsqr"]
        lines += [f'"Message size sent to node {n}" {chance.getrandbits(10)} 65536 4 {chance.random() * 65536:.16G} '
                  f"{chance.getrandbits(40)}" for n in range(EVENTS)]
        size += (folder / f"profile.{rank}.0.0").write_text("\n".join(lines) + "\n")
    return size


def plain_reader(folders: list[str]) -> None:
    """What a user would write: split each line, keep the numbers, and hand them to json's C encoder."""
    timers, events, metadata = [], [], {}
    for path in (path for folder in folders for path in sorted(Path(folder).iterdir())):
        rank = int(path.name.split(".")[1])
        title, heading, *lines = path.read_text().splitlines()
        count = int(title.split()[0])
        metadata[str(path)] = dict(re.findall("<name>(.*?)</name><value>(.*?)</value>", heading))
        for line in lines[:count]:
            name, calls, subroutines, exclusive, inclusive, _, groups = line.rsplit(None, 6)
            timers.append({"rank": rank, "name": name[1:-1].strip(), "calls": int(calls),
                           "subroutines": int(subroutines),
                           "exclusive": float(exclusive), "inclusive": float(inclusive), "groups": groups[7:-1]})
        for line in lines[count + 3:]:
            name, samples, maximum, minimum, mean, squares = line.rsplit(None, 5)
            events.append({"rank": rank, "name": name[1:-1], "samples": int(samples), "max": float(maximum),
                           "min": float(minimum), "mean": float(mean), "squares": float(squares)})
    sys.stdout.write(json.dumps({"metadata": metadata, "timers": timers, "events": events}))


def seconds(command: Words) -> float:
    return measure(command).seconds


def figures(setup: Setup) -> Iterator[Figure]:
    sizes = {"one": write_run(Path("one"), RANKS, 1), "two": write_run(Path("two"), RANKS // 10, 2)}
    for folders in (["one"], ["one", "two"]):
        megabytes = sum(sizes[folder] for folder in folders) / 1e6
        commands: list[Words] = [[setup.command("lekha-to-json"), "--layout", layout, *folders]
                                 for layout in ("tables", "workflow")]
        ours = medians([partial(seconds, words) for words in commands], 3)
        peer = seconds([sys.executable, __file__, *folders])
        for layout, taken, words in zip(("tables", "workflow"), ours, commands):
            what = f"{megabytes:.0f} MB of TAU profiles{', merged,' * (len(folders) > 1)} to JSON {layout}"
            yield Figure(f"{what}, beside Python (20 ms/MB is 50 MB/s)", "ms/MB", 1000 * taken / megabytes,
                         1000 * peer / megabytes, limit=20)
            yield Figure(f"{what}, peak memory", "MiB", peak_mib(words))


if __name__ == "__main__":
    plain_reader(sys.argv[1:])

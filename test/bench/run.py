"""Runs the benchmarks of this folder and prints a table. NAME stands for bench_NAME.py, which has figures(setup)."""
import argparse
import contextlib
import importlib
import tempfile
from pathlib import Path

from harness import Figure, Setup


def number(value: float | None, unit: str) -> str:
    return "" if value is None else f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}"


def row(figure: Figure) -> str:
    # Noise can make an added time negative, and a negative ratio would meet any target.
    ratio = figure.ours / figure.peer if figure.peer and figure.peer > 0 and figure.ours >= 0 else None
    target = verdict = ""
    if figure.limit is not None:
        target, verdict = number(figure.limit, figure.unit), "met" if figure.ours <= figure.limit else "MISSED"
    elif figure.ratio is not None:
        target = f"{figure.ratio:.3g}"
        if ratio is None:
            verdict = "no peer" if figure.peer is None else "too noisy"
        else:
            verdict = "met" if ratio <= figure.ratio else "MISSED"
    peer = number(figure.peer, figure.unit)
    if peer and figure.peer_name:
        peer += f" ({figure.peer_name})"
    cells = [figure.what, number(figure.ours, figure.unit), peer,
             "" if ratio is None else f"{ratio:.3f}", target, verdict]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--build", "--darshan", "--corpus", "--mpip", "--dftracer", "--recorder"):
        parser.add_argument(option, type=lambda text: Path(text).resolve(strict=True))
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; all by default")
    args = parser.parse_args()
    if unknown := set(args.names) - set(known):
        parser.error(f"no benchmark is named {', '.join(unknown)}")

    print("| Measure | lekha | Peer | Ratio | Target | |\n| --- | --- | --- | --- | --- | --- |", flush=True)
    for name in args.names or known:
        with tempfile.TemporaryDirectory(prefix="lekha-bench-") as scratch, contextlib.chdir(scratch):
            setup = Setup(args.build, Path(scratch), args.darshan, args.corpus, args.mpip, args.dftracer,
                          args.recorder)
            for figure in importlib.import_module(f"bench_{name}").figures(setup):
                print(row(figure), flush=True)


if __name__ == "__main__":
    main()

"""Works out the temperature of each frame named, in a pool of processes. Each result appears by rename."""
import multiprocessing
import sys
from pathlib import Path


def measure(frame: Path) -> None:
    lines = frame.read_text().splitlines()
    step, atoms = lines[1], lines[9:]
    squares = sum(float(speed) ** 2 for atom in atoms for speed in atom.split()[1:])
    draft = frame.with_suffix(".partial")
    draft.write_text(f"{step} {squares / (3 * len(atoms)):.4f}\n")
    draft.rename(frame.with_suffix(".result"))


if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        pool.map(measure, map(Path, sys.argv[1:]))

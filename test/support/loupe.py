"""Reads Loupe's datasets by the rules of its own readers, and checks everything that those rely on."""
from pathlib import Path
from types import SimpleNamespace

import h5py

WIDTHS = {"calls": 4, "callsites": 5, "pattern": 3, "callpattern": 4}


def symbols(name):
    """Splits as Loupe's readers do, so labels lose their spaces."""
    lines = [line.split() for line in Path(f"{name}.sym").read_bytes().decode().split("\n")[:-1]]
    labels = {int(key): "".join(words) for key, *words in lines}
    assert len(labels) == len(lines) and all(labels.values())
    return labels


def real_rows(block, key_width):
    rows = [tuple(row) for row in block.tolist()]
    real = [row for row in rows if any(row)]
    assert rows[:len(real)] == real
    keys = [row[:key_width] for row in real]
    assert keys == sorted(set(keys))
    return real


def read(name, group="/"):
    """The times, and for each other dataset a dict for each rank."""
    labels = symbols(name)
    with h5py.File(f"{name}.h5") as file:
        data = {dataset: file[group][dataset] for dataset in ("app_time", "mpi_time", *WIDTHS)}
        ranks = len(data["app_time"])
        assert all(each.dtype == "<i8" and len(each) == ranks and not each.attrs for each in data.values())
        assert 0 in labels and min(data["app_time"]) >= 1
        rows = {dataset: [real_rows(block, 2 if dataset == "callpattern" else 1) for block in data[dataset][...]]
                for dataset in WIDTHS}
        for dataset, width in WIDTHS.items():
            assert data[dataset].shape == (ranks, max(map(len, rows[dataset])), width)
        found = SimpleNamespace(app_time=data["app_time"][:].tolist(), mpi_time=data["mpi_time"][:].tolist())
    found.calls = [{labels[row[0]]: row[1:] for row in rank} for rank in rows["calls"]]
    found.callsites = [{(labels[row[0]], labels[row[1]]): row[2:] for row in rank} for rank in rows["callsites"]]
    found.pattern = [{row[0]: row[1:] for row in rank} for rank in rows["pattern"]]
    found.callpattern = [{(labels[row[0]], row[1]): row[2:] for row in rank} for rank in rows["callpattern"]]
    for dataset in WIDTHS:
        assert list(map(len, getattr(found, dataset))) == list(map(len, rows[dataset]))
    functions = {row[0] for rank in rows["calls"] for row in rank}
    assert 0 not in functions and not functions & {row[0] for rank in rows["callsites"] for row in rank}
    assert all(0 <= destination < ranks for rank in found.pattern for destination in rank)
    return found

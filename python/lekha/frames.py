"""Makes a pandas data frame of one Arrow batch of liblekha-log."""
import ctypes
import importlib
from typing import Any

from .library import Array, Schema

# pandas has no types of its own, and this package does not depend on it.
numpy: Any = importlib.import_module("numpy")
pandas: Any = importlib.import_module("pandas")

_TYPES = {b"l": "int64", b"L": "uint64", b"g": "float64", b"i": "int32", b"U": "object"}


class _Owner:
    """Takes over a column of a batch, and releases it when the last of NumPy's arrays on its memory has gone."""

    def __init__(self, column: Array) -> None:
        self.array = Array.from_buffer_copy(column)
        column.release = type(column.release)()

    def __del__(self) -> None:
        self.array.release(self.array)

    def view(self, array: Array, buffer: int, kind: str, count: int) -> Any:
        memory: Any = (ctypes.c_char * (count * numpy.dtype(kind).itemsize)).from_address(array.buffers[buffer])
        memory.owner = self
        return numpy.frombuffer(memory, kind)

    def texts(self, array: Array) -> Any:
        ends = self.view(array, 1, "int64", array.length + 1).tolist()
        letters = self.view(array, 2, "uint8", ends[-1]).tobytes()
        return numpy.array([letters[start:end].decode() for start, end in zip(ends, ends[1:])], object)


def _column(kind: bytes, owner: _Owner) -> Any:
    array = owner.array
    is_null = None
    if array.null_count:
        bits = owner.view(array, 0, "uint8", (array.length + 7) // 8)
        is_null = numpy.unpackbits(~bits, count=array.length, bitorder="little").view(bool)
    values = owner.texts(array) if kind == b"U" else owner.view(array, 1, _TYPES[kind], array.length)
    if is_null is not None and kind in (b"l", b"L"):
        return pandas.arrays.IntegerArray(values, is_null)
    if is_null is not None:
        values[is_null] = {b"g": numpy.nan, b"i": -1, b"U": None}[kind]
    return pandas.Categorical.from_codes(values, owner.texts(array.dictionary.contents)) if array.dictionary else values


def to_frame(schema: Schema, batch: Array) -> Any:
    """A batch that is released already stands for no rows."""
    columns = {}
    for i in range(schema.n_children):
        field = schema.children[i].contents
        columns[field.name.decode()] = (
            _column(field.format, _Owner(batch.children[i].contents)) if batch.release else
            pandas.Series([], dtype="category" if field.dictionary else _TYPES[field.format]))
    return pandas.DataFrame(columns, copy=False)

"""Reads logs, folders and indexes. docs/exporting.md has examples, and docs/tables.md the tables."""
import ctypes
import os
from typing import Any, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple, Union

from . import library

Path = Union[str, bytes, "os.PathLike[str]"]
Patterns = Union[None, str, Sequence[str]]

# A capsule keeps the pointer to its name, so that must never be freed.
_CAPSULE_NAME = b"arrow_array_stream"
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_CAPSULE_NAME))


class LogError(Exception):
    """An input cannot be read."""


class DamagedLogError(LogError):
    """A part of an input is cut off or altered. `allow_damage=True` reads the rest."""


def _texts(texts: Iterable[Path]) -> Any:
    encoded = [os.fsencode(text) for text in texts]
    if any(b"\0" in text for text in encoded):
        raise ValueError("embedded null byte")
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded, None)


class _Handle:
    """A `struct lekha_log *`. Its streams keep the log open for themselves."""

    def __init__(self) -> None:
        self.pointer = ctypes.c_void_p()
        self._close = library.load().lekha_close

    def __del__(self) -> None:
        if self.pointer:
            self._close(self.pointer)

    def check(self, status: int) -> None:
        if status != library.OK:
            kind = {library.DAMAGED: DamagedLogError, library.INVALID: ValueError, library.NO_MEMORY: MemoryError}
            raise kind.get(status, LogError)(os.fsdecode(library.load().lekha_message(self.pointer)))

    def damage(self) -> Iterator[str]:
        index = 0
        while True:
            line = library.load().lekha_damage(self.pointer, index)
            if line is None:
                return
            yield os.fsdecode(line)
            index += 1


def _all_tables() -> Dict[str, int]:
    tables: Dict[str, int] = {}
    while True:
        table = library.load().lekha_table_at(len(tables))
        if not table:
            return tables
        tables[library.load().lekha_table_name(table).decode()] = table


class Table:
    """One table of a log. Arrow's consumers take it as it is, and each of them reads it anew."""

    def __init__(self, handle: _Handle, name: str, columns: Optional[Sequence[str]], allow_damage: bool) -> None:
        self.name, self._handle, self._wanted = name, handle, columns
        self._flags = library.ALLOW_DAMAGE if allow_damage else 0
        stream, schema = self._start(library.Stream()), library.Schema()
        has_failed = stream.get_schema(stream, schema)
        stream.release(stream)
        if has_failed:
            raise MemoryError()
        self.columns: List[str] = [schema.children[i].contents.name.decode() for i in range(schema.n_children)]
        schema.release(schema)

    def __repr__(self) -> str:
        return f"<lekha.Table {self.name}: {', '.join(self.columns)}>"

    def _start(self, stream: library.Stream, flags: int = 0) -> library.Stream:
        columns = None if self._wanted is None else _texts(self._wanted)
        table = library.load().lekha_table_find(self.name.encode())
        status = library.load().lekha_arrow_stream(self._handle.pointer, table, columns, self._flags | flags, stream)
        self._handle.check(status)
        return stream

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        address = library.load().calloc(1, ctypes.sizeof(library.Stream))
        if not address:
            raise MemoryError()
        make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        capsule: object = make(("PyCapsule_New", ctypes.pythonapi))(
            address, _CAPSULE_NAME, ctypes.cast(library.load().lekha_arrow_release_capsule, ctypes.c_void_p))
        self._start(library.Stream.from_address(address))
        return capsule

    def to_pandas(self) -> Any:
        """A pandas.DataFrame, whose numbers are not copied. It needs no pyarrow.

        A column of whole numbers that lacks some has a nullable type such as UInt64, so ids stay exact.
        """
        from . import frames
        stream = self._start(library.Stream(), library.ONE_BATCH)
        schema, batch = library.Schema(), library.Array()
        try:
            if stream.get_schema(stream, schema) or stream.get_next(stream, batch):
                message = os.fsdecode(stream.get_last_error(stream))
                raise (DamagedLogError if message in self._handle.damage() else LogError)(message)
            return frames.to_frame(schema, batch)
        finally:
            for part in batch, schema, stream:
                if part.release:
                    part.release(part)


class Log:
    """What `open` returns."""

    def __init__(self, paths: Sequence[Path], options: Sequence[str], allow_damage: bool) -> None:
        self._options, self._allows_damage = list(options), allow_damage
        # Many logs are read later, when the working directory may be another.
        is_later = len(paths) > 1 or any(map(os.path.isdir, paths))
        self._paths: List[Path] = [os.path.abspath(os.fsencode(path)) if is_later else path for path in paths]
        self._handles: Dict[Optional[str], _Handle] = {}
        self._report: Optional[Dict[str, Any]] = None
        for path in self._paths:
            if os.fsencode(path) != b"-":
                os.stat(path)
        if not is_later:
            self._handle(None)
            self._paths = [os.path.abspath(os.fsencode(path)) for path in paths]

    def __repr__(self) -> str:
        return f"<lekha.Log {' '.join([*map(os.fsdecode, self._paths), *self._options])}>"

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the inputs. Tables that were made before stay valid."""
        self._handles.clear()

    def _handle(self, table: Optional[str]) -> _Handle:
        """The totals of many logs can be read without merging them, so that is put off until another table needs it."""
        is_of_totals = table is not None and (table == "jobs" or table.startswith("job_"))
        key = None if not is_of_totals or None in self._handles else "jobs" if table == "jobs" else "job_totals"
        if key not in self._handles:
            handle, options = _Handle(), self._options + ([f"table={key}"] if key else [])
            handle.check(library.load().lekha_open_selected(_texts(self._paths), _texts(options), handle.pointer))
            self._handles[key] = handle
        return self._handles[key]

    @property
    def tables(self) -> List[str]:
        """The names of the tables that may have rows."""
        pointer = self._handle(None).pointer
        return [name for name, table in _all_tables().items() if library.load().lekha_has_rows(pointer, table)]

    @property
    def damage(self) -> List[str]:
        """A line for each damaged part that has been met so far."""
        return list(dict.fromkeys(line for handle in self._handles.values() for line in handle.damage()))

    def table(self, name: str, columns: Optional[Sequence[str]] = None) -> Table:
        """Only the given columns are decoded. A table that the log lacks has no rows."""
        if name.lower() not in _all_tables():
            raise KeyError(f"there is no table {name!r}; the tables are {', '.join(_all_tables())}")
        wanted = [columns] if isinstance(columns, str) else None if columns is None else list(columns)
        return Table(self._handle(name.lower()), name.lower(), wanted, self._allows_damage)

    def summary(self) -> Dict[str, Any]:
        """What `lekha-report --json --top all` writes."""
        import json
        import tempfile
        if self._report is None:
            handle = _Handle()
            with tempfile.TemporaryFile() as file:
                handle.check(library.load().lekha_write_report(_texts(self._paths), _texts(self._options),
                                                               file.fileno(), handle.pointer))
                if not self._allows_damage and any(handle.damage()):
                    raise DamagedLogError(next(handle.damage()))
                file.seek(0)
                self._report = json.load(file)
        return self._report

    def findings(self) -> List[Dict[str, Any]]:
        """The summary's findings, the most valuable first."""
        return list(self.summary()["findings"])


def open(inputs: Union[Path, Iterable[Path]], *, module: Patterns = None, path: Patterns = None,
         rank: Union[None, int, str, Iterable[int]] = None, component: Patterns = None,
         time: Union[None, str, Tuple[Optional[float], Optional[float]]] = None, allow_damage: bool = False) -> Log:
    """Opens a log of any format, a folder or archive of logs, an index, or a list of logs.

    The keywords select as the commands' options of those names do. Reading a damaged input raises DamagedLogError,
    unless `allow_damage` is set.
    """
    options = [f"{name}={os.fsdecode(value)}"
               for name, values in dict(module=module, path=path, component=component).items()
               if values is not None for value in ([values] if isinstance(values, (str, os.PathLike)) else values)]
    if rank is not None:
        ranks = map(str, rank) if isinstance(rank, Iterable) and not isinstance(rank, str) else [str(rank)]
        options.append("rank=" + ",".join(ranks))
    if time is not None:
        ends = [time] if isinstance(time, str) else ["" if end is None else str(end) for end in time]
        options.append("time=" + ":".join(ends))
    return Log([inputs] if isinstance(inputs, (str, bytes, os.PathLike)) else list(inputs), options, allow_damage)

"""Annotations for Python. <lekha/lekha.h> explains the calls."""
import ctypes
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Optional


def _load() -> ctypes.PyDLL:
    """The runtime that is preloaded, or else the one this file came with. Its calls are too short to drop the GIL."""
    process = ctypes.PyDLL(None)
    if hasattr(process, "lekha_frame"):
        return process
    beside = Path(__file__).resolve().parent.parent / "liblekha.so.0"
    return ctypes.PyDLL(str(beside) if beside.exists() else "liblekha.so.0")


_runtime = _load()


def _text(text: Optional[str]) -> Optional[bytes]:
    return None if text is None else str(text).encode("utf-8", "backslashreplace")


def region_begin(name: str) -> None:
    _runtime.lekha_region_begin(_text(name))


def region_end(name: str) -> None:
    _runtime.lekha_region_end(_text(name))


def region_define(name: str, group: Optional[str] = None, file: Optional[str] = None, line: int = 0) -> None:
    _runtime.lekha_region_define(_text(name), _text(group), _text(file), line)


@contextmanager
def region(name: str, group: Optional[str] = None) -> Iterator[None]:
    """A region around a `with` block, or as a decorator around a function."""
    if group:
        region_define(name, group)
    region_begin(name)
    try:
        yield
    finally:
        region_end(name)


def counter(name: str, value: float) -> None:
    _runtime.lekha_counter(_text(name), ctypes.c_double(value))


def counter_define(name: str, group: Optional[str] = None, unit: Optional[str] = None,
                   running_total: bool = False) -> None:
    _runtime.lekha_counter_define(_text(name), _text(group), _text(unit), int(running_total))


def frame() -> None:
    _runtime.lekha_frame()


def comment(text: str) -> None:
    _runtime.lekha_comment(_text(text))


def is_recording() -> bool:
    return bool(_runtime.lekha_is_recording())

"""liblekha-log, and the structs of the Arrow C interface, as ctypes sees them."""
import ctypes
import functools
import os
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from typing import Any, Dict, Optional, Tuple

OK, DAMAGED, INVALID, NO_MEMORY = 0, 1, 5, 7
ONE_BATCH, ALLOW_DAMAGE = 1, 2


class Schema(ctypes.Structure):
    pass


class Array(ctypes.Structure):
    pass


class Stream(ctypes.Structure):
    pass


Schema._fields_ = [("format", c_char_p), ("name", c_char_p), ("metadata", c_char_p), ("flags", c_int64),
                   ("n_children", c_int64), ("children", POINTER(POINTER(Schema))), ("dictionary", POINTER(Schema)),
                   ("release", CFUNCTYPE(None, POINTER(Schema))), ("private_data", c_void_p)]
Array._fields_ = [("length", c_int64), ("null_count", c_int64), ("offset", c_int64), ("n_buffers", c_int64),
                  ("n_children", c_int64), ("buffers", POINTER(c_void_p)), ("children", POINTER(POINTER(Array))),
                  ("dictionary", POINTER(Array)), ("release", CFUNCTYPE(None, POINTER(Array))),
                  ("private_data", c_void_p)]
Stream._fields_ = [("get_schema", CFUNCTYPE(c_int, POINTER(Stream), POINTER(Schema))),
                   ("get_next", CFUNCTYPE(c_int, POINTER(Stream), POINTER(Array))),
                   ("get_last_error", CFUNCTYPE(c_char_p, POINTER(Stream))),
                   ("release", CFUNCTYPE(None, POINTER(Stream))), ("private_data", c_void_p)]

_TEXTS = POINTER(c_char_p)
_PROTOTYPES: Dict[str, Tuple[Any, ...]] = {
    "lekha_open_selected": (c_int, _TEXTS, _TEXTS, POINTER(c_void_p)),
    "lekha_write_report": (c_int, _TEXTS, _TEXTS, c_int, POINTER(c_void_p)),
    "lekha_close": (None, c_void_p),
    "lekha_message": (c_char_p, c_void_p),
    "lekha_damage": (c_char_p, c_void_p, c_size_t),
    "lekha_table_at": (c_void_p, c_size_t),
    "lekha_table_find": (c_void_p, c_char_p),
    "lekha_table_name": (c_char_p, c_void_p),
    "lekha_has_rows": (c_bool, c_void_p, c_void_p),
    "lekha_arrow_stream": (c_int, c_void_p, c_void_p, _TEXTS, c_uint, POINTER(Stream)),
    "calloc": (c_void_p, c_size_t, c_size_t),
}


def find(name: str) -> Optional[str]:
    """A library that came with this package: inside it if that was a wheel, or else in lekha's folder lib."""
    here = os.path.dirname(os.path.realpath(__file__))
    paths = os.path.join(here, name), os.path.normpath(os.path.join(here, "..", "..", name))
    return next((path for path in paths if os.path.exists(path)), None)


@functools.lru_cache(maxsize=None)
def load() -> Any:
    """Its calls drop the GIL."""
    library = ctypes.CDLL(find("liblekha-log.so.0") or "liblekha-log.so.0")
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library

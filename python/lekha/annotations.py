"""Annotations for Python. <lekha/lekha.h> explains the calls."""
import ctypes
import functools
import sys
import threading
from typing import Any, Callable, Generator, List, Optional, Sequence, Tuple, Type, TypeVar, cast, overload

from . import library

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _AbsentRuntime:
    """A wheel has no runtime, and needs none while the program is not profiled."""

    def __getattr__(self, name: str) -> Callable[..., int]:
        return lambda *arguments: 0


def _load() -> Any:
    """The runtime that is preloaded, or else the one this package came with. Its short calls keep the GIL."""
    process = ctypes.PyDLL(None)
    if hasattr(process, "lekha_frame"):
        return process
    beside = library.find("liblekha.so.0")
    return ctypes.PyDLL(beside) if beside else _AbsentRuntime()


_runtime = _load()
_runtime.lekha_region_current.restype = ctypes.c_uint64
_is_recording = bool(_runtime.lekha_is_recording())


def _text(text: Optional[str]) -> Optional[bytes]:
    return None if text is None else str(text).encode("utf-8", "backslashreplace")


class _Stack(threading.local):
    """The regions that Python code has open on this thread, so that they can be suspended when it yields."""

    def __init__(self) -> None:
        self.names: List[Optional[bytes]] = []
        self.task_base: Optional[int] = None  # Within a step of an asyncio task: how many of them lie outside it.

    def begin(self, name: Optional[bytes]) -> None:
        if self.task_base is None and "asyncio" in sys.modules and _tasks.watch_running_loop():
            self.task_base = len(self.names)
        _runtime.lekha_region_begin(name)
        self.names.append(name)
        self.tell_task()

    def end(self, name: Optional[bytes]) -> None:
        """Like the runtime, a mistaken name ends all regions up to that one, or else the innermost."""
        _runtime.lekha_region_end(name)
        names = self.names
        if names and names[-1] != name and name in names:
            while names[-1] != name:
                names.pop()
        del names[-1:]
        self.tell_task()

    def suspend(self, depth: int) -> List[Optional[bytes]]:
        """Leaves all but the outermost `depth` regions, and returns them."""
        inner = self.names[depth:]
        for name in reversed(inner):
            _runtime.lekha_region_suspend(name)
        del self.names[depth:]
        return inner

    def resume(self, names: Sequence[Optional[bytes]]) -> None:
        for name in names:
            _runtime.lekha_region_resume(name)
        self.names.extend(names)

    def tell_task(self) -> None:
        if self.task_base is not None:
            _tasks.regions.set(tuple(self.names[self.task_base:]))


class _Tasks:
    """Gives each asyncio task its own regions. They lie in its context, which the tasks that it creates inherit."""

    regions: Any = None

    def watch_running_loop(self) -> bool:
        """Whether the caller runs in one of asyncio's own loops, which from then on switches regions with tasks."""
        asyncio: Any = sys.modules["asyncio"]
        loop = asyncio._get_running_loop() if hasattr(asyncio, "_get_running_loop") else None
        if loop is None or not isinstance(loop, asyncio.BaseEventLoop) or sys.version_info < (3, 7):
            return False
        if self.regions is None:
            import contextvars
            self.regions = contextvars.ContextVar("lekha.regions")
            asyncio.Handle._run = self.with_regions(asyncio.Handle._run)
        return True

    def with_regions(self, run: Callable[[Any], None]) -> Callable[[Any], None]:
        def run_in_regions(handle: Any) -> None:
            # The step that began to watch was not run from here, and has left its regions open.
            if _stack.task_base is not None:
                _stack.suspend(_stack.task_base)
            depth = _stack.task_base = len(_stack.names)
            _stack.resume(handle._context.get(self.regions, ()))
            try:
                run(handle)
            finally:
                _stack.suspend(depth)
                _stack.task_base = None
        return run_in_regions


_stack = _Stack()
_tasks = _Tasks()


class _Visit:
    """One visit to a region by a generator or coroutine. The region is open only while that runs."""

    def __init__(self, name: Optional[bytes]) -> None:
        self.name = name
        self.suspended: Optional[List[Optional[bytes]]] = None

    def step(self, method: Callable[..., Any], arguments: Tuple[Any, ...],
             yields_by: Tuple[Type[Exception], ...]) -> Any:
        depth = len(_stack.names)
        if self.suspended is None:
            _stack.begin(self.name)
        else:
            _stack.resume(self.suspended)
            _stack.tell_task()
        goes_on = False
        try:
            value = method(*arguments)
            goes_on = method.__name__ != "close"
            return value
        except yields_by:
            goes_on = True
            raise
        finally:
            if goes_on:
                self.suspended = _stack.suspend(depth)
                _stack.tell_task()
            else:
                _stack.end(self.name)

    def drive(self, steps: Any, yields_by: Tuple[Type[Exception], ...] = ()) -> Generator[Any, Any, Any]:
        """Does what `yield from steps` does. An exception of `yields_by` ends the steps, but not the visit."""
        method, sent = steps.send, [None]  # type: Callable[..., Any], List[Any]
        while True:
            try:
                # Values are passed in lists and taken out, so that no batch of data is kept alive from here.
                yielded = [self.step(method, (sent.pop(),), yields_by)]
            except StopIteration as stop:
                return stop.value
            try:
                method, sent = steps.send, [(yield yielded.pop())]
            except GeneratorExit:
                self.step(steps.close, (), ())
                raise
            except BaseException as error:
                method, sent = steps.throw, [error]


class _Awaitable:
    def __init__(self, steps: Generator[Any, Any, Any]) -> None:
        self.steps = steps

    def __await__(self) -> Generator[Any, Any, Any]:
        return self.steps


def _around_function(name: Optional[bytes], function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        _stack.begin(name)
        try:
            return function(*arguments, **keywords)
        finally:
            _stack.end(name)
    return call


def _around_generator(name: Optional[bytes], function: Callable[..., Any]) -> Callable[..., Any]:
    def generate(*arguments: Any, **keywords: Any) -> Any:
        return (yield from _Visit(name).drive(function(*arguments, **keywords)))
    return generate


def _around_coroutine(name: Optional[bytes], function: Callable[..., Any]) -> Callable[..., Any]:
    async def run(*arguments: Any, **keywords: Any) -> Any:
        return await _Awaitable(_Visit(name).drive(function(*arguments, **keywords)))
    return run


def _around_async_generator(name: Optional[bytes], function: Callable[..., Any]) -> Callable[..., Any]:
    async def generate(*arguments: Any, **keywords: Any) -> Any:
        visit, inner = _Visit(name), function(*arguments, **keywords)
        # The loop must close only the outer generator when it shuts down, since that closes the inner one.
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, lambda generator: None)
        steps = inner.asend(None)
        sys.set_asyncgen_hooks(*hooks)
        while True:
            try:
                yielded = [await _Awaitable(visit.drive(steps, (StopIteration,)))]
            except StopAsyncIteration:
                return
            try:
                steps = inner.asend((yield yielded.pop()))
            except GeneratorExit:
                await _Awaitable(visit.drive(inner.aclose()))
                raise
            except BaseException as error:
                steps = inner.athrow(error)
    return generate


class Region:
    """What `region` returns: a context manager and a decorator, which may be used any number of times."""

    def __init__(self, name: Optional[str], group: Optional[str]) -> None:
        self.name, self.group = name, group

    def __enter__(self) -> None:
        if self.group:
            region_define(self.name or "", self.group)
        region_begin(self.name or "")

    def __exit__(self, *exception: object) -> None:
        region_end(self.name or "")

    def __call__(self, function: _Function) -> _Function:
        if not _is_recording:
            return function
        if isinstance(function, (staticmethod, classmethod)):
            return cast(_Function, type(function)(self(function.__func__)))
        import inspect
        name = self.name if self.name is not None else getattr(function, "__qualname__", type(function).__qualname__)
        code = getattr(inspect.unwrap(function), "__code__", None)
        region_define(name, self.group, code and code.co_filename, code.co_firstlineno if code else 0)
        around = (_around_generator if inspect.isgeneratorfunction(function) else
                  _around_coroutine if inspect.iscoroutinefunction(function) else
                  _around_async_generator if inspect.isasyncgenfunction(function) else _around_function)
        return cast(_Function, functools.wraps(function)(around(_text(name), function)))


@overload
def region(name: Optional[str] = None, group: Optional[str] = None) -> Region: ...


@overload
def region(name: _Function) -> _Function: ...


def region(name: Any = None, group: Optional[str] = None) -> Any:
    """A region around a `with` block, or as a decorator around a function, a generator or a coroutine.

    Without a name, as in a bare `@lekha.region`, the region is named after the function.
    """
    if callable(name) or isinstance(name, (staticmethod, classmethod)):
        return Region(None, group)(cast(Any, name))
    return Region(None if name is None else str(name), group)


def region_begin(name: str) -> None:
    if _is_recording:
        _stack.begin(_text(name))


def region_end(name: str) -> None:
    if _is_recording:
        _stack.end(_text(name))


def region_define(name: str, group: Optional[str] = None, file: Optional[str] = None, line: int = 0) -> None:
    _runtime.lekha_region_define(_text(name), _text(group), _text(file), line)


def region_current() -> int:
    return int(_runtime.lekha_region_current())


def work_for(region: int) -> None:
    _runtime.lekha_work_for(ctypes.c_uint64(region))


def _run_for(*arguments: Any, **keywords: Any) -> Any:
    """Takes a region, a function and its arguments. They have no names, as any name may be among the keywords."""
    work_for(arguments[0])
    try:
        return arguments[1](*arguments[2:], **keywords)
    finally:
        work_for(0)


def _watch_thread_pools() -> None:
    """Has each task of a ThreadPoolExecutor count in the region that submitted it, whenever it runs."""
    from concurrent.futures import ThreadPoolExecutor
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @functools.wraps(submit)
    def submit_from_region(*arguments: Any, **keywords: Any) -> Any:
        # A pool of interpreters pickles its tasks, and cannot import ctypes to run ours.
        if len(arguments) < 2 or any(base.__name__ == "InterpreterPoolExecutor" for base in type(arguments[0]).__mro__):
            return submit(*arguments, **keywords)
        return submit(arguments[0], _run_for, region_current(), *arguments[1:], **keywords)

    setattr(ThreadPoolExecutor, "submit", submit_from_region)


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


if _is_recording:
    _watch_thread_pools()

"""Marker regions, for `pmugate stat -m`."""

import ctypes
import functools
import inspect
import threading
from typing import Any, Callable, Dict, TypeVar, cast

from ._libraries import c_string, path_of

Function = TypeVar("Function", bound=Callable[..., Any])

# PyDLL keeps the interpreter's lock, so that a boundary does not invite a change of thread.
_markers = ctypes.PyDLL(path_of("libpmugate-marker.so.1"))
_begin, _end = _markers.pmg_marker_begin, _markers.pmg_marker_end

_RETURNS_EARLY = (
    inspect.isgeneratorfunction,
    inspect.iscoroutinefunction,
    inspect.isasyncgenfunction,
)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.depths: Dict[bytes, int] = {}


_thread = _Thread()


class region:
    """A named part of the program, as a `with` block or as a decorator.

    It does nothing unless the program runs under `pmugate stat -m`. Where a region is entered
    within itself, as by recursion, the outermost pair counts.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in @pmugate.region("solve")')
        self._name = c_string(name)

    def __enter__(self) -> None:
        depth = _thread.depths.get(self._name, 0)
        _thread.depths[self._name] = depth + 1
        if not depth:
            _begin(self._name)

    def __exit__(self, *exception: object) -> None:
        depth = _thread.depths.pop(self._name, 1) - 1
        if depth:
            _thread.depths[self._name] = depth
        else:
            _end(self._name)

    def __call__(self, function: Function) -> Function:
        if any(test(function) for test in _RETURNS_EARLY):
            raise TypeError(
                "a generator or coroutine returns before its work is done; "
                "put a `with` block around the code that runs it"
            )

        @functools.wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(Function, marked)

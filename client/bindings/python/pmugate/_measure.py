"""Measuring with libpmugate. <pmugate.h> describes the calls."""

import ctypes
import errno
import functools
import itertools
from ctypes import POINTER, byref, c_char_p, c_double, c_size_t, c_void_p
from typing import Any, Dict, List, NamedTuple, Optional, Union

from ._libraries import c_string, path_of

_SOURCES = {"auto": 0, "daemon": 1, "perf": 2}
_TEXTS = ("group", "name", "unit", "counter", "scope", "reason", "note")
_KINDS = ("count", "metric", "count_total", "metric_total")
_MESSAGE_SIZE = 1024


class Error(OSError):
    """`errno` is one of the library's codes, and `strerror` says what to do next."""


class Value(NamedTuple):
    """A count or a metric. `value` is None unless `status` is "ok" or "scaled"."""

    group: str
    name: str
    unit: str
    counter: str
    scope: str
    id: int
    status: str
    value: Union[int, float, None]
    coverage: float
    reason: str
    note: str


class Result(NamedTuple):
    source: str
    seconds: float
    counts: List[Value]
    metrics: List[Value]
    count_totals: List[Value]
    metric_totals: List[Value]

    def total(self, name: str, group: Optional[str] = None) -> Value:
        """A metric or an event over all that was measured; of the first group that has it."""
        totals = [v for v in self.metric_totals + self.count_totals if group in (None, v.group)]
        for value in totals:
            if value.name == name:
                return value
        raise KeyError(f"no total {name!r}; there are {[value.name for value in totals]}")

    def to_dict(self) -> Dict[str, Any]:
        """The same in dictionaries and lists, as `json` and `pandas` take them."""
        return {
            key: [dict(value._asdict()) for value in field] if isinstance(field, list) else field
            for key, field in self._asdict().items()
        }


class _CValue(ctypes.Structure):
    _fields_ = [
        *((name, c_char_p) for name in _TEXTS),
        ("value", c_double),
        ("coverage", c_double),
        ("count", ctypes.c_uint64),
        ("id", ctypes.c_uint32),
        ("status", ctypes.c_int),
        ("is_count", ctypes.c_bool),
    ]


@functools.lru_cache(maxsize=None)
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(path_of("libpmugate.so.1"))
    for kind in _KINDS:
        library_function = getattr(library, f"pmg_result_{kind}")
        library_function.restype = POINTER(_CValue)
    library.pmg_result_seconds.restype = c_double
    library.pmg_result_source.restype = library.pmg_status_name.restype = c_char_p
    library.pmg_result_free.restype = library.pmg_session_free.restype = None
    return library


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _call(name: str, *arguments: object) -> None:
    message = ctypes.create_string_buffer(_MESSAGE_SIZE)
    code = getattr(_library(), f"pmg_session_{name}")(*arguments, message)
    if code < 0:
        raise Error(-code, _text(message.value))


def _value(raw: _CValue) -> Value:
    status = _text(_library().pmg_status_name(raw.status))
    number = raw.count if raw.is_count else raw.value
    texts = {name: _text(getattr(raw, name)) for name in _TEXTS}
    value = number if status in ("ok", "scaled") else None
    return Value(id=raw.id, status=status, value=value, coverage=raw.coverage, **texts)


def _values(result: c_void_p, kind: str) -> List[Value]:
    walk = getattr(_library(), f"pmg_result_{kind}")
    pointers = (walk(result, c_size_t(index)) for index in itertools.count())
    return [_value(pointer.contents) for pointer in itertools.takewhile(bool, pointers)]


class Measurement:
    """What `measure` returns. Counters are held, and count, only inside its `with` block."""

    def __init__(self, source: int, steps: List[List[Any]]) -> None:
        self._source, self._steps = source, steps
        self._session = c_void_p()
        self._result: Optional[Result] = None

    def __enter__(self) -> "Measurement":
        if self._session:
            raise Error(errno.EBADFD, "this measurement is running; call measure() for another")
        self._result = None
        _call("open_source", self._source, byref(self._session))
        try:
            for name, *arguments in self._steps:
                _call(name, self._session, *arguments)
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._result = self._fetch("stop")
        finally:
            self._close()

    def read(self) -> Result:
        """What has been counted so far. Counting goes on."""
        return self._fetch("read")

    @property
    def result(self) -> Result:
        """That of the whole block, even if an exception ended it."""
        if self._result is None:
            raise Error(errno.EBADFD, "the result comes after the `with` block; in it, use read()")
        return self._result

    def _fetch(self, call: str) -> Result:
        if not self._session:
            raise Error(errno.EBADFD, "nothing is being measured outside the `with` block")
        library, result = _library(), c_void_p()
        _call(call, self._session, byref(result))
        try:
            source = _text(library.pmg_result_source(result))
            lists = [_values(result, kind) for kind in _KINDS]
            return Result(source, library.pmg_result_seconds(result), *lists)
        finally:
            library.pmg_result_free(result)

    def _close(self) -> None:
        _library().pmg_session_free(self._session)
        self._session = c_void_p()


def measure(
    *groups: str,
    events: Optional[str] = None,
    metrics: Optional[str] = None,
    cpus: Optional[str] = None,
    wait: float = 0,
    background: bool = False,
    source: str = "auto",
) -> Measurement:
    """Measures a `with` block. The arguments are those of `pmugate stat`; `wait` is in seconds."""
    if source not in _SOURCES:
        raise ValueError(f"no source {source!r}; there are {', '.join(_SOURCES)}")
    if not 0 <= wait < 2**32:
        raise ValueError("wait is a number of seconds, from 0 to a week")

    texts = [("set_cpus", cpus), *(("add_group", group) for group in groups)]
    texts += [("add_events", events), ("add_metrics", metrics)]
    steps: List[List[Any]] = [[name, c_string(text)] for name, text in texts if text is not None]
    steps.append(["set_wait", ctypes.c_uint64(round(wait * 1000))])
    steps.append(["set_background", ctypes.c_bool(background)])
    return Measurement(_SOURCES[source], steps + [["acquire"], ["start"]])

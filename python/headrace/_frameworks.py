"""What DLPack does not say about the libraries whose arrays Headrace takes."""

import functools
import sys
from collections.abc import Callable
from typing import Any

# Gives the handle of a library's current stream, and the object that keeps it alive.
CurrentStream = Callable[[], tuple[int, object]]


def handle_of(stream: Any) -> int:
    """The CUstream or hipStream_t of a stream object, or the number itself."""
    for name in "cuda_stream", "ptr":
        if hasattr(stream, name):
            return int(getattr(stream, name))
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    if not isinstance(stream, int) or stream < 0:
        raise TypeError(f"{stream!r} is not a stream or its handle")
    return stream


@functools.cache
def _current_stream(library: str, function: str, ordinal: int) -> CurrentStream:
    def current() -> tuple[int, object]:
        stream = getattr(sys.modules[library].cuda, function)(ordinal)
        return handle_of(stream), stream

    return current


@functools.lru_cache(maxsize=256)
def habits_of(array_type: type, ordinal: int) -> tuple[CurrentStream | None, bool]:
    """Where such an array's library queues its work, if that is known, and if it is immutable."""
    libraries = {base.__module__.partition(".")[0] for base in array_type.__mro__}
    if "torch" in libraries:
        return _current_stream("torch", "current_stream", ordinal), False
    if "cupy" in libraries:
        return _current_stream("cupy", "get_current_stream", ordinal), False
    return None, not libraries.isdisjoint({"jax", "jaxlib"})

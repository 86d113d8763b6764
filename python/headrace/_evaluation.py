"""When deferred work runs."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from . import _core
from ._core import Array


def evaluate(*arrays: object) -> None:
    """Starts the pending work of these arrays, and this thread's other pending work.

    On a GPU it does not wait for that work: `Queue.current(device).wait()` does.
    """
    _core.evaluate(arrays)


def explain(*arrays: object) -> None:
    """Prints the kernels that these arrays need, what each holds, and the bytes that it moves."""
    print(_core.explain([x for x in arrays if isinstance(x, Array)]), end="")


@contextlib.contextmanager
def _deferring_reads() -> Iterator[None]:
    scope = _core.Fused()
    try:
        yield
    finally:
        scope.finish()


def fused(function: Callable[..., Any] | None = None) -> Any:
    """Defers the calls that read other libraries' arrays too, as `with fused():` or `@fused`.

    You promise that no other library writes those arrays until the block or the function ends.
    """
    scope: Any = _deferring_reads()
    return scope if function is None else scope(function)

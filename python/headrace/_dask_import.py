"""Registers Array with Dask once a process has imported both, in either order.

Dask has no hook that reaches every worker, and importing it here would slow every other program.
"""

import importlib
import sys
import warnings
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A module of Dask's, and ours that registers with it.
_FOLLOWERS = {"dask.array": "headrace.dask", "distributed": "headrace._dask_workers"}


def _register_with(name: str) -> None:
    try:
        importlib.import_module(_FOLLOWERS[name])
    except (ImportError, AttributeError) as error:
        # The program may have no use for the two together.
        warnings.warn(f"Headrace cannot register with this {name}: {error}", stacklevel=1)


class _Loader:
    """Stands in for a module's own loader until that module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._own: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._own
        self._own.exec_module(module)
        _register_with(self._spec.name)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name in _FOLLOWERS:
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                    return spec
        return None


def follow() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in _FOLLOWERS:
        if sys.modules.get(name):
            _register_with(name)

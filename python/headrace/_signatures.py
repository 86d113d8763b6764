"""Lets `inspect` and `pickle` see the extension's functions as they see Python's.

Libraries ask which keywords a function takes: scikit-learn copies an array to sum it in float64,
unless `sum` has a `dtype`.
"""

import ast
import functools
import inspect
from typing import Any

from . import _core


class Native(functools.partial[Any]):
    """A partial with no arguments is called with no frame of Python's."""

    @property
    def __signature__(self) -> inspect.Signature:
        declared = self.func.__nb_signature__[0][0]  # type: ignore[attr-defined]
        given = ast.parse(f"{declared}: ...").body[0].args  # type: ignore[attr-defined]
        make = inspect.Parameter
        found = [make(each.arg, make.POSITIONAL_ONLY) for each in given.posonlyargs]
        found += [make(each.arg, make.POSITIONAL_OR_KEYWORD) for each in given.args]
        defaults = [None] * (len(found) - len(given.defaults)) + given.defaults + given.kw_defaults
        found += [make(each.arg, make.KEYWORD_ONLY) for each in given.kwonlyargs]
        found = [
            each.replace(default=ast.literal_eval(default)) if default else each
            for each, default in zip(found, defaults, strict=True)
        ]
        others = [make(given.kwarg.arg, make.VAR_KEYWORD)] if given.kwarg else []
        return inspect.Signature(found + others)

    def __repr__(self) -> str:
        return f"<headrace.{self.func.__name__}>"

    def __reduce__(self) -> str:
        return self.func.__name__


def make_inspectable(names: dict[str, Any]) -> None:
    """Wraps those that have one signature, written as Python would have it."""
    for name, function in names.items():
        if type(function) is not type(_core.sum) or len(function.__nb_signature__) != 1:
            continue
        if "\\" not in function.__nb_signature__[0][0]:
            names[name] = Native(function)
            vars(names[name]).update(
                __name__=name, __doc__=function.__doc__, __module__=names["__name__"]
            )

"""Sorts, order statistics, sets and searches."""

from . import _host

__all__: list[str] = []


class SortingMethods:
    """These are copied into Array."""

    argpartition = _host.method("argpartition")
    argsort = _host.method("argsort")
    partition = _host.method("partition")
    searchsorted = _host.method("searchsorted")
    sort = _host.method("sort")

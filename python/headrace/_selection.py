"""Selection, scatter and counting."""

from . import _host

__all__: list[str] = []


class SelectionMethods:
    """These are copied into Array."""

    choose = _host.method("choose")
    compress = _host.method("compress")
    put = _host.method("put")

"""What the cells of LSTM and GRU do after their products. A workspace holds a cell's gates."""

import functools
from collections.abc import Sequence
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array, Device
from ._activations import sigmoid
from ._registry import of_arrays
from ._types import cast, where, widened


def _parts(x: Array, count: int, bias: Array | None = None) -> list[Array]:
    wide = widened(x) if bias is None else widened(x) + widened(bias)
    return _core.unstack(wide.reshape(len(x), count, x.shape[1] // count), 1)


@functools.cache
def _places(count: int, device: Device) -> Array:
    return hr.arange(count, dtype=hr.int32, device=device)[:, None]


def _joined(parts: Sequence[Array], like: Array) -> Any:
    """A choice is one kernel, where concat is one for each part."""
    places, joined = _places(len(parts), like.device), parts[0][:, None]
    for k, part in enumerate(parts[1:], 1):
        joined = where(places == k, part[:, None], joined)
    return cast(joined, like.dtype).reshape(len(joined), len(parts) * joined.shape[2])


def _of_bias(of_gates: Array, has_bias: bool) -> Array | None:
    return cast(widened(of_gates).sum(0), of_gates.dtype) if has_bias else None


def _check(of_input: Array, of_hidden: Array, state: Array, gates: int) -> None:
    if state.ndim != 2 or {of_input.shape, of_hidden.shape} != {
        (len(state), gates * state.shape[1])
    }:
        shapes = f"{of_input.shape} and {of_hidden.shape}"
        raise ValueError(f"gates of shapes {shapes} have no state of shape {state.shape}")


@of_arrays("_thnn_fused_lstm_cell")
def _lstm(
    of_input: Array,
    of_hidden: Array,
    cell: Array,
    input_bias: Array | None = None,
    hidden_bias: Array | None = None,
) -> tuple[Array, ...]:
    _check(of_input, of_hidden, cell, 4)
    pairs = zip(_parts(of_input, 4, input_bias), _parts(of_hidden, 4, hidden_bias), strict=True)
    i, f, g, o = (a + b for a, b in pairs)
    i, f, g, o = sigmoid(i), sigmoid(f), _core.tanh(g), sigmoid(o)
    after = f * widened(cell) + i * g
    hidden = cast(o * _core.tanh(after), cell.dtype)
    return hidden, cast(after, cell.dtype), _joined((i, f, g, o), cell)


@of_arrays("_thnn_fused_lstm_cell_backward_impl")
def _lstm_backward(
    of_hidden: Array | None,
    of_after: Array | None,
    cell: Array,
    after: Array,
    workspace: Array,
    has_bias: bool,
) -> tuple[Array | None, ...]:
    i, f, g, o = _parts(workspace, 4)
    squashed = _core.tanh(widened(after))
    outer = 0 if of_hidden is None else widened(of_hidden)
    inner = outer * o * (1 - squashed * squashed) + (0 if of_after is None else widened(of_after))
    of_i, of_f = inner * g * i * (1 - i), inner * widened(cell) * f * (1 - f)
    of_g, of_o = inner * i * (1 - g * g), outer * squashed * o * (1 - o)
    of_gates = _joined((of_i, of_f, of_g, of_o), cell)
    return of_gates, cast(inner * f, cell.dtype), _of_bias(of_gates, has_bias)


@of_arrays("_thnn_fused_gru_cell")
def _gru(
    of_input: Array,
    of_hidden: Array,
    hidden: Array,
    input_bias: Array | None = None,
    hidden_bias: Array | None = None,
) -> tuple[Array, Array]:
    _check(of_input, of_hidden, hidden, 3)
    a, b = _parts(of_input, 3, input_bias), _parts(of_hidden, 3, hidden_bias)
    reset, update = sigmoid(a[0] + b[0]), sigmoid(a[1] + b[1])
    new = _core.tanh(a[2] + reset * b[2])
    after = cast(new + update * (widened(hidden) - new), hidden.dtype)
    return after, _joined((reset, update, new, hidden, b[2]), hidden)


@of_arrays("_thnn_fused_gru_cell_backward")
def _gru_backward(gradient: Array, workspace: Array, has_bias: bool) -> tuple[Array | None, ...]:
    reset, update, new, hidden, recalled = _parts(workspace, 5)
    wide = widened(gradient)
    of_new = wide * (1 - update) * (1 - new * new)
    of_reset = of_new * recalled * reset * (1 - reset)
    of_update = wide * (hidden - new) * update * (1 - update)
    of_gates = [_joined((of_reset, of_update, x), gradient) for x in (of_new, of_new * reset)]
    of_hidden = cast(wide * update, gradient.dtype)
    return *of_gates, of_hidden, *(_of_bias(each, has_bias) for each in of_gates)

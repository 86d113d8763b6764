"""scaled_dot_product_attention. Its backward pass computes the scores again."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

import headrace as hr

from .. import _core
from .._core import Array
from ..random import Generator
from ._normalisation import softmax_gradient
from ._random import generator_on, kept_scale
from ._registry import KEY, aten, library, on_arrays
from ._types import cast, widened

# Queries are taken in blocks that have about this many scores, so memory grows as the length does.
MAX_SCORES = 1 << 26


class Options(NamedTuple):
    scale: float
    dropout: float
    is_causal: bool


def _blocks(
    q: Array, k: Array, mask: Array | None, options: Options, source: Generator
) -> Iterator[tuple[slice, Array, Array | None]]:
    """For each block of queries: its rows, its probabilities, and what dropout multiplies by."""
    queries, keys = q.shape[-2], k.shape[-2]
    step = max(MAX_SCORES // max(math.prod(q.shape[:-2]) * keys, 1), 1)
    for first in range(0, queries, step):
        rows = slice(first, min(first + step, queries))
        scores = widened(q[..., rows, :]) @ widened(k).mT * options.scale
        if options.is_causal:
            places = hr.arange(max(queries, keys), dtype=hr.int32, device=q.device)
            scores = hr.where(places[rows, None] >= places[:keys], scores, -math.inf)
        if mask is not None:
            own = mask[..., rows, :] if mask.ndim > 1 and mask.shape[-2] > 1 else mask
            is_added = mask.dtype is not hr.bool
            scores = (
                scores + cast(own, scores.dtype) if is_added else hr.where(own, scores, -math.inf)
            )
        # A query that is masked from every key gives zeros.
        limits = hr.finfo(scores.dtype)
        terms = hr.exp(scores - hr.maximum(scores.max(-1, keepdims=True), float(limits.min)))
        weights = terms * (1 / hr.maximum(terms.sum(-1, keepdims=True), 1))
        factors = None
        if options.dropout > 0:
            kept = source.bernoulli(scores.shape, probability=1 - options.dropout)
            factors = cast(kept, scores.dtype) * kept_scale(options.dropout)
            del kept
        # What is still held would be stored.
        results = [(rows, weights, factors)]
        del scores, terms, weights, factors
        yield results.pop()


def _joined(blocks: list[Array]) -> Array:
    return blocks[0] if len(blocks) == 1 else hr.concat(blocks, axis=-2)


def _forward(q: Array, k: Array, v: Array, mask: Array | None, state: Any) -> Array:
    options, source = state()
    return _joined(
        [
            cast(weights if factors is None else weights * factors, v.dtype) @ v
            for _, weights, factors in _blocks(q, k, mask, options, source)
        ]
    )


def _backward(
    gradient: Array, q: Array, k: Array, v: Array, mask: Array | None, wants_mask: bool, state: Any
) -> tuple[Array | None, ...]:
    options, source = state()
    of_q, of_mask = [], []
    of_k = of_v = None
    for rows, weights, factors in _blocks(q, k, mask, options, source):
        given = gradient[..., rows, :]
        of_weights = widened(given) @ widened(v).mT
        of_weights = of_weights if factors is None else of_weights * factors
        of_scores = softmax_gradient(of_weights, weights, -1)
        of_mask += [of_scores] * wants_mask
        dropped = cast(weights if factors is None else weights * factors, v.dtype)
        of_products = cast(of_scores * options.scale, q.dtype)
        del weights, factors, of_weights, of_scores
        _core.evaluate_only((dropped, of_products))
        of_q.append(of_products @ k)
        to_k, to_v = widened(of_products.mT @ q[..., rows, :]), widened(dropped.mT @ given)
        of_k, of_v = (to_k, to_v) if of_k is None or of_v is None else (of_k + to_k, of_v + to_v)
        _core.evaluate_only((of_k, of_v) if rows.start > 0 else ())
    results = _joined(of_q), cast(of_k, k.dtype), cast(of_v, v.dtype)
    return *results, _joined(of_mask) if wants_mask else None


_NAME = "scaled_dot_product_attention"
_formula = aten.scaled_dot_product_attention.default.decompose
_run_forward, _run_backward = on_arrays(_NAME, _forward), on_arrays(_NAME, _backward)


@torch.enable_grad()  # type: ignore[misc]
def _differentiable_gradients(context: Any, gradient: Any) -> list[Any]:
    """For a second derivative: the gradients of PyTorch's formula."""
    (scale, dropout, is_causal), _ = context.state()
    if dropout > 0:
        raise NotImplementedError(
            f"{_NAME} with dropout has a second derivative only under sdpa_kernel(SDPBackend.MATH)"
        )
    # One tensor may be several of the operands, and each use has its own gradient.
    given = [x if x is None else x.view_as(x) for x in context.saved_tensors]
    y = _formula(*given, dropout, is_causal, scale=scale)
    needs = context.needs_input_grad[:4]
    found = iter(
        torch.autograd.grad(y, list(itertools.compress(given, needs)), gradient, True, True)
    )
    return [next(found) if is_needed else None for is_needed in needs]


class _Attention(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, q: Any, k: Any, v: Any, mask: Any, options: Options) -> Any:
        source = generator_on(_core.elements_of(q).device)
        saved, device = source.save(), source.device
        context.state = lambda: (options, Generator.restore(saved, device))
        context.save_for_backward(q, k, v, mask)
        return _run_forward(q, k, v, mask, lambda: (options, source))

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        if torch.is_grad_enabled() or not torch._C._has_storage(gradient):  # or it is batched
            return *_differentiable_gradients(context, gradient), None
        wants_mask = context.needs_input_grad[3]
        return *_run_backward(gradient, *context.saved_tensors, wants_mask, context.state), None


def _is_transformed(*operands: Any) -> bool:
    """Whether torch.func, forward-mode differentiation or a tracer needs to see the formula."""
    return (
        torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or any(type(x) not in (torch.Tensor, torch.nn.Parameter, type(None)) for x in operands)
    )


def _suits_scores(mask: Any, q: Any, k: Any) -> bool:
    scores = *q.shape[:-1], k.shape[-2]
    extents = zip(reversed(mask.shape), reversed(scores), strict=False)
    fits = mask.ndim <= q.ndim and all(own in (1, wanted) for own, wanted in extents)
    return fits and mask.dtype in (torch.bool, torch.float32, q.dtype)


def _attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    dropout: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if enable_gqa:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    is_usual = (
        q.dtype == k.dtype == v.dtype
        and q.is_floating_point()
        and q.shape[:-2] == k.shape[:-2] == v.shape[:-2]
        and min(q.ndim, k.ndim, v.ndim) >= 2
        and min(q.numel(), k.numel(), v.numel()) > 0
        and 0 <= dropout <= 1
        and (mask is None or (_suits_scores(mask, q, k) and not is_causal))
        and not _is_transformed(q, k, v, mask)
    )
    # PyTorch's formula has the errors, and the broadcasting.
    if not is_usual or not torch.backends.cuda.mem_efficient_sdp_enabled():
        return _formula(q, k, v, mask, dropout, is_causal, scale=scale)
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    return _Attention.apply(q, k, v, mask, Options(scale, dropout, is_causal))


library.impl(_NAME, _attention, f"Autograd{KEY}")
library.impl(_NAME, _attention, KEY)

"""grid_sample, in two and three dimensions."""

import math
from typing import Any

import torch

from ._registry import differentiated
from ._resampling import cubic_far, cubic_near

_LINEAR, _NEAREST = 0, 1  # PyTorch's numbers for the modes
_ZEROS, _REFLECTION = 0, 2  # and for the paddings


def _bounded(places: Any, size: int, padding: int, aligns: bool) -> Any:
    if padding == _ZEROS:
        return places
    if padding == _REFLECTION and size > 1:
        low, span = (0, size - 1) if aligns else (-0.5, size)
        distance = (places - low).abs() % (2 * span)
        places = torch.where(distance < span, distance, 2 * span - distance) + low
    # Unlike clamp, this has no gradient at the edges.
    return torch.where(places > 0, torch.where(places < size - 1, places, size - 1), 0)


def _taps(grid: Any, size: int, mode: int, padding: int, aligns: bool) -> tuple[Any, Any]:
    """Along one axis, the sources of each point and their weights. Both gain a last axis."""
    places = (grid + 1) / 2 * (size - 1) if aligns else ((grid + 1) * size - 1) / 2
    if mode in (_LINEAR, _NEAREST):
        places = _bounded(places, size, padding, aligns)
    if mode == _NEAREST:
        nearest = places.round()[..., None]
        return nearest, nearest - nearest.detach() + 1  # so that the grid has a gradient, of 0
    first = places.detach().floor()
    t = places - first
    if mode == _LINEAR:
        return torch.stack([first, first + 1], -1), torch.stack([1 - t, t], -1)
    sources = first[..., None] + torch.arange(-1, 3, device=grid.device)
    weights = [cubic_far(1 + t), cubic_near(t), cubic_near(1 - t), cubic_far(2 - t)]
    return _bounded(sources, size, padding, aligns), torch.stack(weights, -1)


@differentiated("grid_sampler_2d", "grid_sampler_3d")
def _sample(x: Any, grid: Any, mode: int, padding: int, aligns: bool) -> Any:
    count, channels, *sizes = x.shape
    if (grid.ndim, len(grid), grid.shape[-1]) != (x.ndim, count, len(sizes)) or 0 in sizes:
        raise RuntimeError(f"grid_sample: an input of {x.shape} has no grid of {grid.shape}")
    if x.dtype != grid.dtype or not x.is_floating_point():
        raise RuntimeError(f"grid_sample: it needs one real type, not {x.dtype} and {grid.dtype}")
    if len(sizes) == 3 and mode not in (_LINEAR, _NEAREST):
        raise RuntimeError("grid_sample: bicubic interpolation only supports 4D input")
    wide = torch.promote_types(x.dtype, torch.float32)
    points = grid.flatten(1, -2).to(wide)
    rows = torch.arange(count, device=x.device)[:, None, None]
    weights = points.new_ones(1, 1, 1)
    for size, coordinates in zip(sizes, points.unbind(-1)[::-1], strict=True):
        sources, factors = _taps(coordinates, size, mode, padding, aligns)
        is_inside = (sources >= 0) & (sources < size)
        sources = torch.where(is_inside, sources, 0).long()
        rows = (rows[..., None] * size + sources[..., None, :]).flatten(2)
        weights = (weights[..., None] * torch.where(is_inside, factors, 0)[..., None, :]).flatten(2)
    # With the channels last, the gradient is a scatter of whole rows.
    table = x.movedim(1, -1).reshape(count * math.prod(sizes), channels).to(wide)
    values = table.index_select(0, rows.flatten()).view(*rows.shape, channels)
    y = (values * weights[..., None]).sum(2).to(x.dtype)
    return y.mT.contiguous().view(count, channels, *grid.shape[1:-1])

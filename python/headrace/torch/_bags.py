"""Bags of embeddings, and the options of embeddings."""

from typing import Any

import torch

from ._registry import aten, differentiated, of_tensors

_SUM, _MEAN, _MAX = 0, 1, 2  # PyTorch's numbers for the modes


@differentiated("_embedding_bag", "_embedding_bag_forward_only")
def _bags(
    table: Any,
    indices: Any,
    offsets: Any,
    by_frequency: bool = False,
    mode: int = _SUM,
    is_sparse: bool = False,
    weights: Any = None,
    has_last_offset: bool = False,
    padding: int = -1,
) -> tuple[Any, ...]:
    if weights is not None and (mode != _SUM or weights.shape != indices.shape):
        raise RuntimeError("embedding_bag: per_sample_weights need mode='sum', and one each index")
    count, total = len(offsets) - has_last_offset, len(indices)
    places = torch.arange(total, dtype=offsets.dtype, device=table.device)
    owners = torch.searchsorted(offsets, places, right=True) - 1
    # One more bag takes the padding, and what lies past the last offset.
    bags = torch.where(indices == padding, count, owners) if padding >= 0 else owners
    rows = aten.embedding(table, indices, -1, by_frequency)
    rows = rows.to(torch.promote_types(table.dtype, torch.float32))
    sizes = bags.new_zeros(count + 1).index_add_(0, bags, torch.ones_like(bags))[:count]
    start = rows.new_zeros(count + 1, table.shape[1])
    chosen = sizes
    if mode == _MAX:
        largest = start.index_reduce(0, bags, rows.detach(), "amax", include_self=False)
        ranks = torch.where(rows < largest[bags], total, places.long()[:, None])
        first = ranks.new_full(start.shape, total).index_reduce_(0, bags, ranks, "amin")[:count]
        y = torch.cat([rows, start[:1]]).gather(0, first)
        chosen = torch.cat([indices, indices.new_zeros(1)])[first]
    else:
        y = start.index_add(0, bags, rows if weights is None else rows * weights[:, None])[:count]
        y = y / sizes.clamp_min(1)[:, None] if mode == _MEAN else y
    return y.to(table.dtype, copy=True), *(x.to(indices.dtype) for x in (owners, sizes, chosen))


# The device has no sparse tensors, so with sparse=True the gradient is dense too.
differentiated("embedding_sparse_backward.default")(aten.embedding_dense_backward.default)


@of_tensors("embedding_renorm_")
def _renormalise(table: Any, indices: Any, largest: float, order: float) -> Any:
    keys = indices.flatten().long()
    rows = table[keys]
    norms = torch.linalg.vector_norm(rows, order, 1, keepdim=True)
    table[keys] = torch.where(norms > largest, rows * (largest / (norms + 1e-7)), rows).to(rows)
    return table

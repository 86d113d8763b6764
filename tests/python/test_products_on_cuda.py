"""Products beside PyTorch's cuBLAS, in its graphs and streams, and past 2^31 elements."""

import headrace as hr
import pytest
from programs import import_or_leave, leave_without


@pytest.fixture
def torch():
    if reason := hr.why_absent("cuda"):
        leave_without("cuda", reason)
    return import_or_leave("torch")


def integers(torch, *shape):
    return torch.randint(-2, 3, shape, device="cuda", dtype=torch.float32)


@pytest.mark.parametrize("side", [6, 100])
def test_a_graph_replays_a_product_whose_terms_are_split(torch, side):
    a, b = integers(torch, side, 30000), integers(torch, 30000, side)
    out = torch.zeros(side, side, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        hr.matmul(a, b, out)
    a += 1
    graph.replay()
    assert torch.equal(out, a @ b)


def test_streams_share_no_workspace(torch):
    factors = [integers(torch, 64, 1 << 20) for _ in range(4)]
    torch.cuda.synchronize()
    streams, results = [torch.cuda.Stream() for _ in factors], []
    for x, stream in zip(factors, streams, strict=True):
        with torch.cuda.stream(stream):
            results.append(hr.matmul(x, x.T))
    torch.cuda.synchronize()
    for x, result in zip(factors, results, strict=True):
        assert torch.equal(torch.from_dlpack(result), x @ x.T)


@pytest.mark.parametrize("columns", [3, 64])
def test_more_elements_than_an_int_counts(torch, columns):
    a = hr.zeros((2**25 + 9, 64), dtype=hr.float16, device="cuda")
    a[-1] = 2
    product = a @ hr.ones((64, columns), dtype=hr.float16, device="cuda")
    assert product[-2:].tolist() == [[0] * columns, [128] * columns]
    assert hr.all(a.T[:columns] @ a == 4)

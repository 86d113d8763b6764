"""PyTorch's matrix-vector product, on a side stream and in a CUDA graph."""

import torch

for dtype in torch.float32, torch.complex128:
    a = torch.randn(700, 900, dtype=dtype, device="cuda")
    x = torch.randn(900, dtype=dtype, device="cuda")

    def check(y, a=a, x=x):
        torch.testing.assert_close(y.cpu(), a.cpu() @ x.cpu(), rtol=1e-4, atol=1e-3)

    check(torch.mv(a, x))
    check(torch.mv(a.T.contiguous().T, x))

    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        check(torch.mv(a, x))

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = torch.mv(a, x)
    for _ in range(3):
        x.normal_()
        graph.replay()
        check(y)

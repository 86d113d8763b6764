#!/usr/bin/env python3
"""Times another library's random fills on rows of `headrace bench --suite random`."""

from measure import Row
from tensor_peers import Peer, Torch, Work, main


class NumPyFills(Peer):
    def bind(self, row: Row) -> Work | None:
        generator = self.xp.random.default_rng(1)
        fills = {"uniform f32": generator.random, "normal f32": generator.standard_normal}
        if row["name"] not in fills:
            return None
        out = self.xp.empty(row["elements"], "float32")
        return lambda: fills[row["name"]](dtype="float32", out=out)


class TorchFills(Torch):
    def bind(self, row: Row) -> Work | None:
        torch = self.xp
        fills = {
            "uniform f32": (torch.float32, "uniform_", ()),
            "uniform bf16": (torch.bfloat16, "uniform_", ()),
            "integers pow2 i8": (torch.int8, "random_", (0, 128)),
            "normal f32": (torch.float32, "normal_", ()),
        }
        if row["name"] not in fills:
            return None
        dtype, method, arguments = fills[row["name"]]
        fill = getattr(torch.empty(row["elements"], dtype=dtype, device=self.device), method)
        return lambda: fill(*arguments)


if __name__ == "__main__":
    main({"NumPy": NumPyFills, "PyTorch": TorchFills})

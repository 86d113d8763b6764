"""Batched solves with band matrices."""

__all__: list[str] = []

"""Cutting a matrix into pieces, so that temporaries stay small and in the processor's cache."""

BLOCK_VALUES = 2**16


def blocks(length: int, breadth: int, at_least: int = 1) -> list[slice]:
    """Near-equal slices of `range(length)`, for an axis whose items hold `breadth` values each."""
    count = max(1, length // max(at_least, BLOCK_VALUES // max(breadth, 1)))
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]

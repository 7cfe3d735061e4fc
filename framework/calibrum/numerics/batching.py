"""Work on a large array a few rows at a time."""

IN_CACHE = 2**18
"""So many numbers stay in a core's cache from one pass over them to the next."""
_TEMPORARY = 1_000_000
"""So many numbers make the cost of a call negligible, and take only 8 MB."""


def batches(count: int, width: int, most: int = _TEMPORARY, fewest: int = 1) -> list[slice]:
    """Slices of `count` rows of `width` numbers: up to `most` numbers, or `fewest` rows."""
    step = max(fewest, most // max(width, 1))
    return [slice(start, start + step) for start in range(0, count, step)]

"""Arithmetic on intervals of time, each a pair of its start and its end."""


def union(intervals):
    """The time that any of them covers."""
    total = reached = 0
    for start, end in sorted(intervals):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total

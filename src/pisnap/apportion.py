"""Sharing out a whole number so that the parts add up to it."""

from collections.abc import Sequence


def apportion(whole: int, weights: Sequence[int]) -> list[int]:
    """Parts in proportion to the weights. Those that lose most by rounding down get the rest."""
    if not (total := sum(weights)):
        return [whole * (position == 0) for position in range(len(weights))]
    parts = [whole * weight // total for weight in weights]
    by_loss = sorted(range(len(parts)), key=lambda at: -(whole * weights[at] % total))
    for position in by_loss[: whole - sum(parts)]:
        parts[position] += 1
    return parts

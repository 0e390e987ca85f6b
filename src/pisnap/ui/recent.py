"""Keeping the latest reports, so that turning a page does not make its report again."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Generic, TypeVar

from pisnap.facts.history import History

T = TypeVar("T")


class Recent(Generic[T]):
    """One value for each slot. The server has a single thread, so there is no lock."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, T]] = {}

    def get(self, slot: Hashable, key: object | None, make: Callable[[], T]) -> T:
        """The slot's value if it was made for an equal key. No value is good for None."""
        if key is None or slot not in self._kept or self._kept[slot][0] != key:
            self._kept.pop(slot, None)  # first, or two long ledgers would be in memory at once
            self._kept[slot] = key, make()
        return self._kept[slot][1]


def state_of(history: History) -> object | None:
    """`History.state`, also for a history that is about one session."""
    if (focus := history.focus) is None:
        return history.state()
    state = replace(history, focus=None).state()
    return state and (state, [file.path for file in focus.files], focus.scope, focus.until)

"""Boards: whose they are, what their logs prove, and which work a card can claim."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pisnap.accounting.intervals import subtract
from pisnap.records.board import Board, Card
from pisnap.records.instants import END_OF_TIME, Span

_WORK_LANES = ("plan", "execute")


def board_projects(
    boards: Iterable[Board], folders: Iterable[str], project_of_session: Mapping[str, str]
) -> dict[str, str]:
    """The project of each board, by key, where it can be found.

    No file names it, but the key is a hash of the repository's path, so known folders are tried.
    Failing that, an owner's session tells.
    """
    by_hash = {}
    for folder in sorted(set(folders)):
        by_hash[_key_of(folder)] = folder
        while folder:
            by_hash[_key_of(f"{folder}/.git")] = folder
            folder = folder.rpartition("/")[0]
    projects = {}
    for board in boards:
        cards = sorted(board.cards, key=lambda card: (card.created, card.id))
        by_owner = (project_of_session.get(card.owner_session or "") for card in cards)
        if project := by_hash.get(board.key) or next(filter(None, by_owner), None):
            projects[board.key] = project
    return projects


def lane_at(card: Card, at: int) -> str | None:
    """None if the log no longer reaches back that far."""
    if card.updated <= at:
        return card.lane
    return next((move.lane for move in reversed(card.moves) if move.at <= at), None)


def finished_at(card: Card) -> int | None:
    if card.lane != "done":
        return None
    return card.moves[-1].at if card.moves and card.moves[-1].lane == "done" else card.landed


def cycle_ms(card: Card) -> int | None:
    """From the first start of work to done. Unknown unless the log is whole."""
    began = next((move.at for move in card.moves if move.lane in _WORK_LANES), None)
    ended = finished_at(card)
    return max(ended - began, 0) if card.is_log_complete and began and ended else None


def time_in_lanes(card: Card, window: Span) -> Counter[str]:
    times: Counter[str] = Counter()
    for lane, (start, end) in _stays(card):
        if lane != "done":
            times[lane] += max(min(end, window[1]) - max(start, window[0]), 0)
    return times


def sole_holdings(cards: Sequence[Card]) -> Iterator[tuple[Card, list[Span]]]:
    """For each card, when its owner's session held it and no other."""
    by_session: defaultdict[str, list[tuple[Card, Span, Span]]] = defaultdict(list)
    for card in cards:
        if card.owner_session:
            by_session[card.owner_session].append((card, *_held(card)))
    for holdings in by_session.values():
        for card, surely, _ in holdings:
            yield (
                card,
                subtract(surely, (perhaps for other, _, perhaps in holdings if other is not card)),
            )


def _held(card: Card) -> tuple[Span, Span]:
    """When the present owner surely held the card, and when it may have.

    A release erases the owner, so only the time since the card last left the backlog is theirs.
    """
    start, was_released = END_OF_TIME, False
    for move in reversed(card.moves):
        if was_released := move.lane == "backlog":
            break
        start = move.at
    end = (finished_at(card) or card.updated) if card.lane == "done" else END_OF_TIME
    earliest = start if was_released or card.is_log_complete else card.created
    handed_over = card.handed_over or 0
    return (max(start, handed_over), end), (max(earliest, handed_over), end)


def _stays(card: Card) -> Iterator[tuple[str, Span]]:
    for move, following in zip(card.moves, [*card.moves[1:], None], strict=False):
        if following or move.lane == card.lane:
            yield move.lane, (move.at, following.at if following else END_OF_TIME)


def _key_of(path: str) -> str:
    return hashlib.sha256(path.encode("utf-8", "replace")).hexdigest()[:12]

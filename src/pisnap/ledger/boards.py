"""Boards: whose they are, what their logs prove, and which work a card can claim."""

import hashlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

from pisnap.facts.board import Board, Card
from pisnap.facts.history import LogFile
from pisnap.facts.instants import END_OF_TIME, Span
from pisnap.ledger.intervals import subtract
from pisnap.ledger.model import Session
from pisnap.ledger.work.joining import is_random

_WORK_LANES = ("plan", "execute")


class HeldCards:
    """Which card each session held, and when. A card's owner is an id, which may recur."""

    def __init__(self, boards: Sequence[Board], sessions: Iterable[Session]) -> None:
        self._cards: defaultdict[str, list[tuple[str, Card]]] = defaultdict(list)
        for board in boards:
            for card in board.cards:
                self._cards[card.owner_session or ""].append((board.key, card))
        self._namesakes: defaultdict[str, list[Session]] = defaultdict(list)
        for session in sessions:
            self._namesakes[session.id].append(session)
        self.held_by = cache(self._held_by)
        self._changes = cache(self._card_changes)

    def cut(
        self, session: Session, file: LogFile, steps: range
    ) -> Iterator[tuple[range, Card | None]]:
        """Steps that are in time order, cut wherever the session's one card changes."""
        starts, cards = self._changes(session) if session.id in self._cards else ([0], [None])
        while steps:
            position = bisect_right(starts, file.log.steps.at[steps.start])
            held = file.log.between(steps, 0, starts[position]) if position < len(starts) else steps
            yield held, cards[position - 1]
            steps = steps[len(held) :]

    def _held_by(self, session: Session) -> list[tuple[Card, list[Span]]]:
        """The cards that a session owns, each with the times when it held that one and no other."""
        owned = [card for key, card in self._cards.get(session.id, ()) if self._uses(session, key)]
        times = [(card, *_held(card)) for card in owned]
        return [
            (card, subtract(surely, (perhaps for other, _, perhaps in times if other is not card)))
            for card, surely, _ in times
        ]

    def _uses(self, session: Session, board: str) -> bool:
        def is_in_repository(one: Session) -> bool:
            return board in board_keys(one.folder) or board in board_keys(one.project)

        if is_in_repository(session) or not is_random(session.id):
            return is_in_repository(session)
        # A worktree shares its repository's board, which its own path does not show.
        namesakes = self._namesakes.get(session.id) or [session]
        return session is namesakes[0] and not any(map(is_in_repository, namesakes))

    def _card_changes(self, session: Session) -> tuple[list[int], list[Card | None]]:
        spans = [(span, card) for card, spans in self.held_by(session) for span in spans]
        changes: dict[int, Card | None] = {0: None}
        for (start, end), card in sorted(spans, key=lambda pair: pair[0]):
            changes[start], changes[end] = card, None
        return list(changes), list(changes.values())


@lru_cache(maxsize=4096)
def board_keys(folder: str) -> dict[str, str]:
    """The keys that the board of a folder could have, each with the repository it would mean.

    No file names a board's repository, but its key is a hash of that path.
    """
    keys = {_key_of(folder): folder}
    while folder:
        keys[_key_of(f"{folder}/.git")] = folder
        folder = folder.rpartition("/")[0]
    return keys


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

"""Boards: whose they are, what their logs prove, and which work a card can claim."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from pisnap.facts.extensions import Card, TeamBoard
from pisnap.facts.instants import END_OF_TIME, Span, elapsed_ms
from pisnap.facts.intervals import subtract
from pisnap.facts.text import is_random
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Session

_WORK_LANES = ("plan", "execute")


class HeldCards:
    """Which card each session held, and when. A card's owner is an id, which may recur."""

    def __init__(self, ledger: Ledger) -> None:
        self._cards: defaultdict[str, list[tuple[str, Card]]] = defaultdict(list)
        for board in ledger.extension_facts.boards:
            for card in board.cards:
                self._cards[card.owner_session or ""].append((board.key, card))
        self._namesakes: defaultdict[str, list[Session]] = defaultdict(list)
        for session in ledger.sessions_with_logs if self._cards else ():
            self._namesakes[session.id].append(session)

    def held_by(self, session: Session) -> list[tuple[Card, list[Span]]]:
        """The cards that a session owns, each with the times when it held that one and no other."""
        owned = [card for key, card in self._cards.get(session.id, ()) if self._uses(session, key)]
        times = [(card, *_held(card)) for card in owned]
        return [
            (card, subtract(surely, (perhaps for other, _, perhaps in times if other is not card)))
            for card, surely, _ in times
        ]

    def _uses(self, session: Session, board: str) -> bool:
        def is_in_repository(other: Session) -> bool:
            return board in _board_keys(other.folder) or board in _board_keys(other.project)

        if is_in_repository(session) or not is_random(session.id):
            return is_in_repository(session)
        # A worktree shares its repository's board, which its own path does not show.
        namesakes = self._namesakes.get(session.id) or [session]
        return session is namesakes[0] and not any(map(is_in_repository, namesakes))


def boards_in(ledger: Ledger, filter: Filter) -> list[tuple[TeamBoard, str | None]]:
    """A filter's boards, each with its project: by its key, or else by a card's owner.

    Only what existed by the period's end counts, or a later session could add a label.
    """
    period = filter.period
    boards = [
        board
        for board in ledger.extension_facts.boards
        if any(card.created < period.end for card in board.cards)
        or any(stub.at < period.end for stub in board.dropped)
    ]
    if not boards:
        return []
    begun = [session for session in ledger.sessions if session.has_log_before(period.end)]
    folders = {*ledger.extension_facts.named_folders, *(session.project for session in begun)}
    by_key = {key: root for folder in sorted(folders) for key, root in _board_keys(folder).items()}
    held = HeldCards(ledger).held_by
    by_card = {
        id(card): session.project for session in reversed(begun) for card, _ in held(session)
    }

    def project(board: TeamBoard) -> str | None:
        cards = sorted(board.cards, key=lambda card: (card.created, card.id))
        owners = (by_card.get(id(card)) for card in cards)
        return by_key.get(board.key) or next((owner for owner in owners if owner), None)

    labelled = ((board, project(board)) for board in boards)
    return [(board, folder) for board, folder in labelled if ledger.keeps_folder(filter, folder)]


@lru_cache(maxsize=4096)
def _board_keys(folder: str) -> dict[str, str]:
    """The keys that the board of a folder could have, each with the repository it would mean.

    No file names a board's repository, but its key is a hash of that path.
    """
    keys = {_key_of(folder): folder}
    while folder:
        keys[_key_of(f"{folder}/.git")] = folder
        folder = folder.rpartition("/")[0]
    return keys


def lane_at(card: Card, at: int) -> str | None:
    """A card's lane at some time; None if its log no longer reaches back that far."""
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
    return elapsed_ms(began, finished_at(card)) if card.is_log_complete else None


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

"""The boards of my-pi-agent, with cards of versions 1 and 2. Invalid cards are never repaired."""

import os
import re
from typing import Annotated, Literal

from msgspec import Meta, Raw

from pisnap.facts.extensions import Card, Dropped, Move, TeamBoard
from pisnap.facts.history import History
from pisnap.facts.instants import END_OF_TIME, parse_instant
from pisnap.facts.problems import Code, Located, Problem
from pisnap.facts.text import clean_name, valid_unicode
from pisnap.sources.discovery import list_folder
from pisnap.sources.lenient import Shape, read_record
from pisnap.sources.locations import Locations, distinct

FOLDER = "board"

_CARD_FILE = re.compile(r"([0-9]{4,18})\.json")
_NEWER_LANES = {"todo": "backlog", "doing": "execute"}
_PRIORITIES = ("high", "normal", "low")

_Id = Annotated[str, Meta(pattern=r"^[0-9]{1,18}\Z")]
_Time = Annotated[float, Meta(ge=0, lt=END_OF_TIME)]
_Lane = Literal["todo", "doing", "backlog", "plan", "execute", "blocked", "done"]
_Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{4,40}\Z")]


class _Stamp(Shape):
    at: _Time


class _Move(_Stamp):
    status: _Lane | None = None
    lane: _Lane | None = None


class _Landed(_Stamp):
    commit: _Commit | None = None
    sha: _Commit | None = None


class _Owner(Shape):
    label: str
    id: str | None = None
    handoff: _Stamp | None = None


class _Contract(Shape):
    goal: str = ""
    acceptance: str = ""
    scope_out: str = ""
    verify: str = ""
    approved: _Stamp | None = None


class _Stub(Shape):
    id: _Id
    title: str
    at: _Time


class _Card(Shape):
    v: Annotated[float, Meta(ge=1, le=2, multiple_of=1)]
    id: _Id
    title: Annotated[str, Meta(min_length=1)]
    paths: Annotated[list[str], Meta(max_length=12)]
    notes: Annotated[list[Raw], Meta(max_length=8)]
    rev: Annotated[float, Meta(ge=1)]
    created_at: _Time
    updated_at: _Time
    status: _Lane | None = None
    lane: _Lane | None = None
    owner: _Owner | None = None
    priority: Literal["high", "normal", "low"] = "normal"
    depends_on: Annotated[list[_Id], Meta(max_length=6)] = []
    plan: str | None = None
    plan_path: str | None = None
    contract: _Contract | None = None
    review: _Stamp | None = None
    blocked_by: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    landed: _Landed | None = None
    offered_at: _Time | None = None
    log: list[_Move] = []
    log_dropped: Annotated[float, Meta(ge=0)] = 0


def add_boards(history: History, locations: Locations) -> None:
    folders = distinct(locations.agent_dirs)
    found = [board for folder in folders for board in _read_boards(folder, history.problems)]
    history.boards = _merged(found)
    history.named_folders = list(map(valid_unicode, locations.named_projects()))


def _merged(boards: list[TeamBoard]) -> list[TeamBoard]:
    """Of two copies of one board, as in a backup, the one written to last."""

    def last_change(board: TeamBoard) -> tuple[int, int]:
        times = [card.updated for card in board.cards] + [stub.at for stub in board.dropped]
        return max(times, default=0), len(times)

    latest = {board.key: board for board in sorted(boards, key=last_change)}
    return [latest[key] for key in sorted(latest)]


def _read_boards(agent_dir: str | os.PathLike[str], problems: list[Located]) -> list[TeamBoard]:
    folders = list_folder(os.path.join(os.path.abspath(agent_dir), FOLDER), problems)
    return [_read_board(entry.path, problems) for entry in folders if os.path.isdir(entry.path)]


def _read_board(path: str, problems: list[Located]) -> TeamBoard:
    def files(folder: str) -> list[str]:
        entries = list_folder(os.path.join(path, folder), problems)
        return [
            entry.path for entry in entries if entry.name.endswith(".json") and entry.name[0] != "."
        ]

    cards: dict[str, Card] = {}
    for folder in ("cards", "archive"):
        for file in files(folder):
            if raw := read_record(file, _Card, Code.INVALID_CARD, problems):
                if fault := _broken_rule(raw, os.path.basename(file)):
                    life = _ms(raw.created_at), _ms(raw.updated_at)
                    problem = Problem(Code.INVALID_CARD, at=life[0], until=life[1], detail=fault)
                    problems.append(Located(file, problem))
                else:
                    cards.setdefault(raw.id, _card(raw, is_archived=folder == "archive"))
    stubs = (read_record(file, _Stub, Code.INVALID_CARD, problems) for file in files("ended"))
    dropped = [Dropped(stub.id, clean_name(stub.title), _ms(stub.at)) for stub in stubs if stub]
    return TeamBoard(path, clean_name(os.path.basename(path)), list(cards.values()), dropped)


def _ms(time: float) -> int:
    return parse_instant(time) or 0


def _lane(holder: _Card | _Move) -> str:
    name = holder.lane or holder.status or ""
    return _NEWER_LANES.get(name, name)


def _broken_rule(card: _Card, file_name: str) -> str | None:
    number = _CARD_FILE.fullmatch(file_name)
    rules = {
        "its id is not its file's number": number and card.id == str(int(number[1])),
        "a lane is missing": all([_lane(card), *map(_lane, card.log)]),
        "its owner does not fit its lane": (card.owner is None) == (_lane(card) == "backlog"),
        "it has landed but is not done": card.landed is None or _lane(card) == "done",
        "it names a dependency twice": len(set(card.depends_on)) == len(card.depends_on),
    }
    return next((fault for fault, holds in rules.items() if not holds), None)


def _card(card: _Card, *, is_archived: bool) -> Card:
    lane, owner, landed = _lane(card), card.owner, card.landed
    moves = [Move(_lane(move), _ms(move.at)) for move in card.log]
    entered = moves[-1].at if moves and moves[-1].lane == lane else None

    contract = card.contract or _Contract()
    has_plan = card.plan is not None or card.plan_path is not None
    is_ready = has_plan and all(
        (contract.goal, contract.acceptance, contract.scope_out, contract.verify)
    )
    is_reviewed = card.review is not None and _ms(card.review.at) >= (entered or 0)
    written_as = card.lane or card.status
    return Card(
        id=card.id,
        title=clean_name(card.title),
        lane=lane,
        is_archived=is_archived,
        priority=_PRIORITIES.index(card.priority),
        owner=clean_name(owner.label) if owner else None,
        owner_session=clean_name(owner.id) if owner and owner.id else None,
        handed_over=_ms(owner.handoff.at) if owner and owner.handoff else None,
        depends_on=card.depends_on,
        is_offered=card.offered_at is not None,
        lacks_plan=not has_plan if written_as == "doing" else lane == "plan" and not is_ready,
        lacks_approval=lane == "plan" and is_ready and contract.approved is None,
        lacks_review=written_as == "execute" and not is_reviewed,
        commit=landed.commit or landed.sha if landed else None,
        landed=_ms(landed.at) if landed else None,
        created=_ms(card.created_at),
        updated=_ms(card.updated_at),
        moves=moves,
        is_log_complete=entered is not None
        and not card.log_dropped
        and moves[0].at == _ms(card.created_at),
    )

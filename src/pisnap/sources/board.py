"""The boards of my-pi-agent, with cards of versions 1 and 2. Invalid cards are never repaired."""

import os
import re
from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from pisnap.records.board import Board, Card, Dropped, Move
from pisnap.records.instants import END_OF_TIME
from pisnap.records.problems import Code, Located, Problem
from pisnap.records.text import clean_name
from pisnap.sources.side_files import list_folder, read_record

FOLDER = "board"

_CARD_FILE = re.compile(r"([0-9]{4,18})\.json")
_NEWER_LANES = {"todo": "backlog", "doing": "execute"}
_PRIORITIES = ("high", "normal", "low")

_Id = Annotated[str, Meta(pattern=r"^[0-9]{1,18}\Z")]
_Time = Annotated[float, Meta(ge=0, lt=END_OF_TIME)]
_Lane = Literal["todo", "doing", "backlog", "plan", "execute", "blocked", "done"]
_Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{4,40}\Z")]


class _Shape(Struct, rename="camel"):
    pass


class _Stamp(_Shape):
    at: _Time


class _Move(_Stamp):
    status: _Lane | None = None
    lane: _Lane | None = None


class _Landed(_Stamp):
    commit: _Commit | None = None
    sha: _Commit | None = None


class _Owner(_Shape):
    label: str
    id: str | None = None
    handoff: _Stamp | None = None


class _Contract(_Shape):
    goal: str = ""
    acceptance: str = ""
    scope_out: str = ""
    approved: _Stamp | None = None


class _Stub(_Shape):
    id: _Id
    title: str
    at: _Time


class _Card(_Shape):
    v: Literal[1, 2]
    id: _Id
    title: Annotated[str, Meta(min_length=1)]
    paths: Annotated[list[str], Meta(max_length=12)]
    notes: Annotated[list[Raw], Meta(max_length=8)]
    rev: Annotated[int, Meta(ge=1)]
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
    log_dropped: Annotated[int, Meta(ge=0)] = 0


def read_boards(agent_dir: str | os.PathLike[str], problems: list[Located]) -> list[Board]:
    folders = list_folder(os.path.join(os.path.abspath(agent_dir), FOLDER), problems)
    return [_read_board(entry.path, problems) for entry in folders if os.path.isdir(entry.path)]


def _read_board(path: str, problems: list[Located]) -> Board:
    def files(folder: str) -> list[str]:
        entries = list_folder(os.path.join(path, folder), problems)
        return [one.path for one in entries if one.name.endswith(".json") and one.name[0] != "."]

    cards: dict[str, Card] = {}
    for folder in ("cards", "archive"):
        for file in files(folder):
            if raw := read_record(file, _Card, Code.INVALID_CARD, problems):
                if _is_valid(raw, os.path.basename(file)):
                    cards.setdefault(raw.id, _card(raw, is_archived=folder == "archive"))
                else:
                    problem = Problem(
                        Code.INVALID_CARD, at=int(raw.created_at), until=int(raw.updated_at)
                    )
                    problems.append(Located(file, problem))
    stubs = (read_record(file, _Stub, Code.INVALID_CARD, problems) for file in files("ended"))
    dropped = [Dropped(stub.id, clean_name(stub.title), int(stub.at)) for stub in stubs if stub]
    return Board(path, clean_name(os.path.basename(path)), list(cards.values()), dropped)


def _lane(holder: _Card | _Move) -> str:
    name = holder.lane or holder.status or ""
    return _NEWER_LANES.get(name, name)


def _is_valid(card: _Card, file_name: str) -> bool:
    number = _CARD_FILE.fullmatch(file_name)
    return (
        number is not None
        and card.id == str(int(number[1]))
        and all([_lane(card), *map(_lane, card.log)])
        and (card.owner is None) == (_lane(card) == "backlog")
        and (card.landed is None or _lane(card) == "done")
        and len(set(card.depends_on)) == len(card.depends_on)
    )


def _card(card: _Card, *, is_archived: bool) -> Card:
    lane, owner, landed = _lane(card), card.owner, card.landed
    moves = [Move(_lane(move), int(move.at)) for move in card.log]
    entered = moves[-1].at if moves and moves[-1].lane == lane else None

    contract = card.contract or _Contract()
    has_plan = card.plan is not None or card.plan_path is not None
    is_ready = has_plan and all((contract.goal, contract.acceptance, contract.scope_out))
    is_reviewed = card.review is not None and card.review.at >= (entered or 0)
    written_as = card.lane or card.status
    return Card(
        id=card.id,
        title=clean_name(card.title),
        lane=lane,
        is_archived=is_archived,
        priority=_PRIORITIES.index(card.priority),
        owner=clean_name(owner.label) if owner else None,
        owner_session=clean_name(owner.id) if owner and owner.id else None,
        handed_over=int(owner.handoff.at) if owner and owner.handoff else None,
        depends_on=card.depends_on,
        is_offered=card.offered_at is not None,
        lacks_plan=not has_plan if written_as == "doing" else lane == "plan" and not is_ready,
        lacks_approval=lane == "plan" and is_ready and contract.approved is None,
        lacks_review=written_as == "execute" and not is_reviewed,
        commit=landed.commit or landed.sha if landed else None,
        landed=int(landed.at) if landed else None,
        created=int(card.created_at),
        updated=int(card.updated_at),
        moves=moves,
        is_log_complete=entered is not None
        and not card.log_dropped
        and moves[0].at == int(card.created_at),
    )

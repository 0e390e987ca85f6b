"""Team boards, as they stood at one moment.

A card keeps only its present state and a log of its moves. So a range with an end, which must
not change afterwards, shows just what the log proves; `--as-of` shows all that is known.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from pisnap.extensions.boards.rules import HeldCards, cycle_ms, finished_at, lane_at, time_in_lanes
from pisnap.facts.extensions import LANES, Card, TeamBoard
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.intervals import clip
from pisnap.ledger.selection import Excerpt
from pisnap.ledger.tasks import work_within
from pisnap.report.basis import Basis
from pisnap.report.dto import teams as dto
from pisnap.report.dto.statement import Delivered
from pisnap.report.figures import dollars, grouped

_IDLE_AFTER_MS = 30 * MINUTE_MS


class _Moment(NamedTuple):
    at: int
    by_log_only: bool

    def knows(self, card: Card) -> bool:
        """Whether the card's present facts held then. Those of a finished card are final."""
        return lane_at(card, self.at) == "done" or (
            not self.by_log_only and card.updated <= self.at
        )


class _Claim(NamedTuple):
    owner: Excerpt
    cost: int | None
    work_ms: int | None


def boards(basis: Basis) -> tuple[dto.Board, ...]:
    if not basis.boards:
        return ()
    moment = _moment(basis)
    claims = _claims(basis, moment)
    rows = (_board(basis, board, project, moment, claims) for board, project in basis.boards)
    return tuple(
        row for row in rows if any(lane.cards for lane in row.lanes) or row.cards or row.dropped
    )


def delivered(basis: Basis) -> tuple[Delivered, ...]:
    """The cards of the client's sessions. A board will not do: clients' worktrees can share one."""
    ledger, filter, held = basis.ledger, basis.selection.filter, HeldCards(basis.ledger)
    cards = (
        card
        for session in ledger.sessions_of(filter.client)
        for card, _ in held.held_by(session)
        if (whose := ledger.attribution_at(session, finished_at(card) or card.updated))
        and filter.keeps_work(whose)
    )
    finished = [(finished_at(card), card) for card in cards if _is_finished_in_period(card, basis)]
    return tuple(
        Delivered(
            title=basis.names.of("card", card.title),
            date=basis.period.day(at) if at else None,
            commit=None if basis.query.redact else card.commit,
        )
        for at, card in sorted(finished, key=lambda pair: (pair[0] or 0, int(pair[1].id)))
    )


def _is_finished_in_period(card: Card, basis: Basis) -> bool:
    if at := finished_at(card):
        return basis.period.holds(at)
    # It was finished at some time in its life, which must then lie within the period.
    return card.lane == "done" and all(map(basis.period.holds, (card.created, card.updated)))


def _moment(basis: Basis) -> _Moment:
    if basis.as_of is not None:
        return _Moment(basis.as_of, False)
    if basis.period.last:
        return _Moment(basis.period.end - 1, True)
    times = [stretch.last for stretch in basis.selection.stretches] + [
        part.end for part in basis.parts
    ]
    for board, _ in basis.boards:
        times += [card.updated for card in board.cards] + [stub.at for stub in board.dropped]
    return _Moment(max(times, default=0), False)


def _board(
    basis: Basis, board: TeamBoard, project: str | None, moment: _Moment, claims: dict[int, _Claim]
) -> dto.Board:
    names, is_closed = basis.names, moment.by_log_only
    cards = sorted(
        (card for card in board.cards if card.created <= moment.at), key=lambda card: int(card.id)
    )
    # Archiving leaves no date, so a closed period cannot leave archived cards out.
    on_board = [
        card for card in cards if is_closed or not card.is_archived or not moment.knows(card)
    ]
    counts = Counter(lane_at(card, moment.at) for card in on_board)
    window = basis.period.start, min(moment.at + is_closed, basis.period.end)
    times = sum((time_in_lanes(card, window) for card in cards), Counter[str]())
    listed = [
        card
        for card in cards
        if lane_at(card, moment.at) != "done" or _is_finished_in_period(card, basis)
    ]
    owners = {
        claims[id(card)].owner for card in listed if moment.knows(card) and id(card) in claims
    }
    claimed = sum(claim.cost or 0 for claim in claims.values() if claim.owner in owners)
    spent = [owner.tally.effective for owner in owners]
    return dto.Board(
        key=names.of("board", board.key),
        project=names.project(project) if project else None,
        as_of=basis.local(moment.at),
        round=_round(basis, on_board, moment),
        changed_since=None if is_closed else sum(not moment.knows(card) for card in cards),
        lanes=tuple(
            dto.LaneRow(
                lane=lane, cards=counts[lane], time_ms=None if lane == "done" else times[lane]
            )
            for lane in LANES
        ),
        cards=tuple(_card(basis, card, moment, claims.get(id(card))) for card in listed),
        archived=None
        if is_closed
        else tuple(card.id for card in cards if card.is_archived and moment.knows(card)),
        dropped=tuple(
            dto.DroppedCard(id=stub.id, title=names.of("card", stub.title), at=basis.local(stub.at))
            for stub in board.dropped
            if basis.period.holds(stub.at) and stub.at <= moment.at
        ),
        unallocated_cost=dollars(sum(spent) - claimed) if spent else None,
    )


def _round(basis: Basis, cards: list[Card], moment: _Moment) -> dto.Round:
    if not moment.by_log_only:
        cards = sorted(
            cards, key=lambda card: (LANES.index(card.lane), card.priority, card.updated)
        )
    known = [card for card in cards if moment.knows(card)]
    unfinished = {card.id for card in cards if lane_at(card, moment.at) != "done"}

    def in_lane(lane: str) -> tuple[str, ...]:
        return tuple(card.id for card in cards if lane_at(card, moment.at) == lane)

    def group(rule: Callable[[Card], bool]) -> tuple[str, ...] | None:
        return None if moment.by_log_only else tuple(card.id for card in known if rule(card))

    waits = ((card.id, tuple(filter(unfinished.__contains__, card.depends_on))) for card in known)
    return dto.Round(
        unassigned=in_lane("backlog"),
        unplanned=group(lambda card: card.lacks_plan),
        blocked=in_lane("blocked"),
        idle=group(
            lambda card: card.lane == "execute" and moment.at - card.updated >= _IDLE_AFTER_MS
        ),
        done=in_lane("done"),
        unapproved=group(lambda card: card.lacks_approval),
        unreviewed=group(lambda card: card.lacks_review),
        offered=group(lambda card: card.is_offered),
        waiting=None
        if moment.by_log_only
        else tuple(dto.Waiting(id=id, on=on) for id, on in waits if on),
        owners=None if moment.by_log_only else _owners(basis, known),
    )


def _owners(basis: Basis, cards: list[Card]) -> tuple[dto.Owner, ...]:
    by_label = grouped(
        (card for card in cards if card.owner), lambda card: (card.owner or "").lower()
    )
    return tuple(
        dto.Owner(
            label=basis.names.of("owner", held[0].owner or ""),
            sessions=tuple(
                sorted({basis.names.session_id(id) for card in held if (id := card.owner_session)})
            ),
            cards=tuple(card.id for card in held if card.lane != "done"),
            done=tuple(card.id for card in held if card.lane == "done"),
        )
        for _, held in sorted(by_label.items())
    )


def _card(basis: Basis, card: Card, moment: _Moment, claim: _Claim | None) -> dto.CardRow:
    lane = lane_at(card, moment.at)
    finished = finished_at(card) if lane == "done" else None
    return dto.CardRow(
        id=card.id,
        title=basis.names.of("card", card.title),
        lane=lane,
        owner=basis.names.optional("owner", card.owner) if moment.knows(card) else None,
        log_complete=card.is_log_complete,
        finished_at=basis.local(finished) if finished else None,
        cycle_ms=cycle_ms(card) if finished else None,
        commit=card.commit if lane == "done" and not basis.query.redact else None,
        cost=dollars(claim.cost) if claim and claim.cost is not None else None,
        work_ms=claim.work_ms if claim else None,
    )


def _claims(basis: Basis, moment: _Moment) -> dict[int, _Claim]:
    """The cost and time of each card that a selected session owns, by the card's identity."""
    parts = grouped(basis.parts, lambda part: part.attribution.session)
    window = basis.period.start, min(moment.at + 1, basis.period.end)
    cards, claims = HeldCards(basis.ledger), {}
    for excerpt in basis.selection.excerpts:
        for card, held in cards.held_by(excerpt.session):
            cost = work_ms = None
            if (spans := clip(held, window)) and moment.knows(card):
                cost = sum(
                    paid
                    for spend in excerpt.spend
                    for at, paid in zip(spend.times(), spend.effective_costs(), strict=True)
                    if any(start <= at < end for start, end in spans)
                )
                if not basis.query.models:
                    work_ms = work_within(parts.get(excerpt.session, ()), spans)
            claims[id(card)] = _Claim(excerpt, cost, work_ms)
    return claims

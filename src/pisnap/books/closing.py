"""Closing a month: issuing each client's statement once, and correcting it only on request."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple, get_args

from pisnap.billing.doubts import check_payers, check_sharers
from pisnap.books import shelf, unbilled
from pisnap.books.audit import audit_files
from pisnap.books.contents import Books, Posted, as_sent
from pisnap.books.costs import Costs
from pisnap.books.evidence import evidence_of
from pisnap.books.folder import PDF, Files, files_to_send
from pisnap.books.late import Decision, look_back
from pisnap.books.metered import newly_metered
from pisnap.books.month import Month, Today
from pisnap.books.overview import OVERVIEW, refresh_overviews, render_overview
from pisnap.books.plan import Plan
from pisnap.books.record import ClientEntry, General, Notes, Record, as_typed
from pisnap.books.shelf import Contents, Issued
from pisnap.books.stops import FoundStops, Review, check_names, find_stops
from pisnap.config import NO_CLIENTS, Config
from pisnap.days import month_of
from pisnap.errors import FileError, UsageError
from pisnap.facts.history import History
from pisnap.query import Query
from pisnap.render.pdf import why_no_pdf
from pisnap.report.advice import advise, last_seen
from pisnap.report.resolve import filter_of, open_ledger
from pisnap.sources.registry import TITLES
from pisnap.zones import zone

_MOST_PROJECTS_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class Closing:
    month: date  # any day of it
    books: Path
    client: str | None = None
    timezone: str | None = None
    reference: str | None = None  # of the first statement; the others count on from it
    correct: bool = False
    accept: Collection[str] = ()  # the names of the stops to close in spite of
    force: bool = False  # accept `damaged-logs` and `over-budget`
    issued: date | None = None  # the statements' date, if it is not today
    draft: bool = False
    late: Decision | None = None  # what to do with the late work of closed months
    sources: Collection[str] = ()  # the agents that were read, if not the configuration's

    def __post_init__(self) -> None:
        if isinstance(self.accept, str):
            object.__setattr__(self, "accept", (self.accept,))
        check_names(self.accept)
        if self.late not in (None, *get_args(Decision)):
            raise UsageError(f"late work is carried or waived: {self.late!r} is not carry or waive")


class Outcome(NamedTuple):
    is_closed: bool  # if not, nothing was written but a draft
    written: list[Path]
    results: list[str]  # what was issued, or what stands in the way
    advice: list[str]
    seen: list[str]


def close(history: History, closing: Closing, config: Config) -> Outcome:
    """Write a folder for each client with something to pay, and the issuer's page and record."""
    if not config.clients:
        raise UsageError(NO_CLIENTS)
    if len({shelf.folder_name(key).casefold() for key in config.clients}) < len(config.clients):
        raise UsageError("two clients' keys give the same folder name; rename one")
    while True:
        books = Books(closing.books)
        run = _Run(history, closing, config, books)
        outcome, contents = run.prepare()
        if not contents:
            return outcome
        # Locked only now, so that a close which stops leaves no trace. If another has changed the
        # books in the meantime, this one begins again.
        with shelf.locked(books.folder):
            if shelf.stamp(books.folder) == books.stamp:
                outdated = [*contents, OVERVIEW] if closing.client else None
                shelf.drop_draft(books.folder, run.month.name, outdated)
                shelf.add_to_month(run.folder, contents)
                shelf.keep_line_ends(books.folder)
                written = [run.folder / name for name in contents]
                try:
                    if not closing.draft:
                        refresh_overviews(books.folder)
                        written.append(run.folder / OVERVIEW)
                except FileError as error:
                    outcome.advice.append(f"the month is closed, but an overview is stale: {error}")
                return outcome._replace(written=written)


class _Made(NamedTuple):
    issued: Issued
    files: Files


class _Run:
    def __init__(self, history: History, closing: Closing, config: Config, books: Books) -> None:
        self._closing, self._books, self._config = closing, books, config
        name = month_of(closing.month)
        asked = zone(closing.timezone or config.timezone).key
        # A month keeps its zone for as long as any of its statements stands.
        is_free = closing.timezone and not books.standing(name)
        timezone = asked if is_free else books.timezone(name) or asked
        self._notes = [] if timezone == asked else [f"{name} stays in its time zone, {timezone}."]
        self._keys = [closing.client] if closing.client else list(config.clients)
        config.client(self._keys[0])

        named = set(closing.sources or config.sources or ["all"])
        read = {*(TITLES if "all" in named else named), *(f.producer.name for f in history.files)}
        ledger = open_ledger(history, books.query(name, timezone), config)
        self._today = today = Today(history, config, books, tuple(sorted(read)), ledger)
        renewed = self._keys if closing.client and closing.correct else ()
        self.month = Month(today, name, timezone, renewed=renewed)
        if self.month.query.bounds and name not in books.months:
            self._notes.append(_meeting(self.month))
        self._back = look_back(today, self.month, self._keys, closing.late)
        if waivers := [waiver for waiver in self._back.waivers if waiver.month == name]:
            self.month = Month(today, name, timezone, renewed=renewed, waivers=waivers)
        self._costs = Costs(self.month)
        may_correct = closing.correct or closing.draft
        # One client's waiver is recorded even if its month calls for a correction too.
        keys = [] if closing.client and self._back.waives_own and not may_correct else self._keys
        self._plan = Plan(self.month, keys, self._back.carries, may_correct=may_correct)
        self.folder = books.folder / (f"{shelf.DRAFTS}/{name}" if closing.draft else name)
        self._date = closing.issued or datetime.now(zone(timezone)).date()

    def prepare(self) -> tuple[Outcome, Contents]:
        """The outcome, and the files and folders that it calls for."""
        closing, month, back, plan = self._closing, self.month, self._back, self._plan
        whose, ledger = replace(month.query, client=closing.client), self._today.ledger
        # The results name each client that has nothing to bill, which is no cause for a warning.
        payable = filter(plan.is_payable, self._keys)
        due = [key for key in payable if key in plan.entered or key in month.standing]
        advice = list(advise(ledger, whose, list(map(plan.report, due or self._keys))))
        seen = list(last_seen(ledger.inventory, self._config, month.query.last))
        earlier = (remark for remarks in back.unbilled.values() for remark in remarks)
        remarks = *self._unassigned(), *self._without_rates(), *earlier
        left = [f"Not billed: {remark}" for remark in remarks]

        has_news = bool(plan.entered) or not (month.is_whole or closing.client)
        stops = self._stops(whose) if has_news else FoundStops([], [])
        refusals = [*stops.refusals, *back.refusals, *plan.refusals]
        results = [*self._notes, *plan.results, *refusals]
        if not closing.draft and (refusals or plan.needs_correction):
            hint = "; --correct issues a new version beside the old" * plan.needs_correction
            return Outcome(False, [], [*results, f"Nothing was written{hint}."], advice, seen), {}
        has_new_charges = not plan.is_damaged and (back.charges or self._costs.has_new_charges())
        if not (closing.draft or has_news or back.waivers or has_new_charges):
            return Outcome(not plan.is_damaged, [], [*results, *left], advice, seen), {}

        if closing.draft:
            made = {key: self._issue(key, None) for key in (*due, *plan.issued)}
        else:
            numbered = zip(plan.issued, self._references(), strict=False)
            made = {key: self._issue(key, reference) for key, reference in numbered}
        if faults := list(_unverified(made)):
            return Outcome(False, [], faults, advice, seen), {}
        record = self._record(
            made, stops.accepted, self._remarks([*_joined(refusals), *advice], seen)
        )
        advice += stops.accepted
        contents: Contents = {issued.folder.name: files for issued, files in made.values()}
        results += (f"{key}: {_described(issued)}" for key, (issued, _) in made.items())
        results += (*back.results, *left, f"For you alone: {self.folder / OVERVIEW}")
        if any(PDF not in files for _, files in made.values()) and (cause := why_no_pdf()):
            advice.append(f"the folders have no {PDF}, as {cause}")
        if closing.draft:
            contents[OVERVIEW] = self._draft_overview(record, made)
            results.append("This is a draft: nothing was issued, and no decision was recorded.")
        else:
            contents[record.file_name] = record.as_bytes()
        return Outcome(not refusals, [], results, advice, seen), contents

    def _stops(self, whose: Query) -> FoundStops:
        month, today, closing = self.month, self._today, self._closing
        bills = list(map(month.bill, self._plan.entered))
        for bill in bills:
            own = filter_of(bill.query, bill.ledger.config)
            try:
                check_sharers(bill.ledger, own)
                check_payers(bill.ledger, own)
            except UsageError as error:
                raise UsageError(f"{error}\n{month.terms.remedy(bill.key)}".strip()) from None
        redone = {*self._plan.issued, *month.voided}
        gone = {key: len(month.missing(key)) for key in self._plan.entered if key in redone}
        review = Review(
            today.books,
            today.history,
            today.ledger,
            today.config,
            whose,
            bills,
            gone,
            self._back.grown,
        )
        found = find_stops(review, closing.accept, force=closing.force)
        if any(line.startswith("FAIL  unpriced") for line in found.refusals):
            found.refusals.extend(filter(None, map(month.terms.remedy, self._plan.entered)))
        return found

    def _unassigned(self) -> Iterator[str]:
        work = self.month.work
        projects = sorted({work.pieces[key].whose.project for key in self.month.unassigned})
        if projects:
            more = len(projects) - _MOST_PROJECTS_NAMED
            named = ", ".join(projects[:_MOST_PROJECTS_NAMED]) + f" and {more} more" * (more > 0)
            yield f"work in {named} belongs to no client; to bill it, add it to one's `projects`"

    def _without_rates(self) -> Iterator[str]:
        for bill in map(self.month.bill, self._plan.entered):
            typed = self._config.clients.get(bill.key)  # a record's terms have every default
            if typed and typed.lacks_rate and bill.basis().parts:
                yield f'the time of {bill.key}, which has no rate; add a line like rate = "90"'

    def _issue(self, key: str, reference: str | None) -> _Made:
        """A client's folder; with no reference, a draft of it."""
        plan, bill, row = self._plan, self.month.bill(key), self.month.standing.get(key)
        old = row.sent if row and key in plan.issued else None
        if old and old.currency != bill.client.currency:
            raise UsageError(
                f"{key} was billed in {old.currency}, and a correction must be too; "
                f"to bill it in {bill.client.currency}, void {old.reference}"
            )
        report = bill.report(
            reference=reference,
            replaces=old and f"{old.reference}={old.total}",
            issued=self._date if reference else None,
            is_draft=not reference,
            carried=plan.carried(key),
        )
        signing_key = self._config.signing_key if reference else None
        evidence = evidence_of(bill.basis(), bill.client, is_signed=bool(signing_key))
        evidence = evidence.model_copy(update={"late": plan.late_evidence(key)})
        files = files_to_send(report, evidence, Path(signing_key) if signing_key else None)
        name = self._folder_name(key)
        return _Made(Issued(self.folder / name, shelf.version_of(name), report), files)

    def _remarks(self, advice: Sequence[str], seen: Sequence[str]) -> Notes:
        """The notes for the overview. Earlier advice stays for clients that this close skips."""
        month, clients = self.month, self._config.clients
        others = tuple(f"{key}: " for key in clients if key not in self._keys)
        before = [record.notes for record in self._books.records_of(month.name) if record.notes]
        was = before[-1] if before else Notes()

        def kept(remarks: Sequence[str]) -> Iterator[str]:
            return (remark for remark in remarks if remark.startswith(others))

        earlier = {
            name: (*remarks, *kept(was.earlier.get(name, ())))
            for name, remarks in self._back.unbilled.items()
        }
        waiting = (key for key in clients if key not in self._plan.entered)
        return Notes(
            advice=(*advice, *kept(was.advice)),
            seen=tuple(seen),
            unbilled=(
                *unbilled.of_nobody(month),
                *(row for key in waiting for row in unbilled.not_closed(month, key)),
            ),
            earlier={name: remarks for name, remarks in earlier.items() if remarks},
            theme=self._config.theme,
        )

    def _draft_overview(self, record: Record, made: Mapping[str, _Made]) -> bytes:
        month, drafts = self.month, list[Posted]()
        entries = {key: entry for key, (_, entry) in month.entries.items()}
        entries |= {entry.client: entry for entry in record.entries}
        for key, (issued, _) in made.items():
            sent, entry = as_sent(issued, month.terms.exchange(key)), entries.get(key)
            entry = entry and entry.model_copy(update={"statement": sent})
            drafts.append(Posted(month.name, key, sent, "issued", issued, entry))
        record = record.model_copy(
            update={"entries": (*record.entries, *(row.entry for row in drafts if row.entry))}
        )
        return render_overview(self._books.with_draft(record, drafts), month.name, is_draft=True)

    def _record(self, made: Mapping[str, _Made], accepted: Sequence[str], notes: Notes) -> Record:
        month, plan, general, entries = self.month, self._plan, list[General](), list[ClientEntry]()
        for key in plan.entered:
            if month.terms.general(key) not in general:
                general.append(month.terms.general(key))
            statement = (made[key].issued.report if key in made else plan.report(key)).statement
            assert statement
            entry = ClientEntry(
                client=key,
                terms=as_typed(month.terms.of(key)),
                digits=month.terms.of(key).digits,
                general=general.index(month.terms.general(key)),
                held=month.fresh(key),
                statement=as_sent(made[key].issued, month.terms.exchange(key))
                if key in made
                else None,
                carries=plan.carries(key),
                unbilled=tuple(
                    unbilled.of_client(month.bill(key), statement, is_issued=key in made)
                ),
            )
            entries.append(entry)
        seen = month.work.seen if entries else frozenset()
        months = {month.name, *(waiver.month for waiver in self._back.waivers)}
        months.update(carry.month for entry in entries for carry in entry.carries)
        return Record(
            number=self._books.next_number,
            month=month.name,
            date=self._date,
            timezone=month.period.zone.key,
            bounds=month.query.bounds,
            is_whole=month.is_whole or not self._closing.client,
            accepted=tuple(accepted),
            waivers=tuple(self._back.waivers),
            costs=(*self._back.costs, *self._costs.of({*month.closed, *plan.entered})),
            charges=self._back.charges | self._costs.charges(),
            entries=tuple(entries),
            other_work=seen.difference(*(entry.held.work for entry in entries)),
            metered=tuple(newly_metered(self._today, months)),
            general=tuple(general),
            notes=notes,
        )

    def _references(self) -> Iterator[str]:
        taken = [row.sent.reference for row in self._books.statements]
        year = self._closing.month.year
        shelf.check_countable(self._closing.reference or "", year)
        reference = self._closing.reference or shelf.next_reference(taken, year)
        while True:
            if reference in taken:
                raise UsageError(f"the reference {reference} is already in {self._closing.books}")
            yield reference
            reference = shelf.following(reference)

    def _folder_name(self, key: str) -> str:
        """The folder for a client's next version. A replaced or void statement keeps its own."""
        stem, rows = shelf.folder_name(key), () if self._closing.draft else self._books.statements
        taken = (row.sent.folder for row in rows if row.month == self.month.name)
        stems = {name: shelf.folder_name(name.partition(".")[0]) for name in taken}
        own = (name for name in stems if stems[name].casefold() == stem.casefold())
        return shelf.folder_name(key, max(map(shelf.version_of, own), default=0) + 1)


def _meeting(month: Month) -> str:
    days = month.period
    start, end = (f"{days.local(at):%Y-%m-%d %H:%M}" for at in (days.start, days.end))
    return f"{month.name} runs from {start} to {end}, to meet a month in another time zone."


def _unverified(made: Mapping[str, _Made]) -> Iterator[str]:
    for key, (_, files) in made.items():
        if not (verdict := audit_files(files)).holds:
            yield from (f"FAIL  {key}: {verdict.summary}", *(f"  {x}" for x in verdict.details))
            yield "Nothing was written, as the client could not verify this folder."


def _joined(refusals: Sequence[str]) -> list[str]:
    """Each refusal as one text, with the lines that follow it."""
    return list(filter(None, re.split(r"\n(?=FAIL)", "\n".join(refusals))))


def _described(issued: Issued) -> str:
    sent = as_sent(issued)
    what = f"issued {sent.reference}" if sent.reference else "a draft"
    return f"{what} for {sent.total} {sent.currency} in {issued.folder}"

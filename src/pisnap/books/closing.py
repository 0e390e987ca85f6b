"""Closing a month: issuing each client's statement once, and correcting it only on request."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from pisnap.billing.doubts import check_payers
from pisnap.books import shelf
from pisnap.books.audit import audit_files
from pisnap.books.evidence import evidence_of
from pisnap.books.folder import Files, changed_files, files_to_send, read_folder
from pisnap.books.overview import overview
from pisnap.books.shelf import Issued
from pisnap.books.stops import Review, check_names, find_stops
from pisnap.config import NO_CLIENTS, Config
from pisnap.errors import UsageError
from pisnap.facts.history import History
from pisnap.facts.paths import as_path
from pisnap.query import Query, first_of_month, last_of_month
from pisnap.render.diff import as_summary
from pisnap.report.advice import advise, last_seen
from pisnap.report.build import build_report
from pisnap.report.diff import diff
from pisnap.report.dto.report import REVISION, Report
from pisnap.report.resolve import filter_of, open_ledger, resolve
from pisnap.report.saved import revision_of, shaped_like

# The issuer's page. One that is not for a single client also shows that all were considered.
_OVERVIEW = "overview"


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "month", first_of_month(self.month))  # both may be strings
        object.__setattr__(self, "books", as_path(self.books))
        if isinstance(self.accept, str):
            object.__setattr__(self, "accept", (self.accept,))
        check_names(self.accept)


class Outcome(NamedTuple):
    is_closed: bool  # if not, nothing was written
    written: list[Path]
    results: list[str]  # what was issued, or what stands in the way
    advice: list[str]
    seen: list[str]


def close(history: History, closing: Closing, config: Config) -> Outcome:
    """Write a folder for each client that has something to bill, and a page for the issuer."""
    return _Month(history, closing, config).close()


@dataclass
class _Plan:
    new: list[tuple[str, Issued | None]] = field(default_factory=list)  # with what each corrects
    results: list[str] = field(default_factory=list)
    is_blocked: bool = False


class _Month:
    def __init__(self, history: History, closing: Closing, config: Config) -> None:
        if not config.clients:
            raise UsageError(NO_CLIENTS)
        first = closing.month.replace(day=1)
        self._history, self._closing, self._first = history, closing, first
        self._query = Query(first=first, last=last_of_month(first), timezone=closing.timezone)
        self._folder = closing.books / first.isoformat()[:7]
        self._issued = shelf.issued_in(closing.books)
        in_month = (issued for issued in self._issued if issued.folder.parent == self._folder)
        self._latest = {issued.report.options.client or "": issued for issued in in_month}
        self._config = _with_issued_digits(config.in_month(first), self._latest)
        self._ledger = open_ledger(history, self._query, self._config)
        self._former_keys = sorted(self._latest.keys() - config.clients.keys())
        self._was_closed = any(self._folder.glob(f"{_OVERVIEW}.*html"))
        self._keys = [closing.client] if closing.client else list(config.clients)
        if len({shelf.folder_name(key).casefold() for key in config.clients}) < len(config.clients):
            raise UsageError("two clients' keys give the same folder name; rename one")

    def close(self) -> Outcome:
        fresh = {key: self._statement(key, self._latest.get(key)) for key in self._keys}
        whose = replace(self._query, client=self._closing.client)
        # The results name each client that has nothing to bill, which is no cause for a warning.
        billed = [report for report in fresh.values() if not _is_empty(report)]
        advice = list(advise(self._ledger, whose, billed or list(fresh.values())))
        seen = list(last_seen(self._ledger.inventory, self._config, self._query.last))
        plan = self._plan(fresh)
        has_news = bool(plan.new) or not (self._was_closed or self._closing.client)
        for key, _ in plan.new:
            check_payers(self._ledger, filter_of(replace(self._query, client=key), self._config))
        if has_news:
            review = Review(self._history, self._ledger, self._config, whose, list(fresh.values()))
            stops = find_stops(review, self._closing.accept, force=self._closing.force)
            # Nothing accepts billing twice.
            refusals = [*stops.refusals, *(f"FAIL  {twice}" for twice in self._renamed(fresh))]
            if refusals:
                plan.results += [*refusals, "Nothing was written."]
                plan.is_blocked = True
            elif not plan.is_blocked:
                advice += stops.accepted
        if plan.is_blocked or not has_news:
            return Outcome(not plan.is_blocked, [], plan.results, advice, seen)

        entries: dict[str, Files | bytes] = {}
        current = dict(self._latest)
        for (key, old), reference in zip(plan.new, self._references(), strict=False):
            name = shelf.folder_name(key, version := old.version + 1 if old else 1)
            report, files = self._issue(key, reference, old)
            if not (verdict := audit_files(files)).holds:
                faults = [f"FAIL  {key}: {verdict.summary}", *(f"  {x}" for x in verdict.details)]
                faults.append("Nothing was written, as the client could not verify this folder.")
                return Outcome(False, [], faults, advice, seen)
            entries[name] = files
            current[key] = Issued(self._folder / name, version, report)
            plan.results.append(f"{key}: issued {_named(report)} in {self._folder / name}")
        page = overview(resolve(self._ledger, self._query), list(current.values()), advice, seen)
        entries[name := self._overview_name()] = page
        plan.results.append(f"For you alone: {self._folder / name}")
        shelf.add_to_month(self._folder, entries)
        return Outcome(
            True, [self._folder / entry for entry in entries], plan.results, advice, seen
        )

    def _plan(self, fresh: dict[str, Report]) -> _Plan:
        plan = _Plan()
        for key, report in fresh.items():
            if old := self._latest.get(key):
                changes = _changes(old.report, report)
                if damage := changed_files(read_folder(old.folder)):
                    changes = [f"{old.folder} is not as it was issued", *damage, *changes]
            elif _is_empty(report):
                plan.results.append(f"{key}: nothing to bill")
                continue
            else:
                changes = [f"it now has {_total(report)} to bill"] if self._was_closed else []
            if changes:
                plan.results += [
                    f"{key}: changed since it was closed",
                    *(f"  {x}" for x in changes),
                ]
                plan.is_blocked = not self._closing.correct
            if changes or not old:
                plan.new.append((key, old))
            else:
                plan.results.append(f"{key}: unchanged, {_named(old.report)}")
        for key in self._former_keys:
            plan.results.append(
                f"{key}: no longer in pisnap.toml, so its statement was not checked"
            )
        if plan.is_blocked:
            plan.results.append(
                "Nothing was replaced; --correct issues a new version beside the old."
            )
        return plan

    def _renamed(self, fresh: dict[str, Report]) -> Iterator[str]:
        """A failure for each new client key whose sessions were billed under a former key."""
        for old in self._former_keys:
            issued = self._latest[old].report
            billed = {row.id for row in issued.sessions}
            for key in sorted(fresh.keys() - self._latest.keys()):
                if billed.intersection(row.id for row in fresh[key].sessions):
                    sent = f"{issued.options.reference} already bills its sessions to {old}"
                    yield f"{key}: {sent}; if that is the same client, give it that key again"

    def _statement(self, key: str, like: Issued | None) -> Report:
        options = like.report.options if like else None
        named = (options.reference, options.replaces) if options else (None, None)
        revision = revision_of(like.report) if like else REVISION
        return build_report(self._ledger, self._query_of(key, *named), revision, may_guess=True)

    def _issue(self, key: str, reference: str, old: Issued | None) -> tuple[Report, Files]:
        bill = old and old.report.statement
        replaces = f"{old.report.options.reference}={bill.total}" if old and bill else None
        if bill and bill.currency != self._config.client(key).currency:
            raise UsageError(f"{key} was billed in {bill.currency}, and a correction must be too")
        query, signing_key = self._query_of(key, reference, replaces), self._config.signing_key
        report = build_report(self._ledger, query, may_guess=True)  # the stops have passed
        basis = resolve(self._ledger, query, is_billed=True)
        evidence = evidence_of(basis, self._config.client(key), is_signed=bool(signing_key))
        return report, files_to_send(report, evidence, Path(signing_key) if signing_key else None)

    def _query_of(self, key: str, reference: str | None, replaces: str | None) -> Query:
        return replace(
            self._query, target="statement", client=key, reference=reference, replaces=replaces
        )

    def _references(self) -> Iterator[str]:
        taken = [issued.report.options.reference or "" for issued in self._issued]
        shelf.check_countable(self._closing.reference or "", self._first.year)
        reference = self._closing.reference or shelf.next_reference(taken, self._first.year)
        while True:
            if reference in taken:
                raise UsageError(f"the reference {reference} is already in {self._closing.books}")
            yield reference
            reference = shelf.following(reference)

    def _overview_name(self) -> str:
        client = self._closing.client
        stem = f"{_OVERVIEW}-{shelf.folder_name(client)}" if client else _OVERVIEW
        earlier = len(list(self._folder.glob(f"{stem}.*html")))
        return f"{stem}.v{earlier + 1}.html" if earlier else f"{stem}.html"


def _with_issued_digits(config: Config, latest: Mapping[str, Issued]) -> Config:
    """A closed month keeps its currencies' decimals, whatever the installed Babel says."""
    clients = dict(config.clients)
    for key in clients.keys() & latest.keys():
        if (bill := latest[key].report.statement) and bill.currency == clients[key].currency:
            clients[key] = clients[key].with_digits(bill.digits)
    return config.model_copy(update={"clients": clients})


def _changes(issued: Report, fresh: Report) -> Sequence[str]:
    comparison = diff(issued, shaped_like(issued, fresh))
    if comparison.is_equal():
        return []
    before, now = _total(issued), _total(fresh)
    total = f"is still {now}" if before == now else f"was {before} and is now {now}"
    changes = [f"The total of {issued.options.reference} {total}.", *as_summary(comparison)]
    if fresh.totals.tokens.total < issued.totals.tokens.total:
        changes.append("Some of its work is gone. If logs were deleted, do not correct it.")
    return changes


def _is_empty(report: Report) -> bool:
    bill = report.statement
    return not (bill and (bill.days or any(line.amount for line in bill.lines)))


def _total(report: Report) -> str:
    return f"{report.statement.total} {report.statement.currency}" if report.statement else ""


def _named(report: Report) -> str:
    return f"{report.options.reference} for {_total(report)}"

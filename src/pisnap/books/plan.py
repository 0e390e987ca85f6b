"""Which clients' statements a close issues, which it leaves as they are, and why."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from pisnap.books.clashes import Clash, clashes
from pisnap.books.evidence import LateEvidence
from pisnap.books.folder import EVIDENCE, changed_files, read_evidence, read_folder
from pisnap.books.month import Bill, Month
from pisnap.books.record import Carry
from pisnap.errors import FileError, UsageError
from pisnap.formats import plural
from pisnap.query import Carried
from pisnap.render.diff import as_summary
from pisnap.report.diff import diff
from pisnap.report.dto.report import Report
from pisnap.report.saved import revision_of, shaped_like


class Plan:
    def __init__(
        self,
        month: Month,
        keys: Sequence[str],
        carries: Mapping[str, Sequence[tuple[Carry, LateEvidence]]],
        *,
        may_correct: bool,
    ) -> None:
        """`carries` are the late lines that these clients' statements gain."""
        self._month, self._gained, self._may_correct = month, carries, may_correct
        self._is_for_all = len(keys) == len(month.today.config.clients)
        self.report = cache(self._report)
        self.entered: list[str] = []  # the clients whose month is recorded anew
        self.results: list[str] = []
        self.refusals: list[str] = []  # nothing accepts these
        self.needs_correction = False
        self.is_damaged = False  # a folder that stands is not as it was issued
        remarks = {key: list(self._consider(key)) for key in keys}
        remarks |= self._add_those_needed()
        self.results += (line for lines in remarks.values() for line in lines)
        for key in sorted(month.standing.keys() - month.today.config.clients.keys()):
            self.results.append(
                f"{key}: no longer in pisnap.toml, so its statement was not checked"
            )
        self.refusals += (f"FAIL  {fault}" for fault in self._faults())

    @property
    def issued(self) -> list[str]:
        """Those of `entered` that get a statement. One that stands is replaced even by 0."""
        return [key for key in self.entered if key in self._month.standing or self.is_payable(key)]

    def is_payable(self, key: str) -> bool:
        statement = self.report(key).statement
        return bool(statement and (statement.total or self.carries(key)))

    def carries(self, key: str) -> tuple[Carry, ...]:
        """A statement's late lines: those of the one that it corrects, and any new ones."""
        return *self._kept(key), *(carry for carry, _ in self._gained.get(key, ()))

    def carried(self, key: str) -> tuple[Carried, ...]:
        return tuple(
            Carried(carry.month, carry.amount, carry.billed) for carry in self.carries(key)
        )

    def late_evidence(self, key: str) -> tuple[LateEvidence, ...]:
        kept: Sequence[LateEvidence] = ()
        if self._kept(key):
            folder = self._month.today.books.folder / self._month.name
            folder /= self._month.standing[key].sent.folder
            if (evidence := read_evidence(folder)) is None:
                raise FileError(f"restore {folder / EVIDENCE}: its late lines need it")
            kept = evidence.late
        return *kept, *(evidence for _, evidence in self._gained.get(key, ()))

    def _kept(self, key: str) -> tuple[Carry, ...]:
        row = self._month.standing.get(key)
        return row.carries if row else ()

    def _report(self, key: str, month: Month | None = None) -> Report:
        """A client's statement as it is now, in the form of the one that stands."""
        bill, row = (month or self._month).bill(key), self._month.standing.get(key)
        try:
            if not (row and row.issued):
                return bill.report(carried=self.carried(key))
            return self._shaped_like(row.issued.report, bill)
        except UsageError as error:
            raise UsageError(f"{error}\n{self._month.terms.remedy(key)}".strip()) from None

    def _shaped_like(self, old: Report, bill: Bill) -> Report:
        return bill.report(
            revision_of(old),
            reference=old.options.reference,
            replaces=old.options.replaces,
            issued=old.options.issued,
            carried=self.carried(bill.key),
        )

    def _consider(self, key: str) -> Iterator[str]:
        month = self._month
        if month.is_open(key):
            if self._is_for_all or self.is_payable(key) or month.work.of(key):
                self.entered.append(key)
            if not self.is_payable(key):
                yield f"{key}: nothing to bill"
            return
        is_reopened = bool(month.arrived(key) or month.lost(key) or key in self._gained)
        is_reopened = is_reopened or month.has_other_difference(key)
        if key in month.terms.renewed:  # deleted logs alone are no change
            is_reopened |= month.terms.have_changed(key) or not month.gone(key)
        changes, damage = self._changes(key) if is_reopened else [], self._damage(key)
        if damage and not (changes or key in month.terms.renewed):
            self.is_damaged = True
            yield from (f"{key}: {damage[0]}", *(f"  {fault}" for fault in damage[1:]))
            yield f"  Restore it, or issue it again with --client {key} --correct"
            return
        if changes := [*damage, *changes]:
            self._correct(key)
            yield from (f"{key}: changed since it was closed", *(f"  {line}" for line in changes))
            return
        row = month.standing.get(key)
        if is_reopened and self._may_correct and not (row or month.is_billed(key)):
            self.entered.append(key)
        if row:
            yield f"{key}: unchanged, {row.sent.reference} for {row.sent.total} {row.sent.currency}"
        else:
            yield f"{key}: nothing to bill"
        yield from (f"  {note}" for note in self._notes(key))

    def _correct(self, key: str) -> None:
        self.entered.append(key)
        self.needs_correction = not self._may_correct

    def _damage(self, key: str) -> list[str]:
        if (row := self._month.standing.get(key)) is None:
            return []
        if row.issued is None:
            return [f"the folder of {row.sent.reference}, {row.sent.folder}, is gone"]
        faults = changed_files(read_folder(row.issued.folder))
        return [f"{row.issued.folder} is not as it was issued", *faults] if faults else []

    def _changes(self, key: str, month: Month | None = None) -> list[str]:
        row, fresh = self._month.standing.get(key), self.report(key, month)
        statement = fresh.statement
        assert statement
        now = f"{statement.total} {statement.currency}"
        if not (row and row.issued):
            return [f"It now has {now} to bill."] if statement.total or self.carries(key) else []
        comparison = diff(row.issued.report, shaped_like(row.issued.report, fresh))
        if comparison.is_equal():
            return []
        before = f"{row.sent.total} {row.sent.currency}"
        total = f"is still {now}" if before == now else f"was {before} and is now {now}"
        return [f"The total of {row.sent.reference} {total}.", *as_summary(comparison)]

    def _notes(self, key: str) -> Iterator[str]:
        """What is different now, but changes no closed statement by itself."""
        month = self._month
        if carries := month.today.books.carries(month.name, key):
            references = dict.fromkeys(row.sent.reference for row, _ in carries)
            yield f"Its late work is billed on {' and '.join(references)}."
        elif gone := len(month.gone(key)):
            yield f"The logs no longer have {plural(gone, 'request')} of it."
        elif key not in month.terms.renewed and month.terms.have_changed(key):
            try:
                changes = self._changes(key, month.with_todays_terms)
            except UsageError:  # today's terms need not cover that month
                return
            if changes:
                yield f"Under today's pisnap.toml and prices it would differ. {changes[0]}"
                yield f"To issue that, add --client {key} --correct"

    def _add_those_needed(self) -> dict[str, list[str]]:
        """Correct each statement that holds what a new one bills, so that both are issued."""
        month, remarks = self._month, dict[str, list[str]]()
        while self.issued:
            found = clashes(month, self.issued)
            needed = {clash.other: clash for clash in found if self._can_correct(clash)}
            for key, clash in needed.items():
                self._correct(key)
                remarks[key] = [f"{key}: must be corrected too, as {clash.describe()}"]
                remarks[key] += (f"  {change}" for change in self._changes(key)[:1])
            if not needed:
                self.refusals += (line for clash in found for line in self._refusal(clash))
                break
        return remarks

    def _can_correct(self, clash: Clash) -> bool:
        month, key = self._month, clash.other
        if clash.is_lost or clash.month != month.name or key not in month.today.config.clients:
            return False
        return month.fresh(key) != month.held(key)

    def _refusal(self, clash: Clash) -> Iterator[str]:
        yield f"FAIL  {clash.describe()}"
        if clash.is_lost:
            yield (
                f"      Restore those logs, or set share_difference = false for {clash.client} "
                f"while you close {self._month.name}."
            )
            if remedy := self._month.terms.remedy(clash.client):
                yield f"      {remedy}"
            return
        if clash.other == clash.client and clash.held is None:  # 0.2 closed both, in two zones
            remedy = "Leave it as it is"
        elif clash.other in self._month.today.config.clients:
            remedy = f"First close with --month {clash.month} --client {clash.other} --correct"
        else:
            remedy = f"Put {clash.other} back in pisnap.toml, under that key"
        yield f"      {remedy}, or withdraw its statement with `pisnap void {clash.reference}`."

    def _faults(self) -> Iterator[str]:
        month = self._month
        for key in self.entered:
            if month.today.books.carries(month.name, key):
                yield (
                    f"{key}: {month.reference(key)} already bills late work of {month.name}. Carry "
                    "further work with --late carry in a later month, or void that statement first."
                )
            elif reference := month.today.books.unrecorded_carrier(month.name, key):
                yield (
                    f"{key}: {reference} already bills late work of {month.name}, and its record "
                    "is missing. Restore that, or void the statement."
                )
            elif not month.has_known_terms(key):
                yield (
                    f"{key}: {month.reference(key)} has no record of its terms, and today's do not "
                    f"give its total. To correct it under today's, add --client {key} --correct"
                )

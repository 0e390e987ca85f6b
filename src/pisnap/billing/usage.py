"""Which requests are billed and at what cost in US dollars, by who paid and by the waivers."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby

from pisnap.billing.billable import Treatment
from pisnap.billing.payers import Payment, payment_of
from pisnap.config import Config
from pisnap.config.clients import Client, NoChargeRule
from pisnap.facts.tally import Tally
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter, matches_branch
from pisnap.ledger.model import Attribution
from pisnap.ledger.projects import matches_project
from pisnap.ledger.selection import Excerpt, Selection, select
from pisnap.ledger.spend import Spend

_TOKENS = "input", "output", "cache_read", "cache_write"


def waives(rule: NoChargeRule, whose: Attribution, git_branch: str, day: date) -> bool:
    folders = whose.project, whose.session.folder  # a rule may name one worktree
    return (
        rule.holds_on(day)
        and whose.session.id.startswith(rule.session or "")
        and (rule.project is None or any(matches_project(rule.project, at) for at in folders))
        and (rule.branch is None or matches_branch(rule.branch, git_branch))
    )


def waiver_of(
    client: Client, whose: Attribution, git_branch: str, day: date
) -> NoChargeRule | None:
    """The first rule that fits. Work with no known branch may have been on any rule's."""
    for rule in client.no_charge:
        if waives(rule, whose, git_branch, day):
            return rule
    for rule in () if git_branch or whose.session.is_outside_git else client.no_charge:
        is_ruled_out = whose.session.id.startswith(rule.not_on_branch)
        named = (rule.branch or "").removeprefix("refs/heads/")  # a glob matches its own text
        if not is_ruled_out and waives(rule, whose, named, day):
            return rule
    return None


def waiver_of_spend(client: Client, spend: Spend) -> NoChargeRule | None:
    return waiver_of(client, spend.stretch.attribution, spend.stretch.git_branch.name, spend.day)


def charged_spend(ledger: Ledger, filter: Filter) -> list[Spend]:
    """The spend of the filter's client that its terms do not waive or include, at list prices."""
    client = ledger.config.client(filter.client or "")
    if client.usage == "included":
        return []
    return [spend for spend in select(ledger, filter).spend if not waiver_of_spend(client, spend)]


def bills_list_prices(payment: Payment, client: Client) -> bool:
    """Whether usage that has no logged cost is billed at the price table's prices."""
    if payment.way == "plan":
        return client.bill_subscriptions and not payment.has_fee
    return payment.way == "metered" if client.bill_estimates is None else client.bill_estimates


def as_billed(selection: Selection, client: Client, config: Config) -> Selection:
    """A client's selection as its statement has it.

    Copies go, as they may be of another client's work. So do the table's estimates, unless they
    are billed, and the list price of what a shared fee pays for or the terms include. A folded
    markup raises every cost and price, so that no figure gives it away.
    """

    def billed(spend: Spend) -> Iterable[Spend]:
        payment = payment_of(spend, config)
        if payment.has_fee or client.usage == "included":
            return (_scaled(run, Decimal(0)) for run in _runs(spend))
        if spend.tally.from_table and not (
            client.bill_estimates or bills_list_prices(payment, client)
        ):
            spend = spend.part(spend.rows, None)
        if not client.folded_markup:
            return [spend]
        return (_scaled(run, (100 + client.folded_markup) / 100) for run in _runs(spend))

    def all_billed(spends: list[Spend]) -> list[Spend]:
        return [part for spend in spends for part in billed(spend)]

    excerpts = [
        Excerpt(excerpt.session, excerpt.stretches, all_billed(excerpt.spend))
        for excerpt in selection.excerpts
    ]
    return Selection(selection.filter, excerpts, copies=[], rollups=all_billed(selection.rollups))


def treatment(spend: Spend, client: Client, config: Config) -> Treatment:
    """The kind of line that has the cost of a spend, or why none does."""
    if waiver_of_spend(client, spend):
        return "no-charge"
    if client.usage == "included":
        return "included"
    payment = payment_of(spend, config)
    is_listed = bills_list_prices(payment, client)
    if payment.way == "plan" and not is_listed:
        return "subscription"
    if spend.rate and (is_listed or not spend.tally.from_table):
        return "estimate"
    return "unpriced" if spend.tally.unpriced and not spend.tally.cost else "usage"


class _Scaled(Spend, kw_only=True):
    """A spend whose costs are a multiple of another's, rounded for each request."""

    original: Spend
    factor: Decimal

    def logged_costs(self) -> Sequence[int]:
        return _times(self.original.logged_costs(), self.factor)

    def each(self) -> Iterator[Spend]:
        return (_scaled(request, self.factor) for request in self.original.each())


def _runs(spend: Spend) -> Iterator[Spend]:
    """A spend cut wherever tokens or a cost come or go, which may change a request's treatment."""
    has_tokens = map(any, zip(*spend.fields(*_TOKENS), strict=True))
    has_costs = map(bool, spend.logged_costs()), map(bool, spend.effective_costs())
    first = spend.rows.start
    for _, run in groupby(zip(has_tokens, *has_costs, strict=True)):
        rows = range(first, first := first + len(list(run)))
        yield spend if rows == spend.rows else spend.part(rows, spend.rate)


def _scaled(run: Spend, factor: Decimal) -> Spend:
    """One of `_runs` at a multiple of its cost, without the details that would show the factor."""
    old, rate = run.tally, None
    tally = Tally(old.records, old.input, old.output, old.cache_read, old.cache_write)
    if factor:
        tally.cost = sum(_times(run.logged_costs(), factor))
        tally.searches, tally.estimated_tokens = old.searches, old.estimated_tokens
        if old.tokens and not old.cost:
            tally.unpriced, tally.unpriced_tokens = len(run.rows), old.tokens
        if run.rate:
            rate = run.rate.times(factor)
            tally.estimated, tally.replaced = sum(_times(run.effective_costs(), factor)), tally.cost
            tally.from_table = tally.estimated if old.from_table else 0
    fields = run.stretch, run.rows, run.day, run.action, tally, run.generations, rate
    return _Scaled(*fields, original=run, factor=factor)


def _times(costs: Iterable[int], factor: Decimal) -> list[int]:
    return [round(cost * factor) for cost in costs]

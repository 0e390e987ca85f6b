"""The issuer's own page on a closed month: what is due, what is not billed, and what it cost."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from markupsafe import Markup

from pisnap.billing.subscriptions import subscription_of
from pisnap.config import Config
from pisnap.config.clients import Client
from pisnap.ledger.spend import Spend
from pisnap.render.formats import rounded
from pisnap.render.html import environment, policy, stylesheet
from pisnap.report.basis import Basis
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import Statement
from pisnap.report.figures import dollars
from pisnap.report.sections.clients import clients


class Row(NamedTuple):
    reference: str
    bill: Statement
    revenue: Decimal | None  # US dollars before tax; None without an exchange rate
    cost: Decimal  # of metered requests, and the client's share of the subscriptions


def overview(
    basis: Basis, statements: Sequence[Report], advice: Sequence[str], seen: Sequence[str]
) -> bytes:
    """`basis` is the whole month's."""
    config, month = basis.config, str(basis.period.first)[:7]
    rows = [
        _row(basis, report, report.statement, config.clients[key], month)
        for report in statements
        if report.statement and (key := report.options.client or "") in config.clients
    ]
    due: dict[str, Decimal] = {}
    for bill in (row.bill for row in rows):
        due[bill.currency] = due.get(bill.currency, Decimal(0)) + bill.total
    shares, css = clients(basis), stylesheet(config.theme)
    page = environment().get_template("books/overview.html")
    return page.render(
        month=month,
        rows=rows,
        due=sorted(due.items()),
        unassigned=next((row for row in shares.rows if row.key is None), None) if shares else None,
        advice=advice,
        seen=seen,
        stylesheet=Markup(css),
        policy=policy(css),
    ).encode()


def _row(basis: Basis, report: Report, bill: Statement, client: Client, month: str) -> Row:
    key, config = report.options.client, basis.config
    own = (one for one in basis.selection.spend if key in one.stretch.attribution.clients)
    metered = (one for one in own if not _is_on_plan(one, config))
    fees = sum((line.quantity for line in bill.lines if line.kind == "subscription"), Decimal(0))
    cost = dollars(sum(one.tally.effective for one in metered))
    cost += fees * 100 / (100 + client.folded_markup)
    rate = client.exchange.get(month) if isinstance(client.exchange, dict) else client.exchange
    rate = Decimal(1) if bill.currency == "USD" else rate
    revenue = rounded(bill.net / rate, 2) if rate else None
    return Row(report.options.reference or "", bill, revenue, rounded(cost, 2))


def _is_on_plan(spend: Spend, config: Config) -> bool:
    return config.is_subscription(spend.provider) or bool(subscription_of(spend, config))

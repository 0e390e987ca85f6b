"""The issuer's own page on a closed month: what is due, what is not billed, and what it cost."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from markupsafe import Markup

from pisnap.billing.payers import payment_of
from pisnap.books.folder import PAGE
from pisnap.books.shelf import Issued
from pisnap.errors import UsageError
from pisnap.formats import rounded
from pisnap.render.html import environment, policy, stylesheet
from pisnap.report.basis import Basis
from pisnap.report.dto.statement import Statement
from pisnap.report.figures import dollars
from pisnap.report.sections.breakdowns import clients


class Row(NamedTuple):
    reference: str
    link: str
    bill: Statement
    revenue: Decimal | None  # US dollars before tax; None without an exchange rate
    cost: Decimal | None  # metered, and shares of fees; None if the client or its logs are gone
    has_unpriced: bool


def overview(
    basis: Basis,
    statements: Sequence[Issued],
    advice: Sequence[str],
    seen: Sequence[str],
    *,
    is_draft: bool,
) -> bytes:
    """`basis` is the whole month's."""
    config, month = basis.config, str(basis.period.first)[:7]
    rows = [
        _row(basis, statement, bill, month)
        for statement in statements
        if (bill := statement.report.statement)
    ]
    due: dict[str, Decimal] = {}
    for bill in (row.bill for row in rows):
        due[bill.currency] = due.get(bill.currency, Decimal(0)) + bill.total
    shares, css = None, stylesheet(config.theme)
    with suppress(UsageError):  # two other clients claim the same work, as the advice says
        shares = clients(basis)
    page = environment().get_template("books/overview.html")
    return page.render(
        month=month,
        is_draft=is_draft,
        rows=rows,
        due=sorted(due.items()),
        knows_unassigned=shares is not None,
        unassigned=next((row for row in shares.rows if row.key is None), None) if shares else None,
        advice=advice,
        seen=seen,
        stylesheet=Markup(css),
        policy=policy(css),
    ).encode()


def _row(basis: Basis, issued: Issued, bill: Statement, month: str) -> Row:
    options, config = issued.report.options, basis.config
    key, named = (
        options.client or "",
        (options.reference or "Draft", f"{issued.folder.name}/{PAGE}"),
    )
    own = [spend for spend in basis.selection.spend if key in spend.stretch.attribution.clients]
    has_logs = sum(spend.tally.tokens for spend in own) >= issued.report.totals.tokens.total
    if (client := config.clients.get(key)) is None or not has_logs:
        return Row(*named, bill, None, None, has_unpriced=False)
    metered = [spend for spend in own if payment_of(spend, config).way != "plan"]
    rate = client.exchange.get(month) if isinstance(client.exchange, dict) else client.exchange
    rate = Decimal(1) if bill.currency == "USD" else rate
    revenue = rounded(bill.net / rate, 2) if rate else None
    has_unpriced = any(spend.tally.tokens_without_cost for spend in metered)
    fees = Decimal(0)
    for line in (line for line in bill.lines if line.kind == "subscription"):
        if line.measure == "dollars":
            fees += line.quantity
        elif rate:
            fees += line.amount / rate
        else:
            return Row(*named, bill, revenue, None, has_unpriced)
    cost = dollars(sum(spend.tally.effective for spend in metered))
    cost += fees * 100 / (100 + client.folded_markup)
    return Row(*named, bill, revenue, rounded(cost, 2), has_unpriced)

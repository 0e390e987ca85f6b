"""A page's amounts are read by their sign and digits, however a locale writes them."""

from decimal import Decimal

import pytest
from babel.localedata import locale_identifiers

import pisnap
from pisnap.books.totals import misprints
from pisnap.render.localised import Localised
from tests.support import ROOT

SAVED = ROOT / "tests" / "released" / "0.2-reports" / "reports" / "statement.json"
BILL = pisnap.parse_report(SAVED.read_bytes()).statement


def bill_of(total, credit, **fields):
    line = BILL.lines[0].model_copy(update={"amount": Decimal(credit)})
    fields |= {"total": Decimal(total), "lines": (line,), "items": ()}
    return BILL.model_copy(update=fields)


def page(total, *cells):
    return f'<p id="total">{total}</p>{"".join(f"<td>{cell}</td>" for cell in cells)}'.encode()


@pytest.mark.parametrize(
    ("currency", "total", "credit"),
    [("EUR", "1234567.80", "-25.00"), ("JPY", "1234567", "-25"), ("KWD", "-1234.500", "0.250")],
)
def test_the_amounts_of_every_locale_are_read(currency, total, credit):
    # Each language and script once; regions that write numbers otherwise are named.
    regions = {"de_CH", "de_AT", "en_IN", "en_ZA", "ar_EG", "es_MX", "fr_CH", "pt_CV"}
    for locale in sorted({name for name in locale_identifiers() if len(name) == 2} | regions):
        bill = bill_of(total, credit, currency=currency, locale=locale)
        money = Localised(bill).money
        shown = page(money(bill.total), money(Decimal(credit)))
        assert not list(misprints(shown, bill, set())), locale


@pytest.mark.parametrize(
    "texts",
    [
        ("$1,400,300", "-$25.00"),
        ("$1400.300", "-$25.00"),
        ("-$14,003.00", "-$25.00"),
        ("$14,003.00", "$25.00"),
        ("$14,003.00", "-€25.00"),
        ("$14,003.00",),
        ("$14,003.00", "-$25.00", "$14,004.00"),
        ("", "-$25.00"),
    ],
)
def test_another_amount_is_a_misprint(texts):
    assert list(misprints(page(*texts), bill_of("14003.00", "-25.00"), set()))


def test_a_name_may_look_like_an_amount():
    shown = page("$14,003.00", "-$25.00", "$5")
    assert not list(misprints(shown, bill_of("14003.00", "-25.00"), {"$5"}))


@pytest.mark.parametrize(("total", "shown"), [("1234.50", "HUF1,234.50"), ("1235", "HUF1,235")])
def test_a_statement_is_shown_with_its_own_digits(total, shown):
    bill = bill_of(total, "0", currency="HUF", locale="en_US")
    assert Localised(bill).money(bill.total) == shown

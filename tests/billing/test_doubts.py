"""Numbers and names that may not mean what they say."""

import re
from decimal import Decimal

import pytest

import pisnap
from pisnap.config.clients import Client
from pisnap.errors import UsageError

ACME = "[clients.acme]\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "terms.toml").write_text(text)
        return pisnap.read_config(tmp_path / "terms.toml")

    return read


@pytest.mark.parametrize("typed", ['"3.000"', "3.000"])
@pytest.mark.parametrize(
    ("text", "key"),
    [
        (ACME + "rate = X", "clients.acme.rate"),
        (ACME + 'currency = "JPY"\nrate = { "2026-01-01" = X }', "rate.2026-01-01"),
        (ACME + 'person_rates.exchange = { "2026-01-01" = X }', "exchange.2026-01-01"),
        (ACME + "retainer = { fee = X, hours = 1 }", "retainer.fee"),
        (ACME + 'currency = "KWD"\nbudget = X', "acme.budget"),
        (ACME + 'adjustments = [{ date = 2026-11-01, text = "T", amount = X }]', "1.amount"),
        ("monthly_budget = X", "monthly_budget"),
        ('[subscriptions.max]\nproviders = "anthropic"\nfee = X', "subscriptions.max.fee"),
    ],
)
def test_a_point_that_may_separate_thousands_is_refused(read, text, key, typed):
    with pytest.raises(UsageError, match=f'{key}: .*write "3000" .* or "3.00"'):
        read(text.replace("X", typed))
    for spelling in ("3000", "3.00"):
        read(text.replace("X", spelling))


@pytest.mark.parametrize("key", ["tax_percent", "markup_percent"])
def test_a_percentage_that_may_be_a_fraction_is_refused(read, key):
    with pytest.raises(UsageError, match=r'write "19%", or "0\.19%"'):
        read(f"{ACME}{key} = 0.19")
    assert getattr(read(f'{ACME}{key} = "0.19%"').clients["acme"], key) == Decimal("0.19")


@pytest.mark.parametrize(
    "text",
    [
        ACME + 'currency = "EUR"\nexchange = "1.085"\ntax_percent = 0\nrate = "0.125"',
        ACME + 'currency = "kwd"\nrate = "30.000"\ntax_percent = 8.875',
        '[clients.rate]\nname = "3.000"\nrate = 1234.567',
        '[[prices]]\nmodel = "m"\nfrom = 2026-01-01\ninput = 1.250\noutput = "3.125"',
    ],
)
def test_other_numbers_with_three_decimals_are_read(read, text):
    assert read(text) != pisnap.Config()


def test_the_terms_of_a_closed_folder_are_not_doubted():
    terms = Client.model_validate({"rate": "3.000", "tax_percent": "0.19"})
    assert (terms.rate, terms.tax_percent) == (3, Decimal("0.19"))


@pytest.mark.parametrize(
    ("text", "tickets"),
    [
        ("UTF-8 SHA-256 ISO-8601 GPT-5 X86-64 SHA3-256 CVE-2026-1234 MD-5 OPUS-4", []),
        ("fix/UTF-8-in-ACME-12", ["ACME-12"]),
        ("feat_AB2-7, SHAPE-1, MD-51, OPUS-120", ["AB2-7", "SHAPE-1", "MD-51", "OPUS-120"]),
    ],
)
def test_the_default_pattern_tells_tickets_from_standards(text, tickets):
    assert re.findall(Client().tickets, text) == tickets

"""A statement's page, read as its client reads it."""

import re
import shutil
from collections import Counter
from datetime import date
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from math import ceil, floor
from string import Formatter

import pytest
from babel.messages import pofile
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, nodes

from pisnap.billing.billable import Billable, Stint
from pisnap.billing.items import items_of
from pisnap.billing.lines import lines_for
from pisnap.billing.time import units_of
from pisnap.config.clients import Client
from pisnap.facts.problems import EXPLANATIONS
from tests import contracts
from tests.contracts import API, SHOP, task
from tests.studio import CONTRACTS, STATEMENT, agree, set_up
from tests.support import ROOT, cells, write
from tools.pilog import GPT, SONNET, Log
from tools.worklog import work_record, write_worklog

SONNET_NAME = "anthropic/claude-sonnet-4-5"
TEMPLATES = ROOT / "templates"
SOURCES = [TEMPLATES / "statement.html", *sorted(TEMPLATES.glob("statement/*.html"))]


def columns(page, table, part="tbody"):
    """Each column's cells, by its heading."""
    [headings], rows = cells(page, table, "thead"), cells(page, table, part)
    return {heading: [row[at] for row in rows] for at, heading in enumerate(headings)}


def value(text):
    """An English figure, or a time in seconds."""
    if time := re.fullmatch(r"(\d+):(\d\d):(\d\d)", text):
        return int(time[1]) * 3600 + int(time[2]) * 60 + int(time[3])
    return Decimal(re.sub(r"[^\d.-]", "", text) or 0) / (100 if text.endswith("%") else 1)


def rounded(seconds, minutes, mode):
    to_whole = {"up": ceil, "down": floor, "nearest": lambda n: floor(n + Fraction(1, 2))}[mode]
    return to_whole(Fraction(seconds, minutes * 60)) * minutes * 60


def redo_items(items, of_time, of_usage, coin):
    """Each item's time is its hours at its rate, and the items share out the lines."""
    blank = [""] * len(next(iter(items.values())))
    hours = items.get("Hours") or items.get("Further hours", blank)
    totals = items.get("Amount") or items.get("Model usage", blank)
    rows = zip(
        hours, items.get("Rate", blank), items.get("Model usage", blank), totals, strict=True
    )
    for own, rates, usage, total in rows:
        prices = rates.split() or [of_time[0][2].removesuffix("/h") for _ in own.split()]
        products = (value(a) * value(b) for a, b in zip(own.split(), prices, strict=True))
        time = sum(product.quantize(coin, ROUND_HALF_UP) for product in products)
        assert time + value(usage) == value(total)
    assert sum(map(value, totals)) == sum(value(line[-1]) for line in of_time + of_usage)
    assert sum(map(value, " ".join(hours).split())) == sum(value(line[1]) for line in of_time)


# Lengths beside a step of the rounding, where a printed second could tip it the other way.
lengths = st.builds(
    lambda steps, off: steps * 30_000 + off,
    st.integers(1, 18),
    st.sampled_from([0, 1, -1, 400, -400, 600, -600, 12_345]),
)
sittings = st.lists(
    st.tuples(
        st.sampled_from(["ann", "bo"]),
        st.sampled_from(["11-02T09:00", "11-02T23:50", "11-09T23:55", "11-12T09:00"]),
        st.sampled_from(["acme-api", "acme-web", "acme-free"]),
        st.lists(st.tuples(lengths, st.integers(1, 99_999)), min_size=1, max_size=3),
    ),
    min_size=1,
    max_size=5,
    unique_by=lambda sitting: sitting[:3],
)
TERMS = [
    'person_rates = { Bo = "133.33" }',
    'retainer = { fee = "50", hours = "0.2" }',
    'time = "attended"',
    'currency = "JPY"\nexchange = "153.75"',
    'markup_percent = "12.5"',
    'tax_percent = "7.7"',
    'itemise = "session"',
    'no_charge = [{ project = "acme-free", reason = "Ours" }]',
    'adjustments = [{ date = 2026-11-30, text = "Goodwill", percent = "-7" }]',
    '[subscriptions.plus]\nfee = "20"\nproviders = ["openai"]',
]


@pytest.mark.parametrize("per", [None, "task", "day", "period"])
@given(
    sittings=sittings,
    minutes=st.sampled_from([1, 6, 15]),
    mode=st.sampled_from(["up", "down", "nearest"]),
    rate=st.sampled_from(['"97.5"', '{ "2026-01-01" = "90", "2026-11-10" = "101" }']),
    chosen=st.lists(st.booleans(), min_size=len(TERMS), max_size=len(TERMS)),
)
def test_the_page_adds_up_and_its_hours_can_be_redone(
    cli, home, per, sittings, minutes, mode, rate, chosen
):
    logs = home / "work" / "logs"
    shutil.rmtree(logs, ignore_errors=True)
    for person, start, project, tasks in sittings:
        log = Log(f"2026-{start}", f"/home/dev/{project}", id=f"{project[5:]}{person}{start}")
        log.path = f"{log.id.replace(':', '')}.jsonl"
        for length, tokens in tasks:
            log.prompt(90_000)
            log.reply((tokens, 7, 3, 1), SONNET if tokens % 3 else GPT, took_ms=length)
        log.write(logs / person)
    rounding = f'rounding = {{ minutes = {minutes}, mode = "{mode}", per = "{per}" }}'
    terms = [term for term, is_chosen in zip(TERMS, chosen, strict=True) if is_chosen]
    agree("\n".join([f"rate = {rate}", rounding if per else "", *terms]))
    page = cli.page(*STATEMENT)

    tables = [
        name for name in ("items", "days", "units", "models") if page.select(f"#{name}-table")
    ]
    for table in (name for name in tables if page.select(f"#{name}-table tfoot")):
        rows, totals = columns(page, table), columns(page, table, "tfoot")
        for heading, [total] in list(totals.items())[1:]:
            figures = (value(figure) for cell in rows[heading] for figure in cell.split())
            assert not total or sum(figures) == value(total), (table, heading)

    lines, (*above, total) = cells(page, "lines"), cells(page, "lines", "tfoot")
    coin = Decimal("1" if "¥" in total[-1] else "0.01")
    for _, quantity, price, amount in lines + above[1:]:
        if quantity:
            exact = value(quantity) * value(price or "1")
            assert exact.quantize(coin, ROUND_HALF_UP) == value(amount)
    net = sum(value(line[-1]) for line in lines)
    assert not above or value(above[0][-1]) == net
    assert net + sum(value(line[-1]) for line in above[1:]) == value(total[-1])
    assert page.select_one("#total").text == total[-1]

    of_time = [line for line in lines if line[2].endswith("/h")]
    of_usage = [line for line in lines if line[0].startswith("Model usage")]
    day_totals = columns(page, "days", "tfoot")
    usage = sum(value(line[1]) for line in of_usage)
    assert usage == value(*day_totals.get("Usage, USD", [""]))
    assert usage == sum(map(value, columns(page, "models").get("Usage, USD", [])))
    if "items" in tables:
        redo_items(columns(page, "items"), of_time, of_usage, coin)

    # The rows that are rounded, their rates, and then the hours at each rate.
    rows = day_totals if per in (None, "period") else columns(page, "days")
    rows = columns(page, "units") if "units" in tables else rows
    worked = [value(cell) for cell in rows["Worked"]]
    billed = [rounded(seconds, minutes, mode) for seconds in worked] if per else worked
    assert sum(worked) == value(*day_totals["Worked"])
    assert "Billed" not in rows or [value(cell) for cell in rows["Billed"]] == billed
    included = 720 if any(line[0].startswith("Retainer") for line in lines) else 0
    due, printed, covered = Counter(), Counter(), []
    for seconds, price in zip(billed, rows.get("Rate", [""] * len(billed)), strict=True):
        due[price] += max(seconds - included, 0)
        covered.append(min(seconds, included))
        included = max(included - seconds, 0)
    assert "In the retainer" not in rows or list(map(value, rows["In the retainer"])) == covered
    for _, quantity, price, _ in of_time:
        printed[price.removesuffix("/h") if "Rate" in rows else ""] += value(quantity) * 3600
    # Four decimals of an hour are good to 0.18 s, and an unrounded time is printed to the second.
    slack = Decimal("0.18") + (0 if per else Decimal("0.5") * len(worked))
    assert all(abs(due[price] - printed[price]) <= slack for price in {*due, *printed})


def messages():
    found = set(EXPLANATIONS.values())
    for source in (*SOURCES, TEMPLATES / "books" / "README.txt"):
        for call in Environment().parse(source.read_text("utf-8")).find_all(nodes.Call):
            name = getattr(call.node, "name", None) or getattr(call.node, "attr", None)
            if name == "say":
                found.add(call.args[0].as_const())
            elif name == "count":
                found.add((call.args[0].as_const(), call.args[1].as_const()))
    code = (ROOT / "src" / "pisnap" / "render" / "localised.py").read_text("utf-8")
    return found | set(re.findall(r'self\.say\("([^"]+)"', code))


@pytest.mark.parametrize(("language", "forms"), [("de", 2), ("es", 2), ("fr", 2), ("ja", 1)])
def test_a_catalogue_has_each_message_with_its_placeholders(language, forms):
    def placeholders(text):
        return sorted(name for _, name, _, _ in Formatter().parse(text) if name is not None)

    with (TEMPLATES / "statement" / f"{language}.po").open("rb") as file:
        catalogue = [one for one in pofile.read_po(file, abort_invalid=True) if one.id]
    assert {one.id for one in catalogue} == messages()
    for one in catalogue:
        english, texts = (one.id[0], one.string) if one.pluralizable else (one.id, [one.string])
        assert len(texts) == (forms if one.pluralizable else 1)
        assert not one.fuzzy
        assert all(text and placeholders(text) == placeholders(english) for text in texts), one.id


@pytest.mark.parametrize(
    ("terms", "month", "day"),
    [
        ("", "November 2026", "Nov 2, 2026"),
        ('locale = "en_GB"', "November 2026", "2 Nov 2026"),
        ('language = "de"', "November 2026", "02.11.2026"),
        ('language = "es"', "noviembre de 2026", "2 nov 2026"),
        ('language = "fr"', "novembre 2026", "2 nov. 2026"),
        ('language = "ja"', "2026年11月", "2026/11/02"),
        ('locale = "de_DE"', "November 2026", "02.11.2026"),
    ],
)
def test_dates_follow_the_locale(cli, terms, month, day):
    set_up(terms)
    page = cli.page(*STATEMENT)
    assert (page.h1.text, cells(page, "days")[0][0]) == (month, day)


def first_page(page):
    text = page.body.get_text(" ", strip=True)
    return text[: text.index(page.select_one("#method h2").text)]


def test_page_one_has_no_tokens_models_or_rate_of_one(cli):
    set_up("rate = 90\ntax_percent = 20")
    page = cli.page(*STATEMENT)
    assert not re.search("(?i)token|sonnet|gpt", first_page(page))
    assert all(word in first_page(page) for word in ("Example Studio", "acme-web", "Net subtotal"))
    assert columns(page, "lines")["Rate"] == ["$90.00/h", ""]


def test_a_client_that_pays_for_usage_alone_sees_no_hours(cli):
    set_up(CONTRACTS["usage"] + '\nno_charge = [{ session = "botched", reason = "Ours" }]')
    text = cli.page(*STATEMENT).body.get_text(" ", strip=True)
    assert not re.search(r"(?i)hour|minute|worked\b(?! out)|\d h\b|\d:\d\d", text)


def test_an_empty_month_says_so(cli):
    set_up("rate = 90")
    page = cli.page(*STATEMENT[:-1], "2026-09")
    assert "No work was done in this period. There is nothing to bill" in page.get_text(
        " ", strip=True
    )
    assert page.select("table") == []


def test_an_empty_statement_does_not_say_how_to_pay(cli):
    set_up('rate = 90\nnotes = "Payable in 30 days."')
    assert "Payable" in cli.page(*STATEMENT).body.text
    assert "Payable" not in cli.page(*STATEMENT[:-1], "2026-09").body.text


@given(
    worked=st.lists(st.integers(1, 10**8), min_size=1, max_size=30),
    rate=st.decimals(0, 10**8, places=2) | st.decimals(0, 200, places=3),
    currency=st.sampled_from(["USD", "JPY", "KWD"]),
)
def test_any_items_hours_give_their_amounts(worked, rate, currency):
    client = Client(rate=rate, currency=currency)
    stints = [Stint(date(2026, 11, 2), at, ms, at, "", "", str(at)) for at, ms in enumerate(worked)]
    units = units_of(stints, "", client)
    [line] = lines_for(Billable(None, None, stints, [], []), units, "", client)
    times = [part for item in items_of(units, [line], client.digits) for part in item.time]
    assert sum(part.hours for part in times) == line.quantity
    assert sum(part.amount for part in times) == line.amount
    for part in times:
        with localcontext(prec=60):
            assert (part.hours * rate).quantize(line.amount, ROUND_HALF_UP) == part.amount


def test_a_share_of_a_fee_can_be_redone_and_only_covered_usage_is_tagged(cli, sessions):
    days = [("02", 10, API), ("03", 20, SHOP), ("20", 7, API)]
    write(sessions, *(task(f"2026-11-{day}T09:00", 5, cost, cwd) for day, cost, cwd in days))
    contracts.agree("", '[subscriptions.max]\nfee = 200\nproviders = "anthropic"\nto = 2026-11-10')
    page = cli.page("statement", "--client", "acme", "--month", "2026-11")
    # 200 * 33.3333% would be 66.6666.
    assert cells(page, "lines")[1][:2] == [
        "Share of the subscription max 33.33333% of a fee of 200.00 USD",
        "66.6667 USD",
    ]
    assert cells(page, "models") == [
        [SONNET_NAME, "1,000", "7.0000"],
        [f"{SONNET_NAME} subscription", "1,000", "–"],
    ]


def test_an_estimate_shows_its_tokens_and_leaves_out_free_work(cli):
    price = '[[prices]]\nmodel = "*sonnet*"\nfrom = 2026-01-01\ninput = 2\noutput = 10\n'
    set_up(f'no_charge = [{{ to = 2026-11-20, reason = "Ours" }}]\n{price}override = true')
    page = cli.page(*STATEMENT)
    # Bo's review: 26.4 minutes at 40,321 tokens each, and three replies of 4,321.
    assert cells(page, "prices")[1:] == [
        ["Input", "1,064,474", "2", "2.1289"],
        ["Output", "12,963", "10", "0.1296"],
        ["Rounding", "", "", "0.0001"],
    ]
    assert cells(page, "prices", "tfoot")[0][-1] == "2.2586"


def test_measured_time_leaves_out_free_work(cli, sessions, home):
    free, paid = task("2026-11-02T09:00", 60, 1, home / "acme-a"), task("2026-11-03T09:00", 5, 1)
    write(sessions, free, paid)
    write_worklog(
        home / "acme-a", [work_record("2026-11-02T09:00", free.now, project=str(home / "acme-a"))]
    )
    contracts.agree('rate = 60\nno_charge = [{ to = 2026-11-02, reason = "Ours" }]')
    report = cli.json("statement", "--client", "acme", "--month", "2026-11")
    assert report["work"]["measuredMs"] > report["statement"]["time"]["measuredMs"] == 0
    text = cli.page("statement", "--client", "acme", "--month", "2026-11").select_one("#time").text
    assert "All of it was inferred" in text


def test_a_retainer_says_how_much_of_it_was_used(cli):
    set_up('rate = 90\nretainer = { fee = "900", hours = "10" }')
    # The studio's tasks take 24.75, 30, 6, 25.9 and 26.4 minutes.
    assert cells(cli.page(*STATEMENT), "lines")[0][0] == "Retainer Includes 10 h · 1:53:03 worked"


def test_lines_name_their_month_only_where_there_are_several(cli):
    set_up(
        'currency = "EUR"\nexchange = "0.9"\nretainer = { fee = "900", hours = "10" }\n'
        '[subscriptions.plus]\nname = "Q&A <Plus>"\nfee = "20"\nproviders = ["openai"]'
    )
    page = cli.page(*STATEMENT[:-2], "--from", "2026-10-01", "--to", "2026-11-30")
    assert columns(page, "lines")["Item"] == [
        "Retainer, October 2026 Includes 10 h",
        "Retainer, November 2026 Includes 10 h",
        "Model usage",
        "Share of the subscription Q&A <Plus>, November 2026 100% of a fee of 20.00 USD",
    ]
    assert page.select_one("#method").text.count("1 USD = 0.9 EUR") == 1

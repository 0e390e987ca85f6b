"""Which rate a request is priced at, and what that comes to."""

import pytest

from pisnap.config.prices import Price
from pisnap.facts.instants import DAY_MS, HOUR_MS
from pisnap.facts.tally import flat_tally
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Stretch
from pisnap.ledger.pricing import Pricer
from pisnap.ledger.spend import spend_in
from pisnap.prices.rates import Rate
from pisnap.prices.table import shipped_table
from tests.rules.values import UTC_DAYS, log_file, whose

CENT = 10**7


def price(**terms):
    usual = {"model": "own/*", "from": "2026-01-01", "input": "2", "output": "10"}
    return Price.model_validate(usual | terms)


def request(input=0, output=0, read=0, cents=0):
    return flat_tally(input, output, read, 0, cents * CENT)


def cents(prices, *tallies, apart=1):
    """The effective cost of each request, made so many minutes apart; None if it is unpriced."""
    steps = [(step, step * apart) for step in range(len(tallies))]
    file = log_file("a", steps, model="own/model", tallies=tallies)
    stretch = Stretch(file, range(len(steps)), whose(), is_copy=False)
    pricer = Pricer(prices, shipped_table())
    pieces = (p for spend in spend_in(stretch, Filter(UTC_DAYS)) for p in pricer.priced(spend))
    each = (request.tally for piece in pieces for request in piece.each())
    return [None if tally.tokens_without_cost else tally.effective / CENT for tally in each]


def test_each_kind_of_token_has_its_price_and_hour_writes_are_part_of_writes():
    rate = Rate(*(tenths * 10**8 for tenths in (30, 150, 3, 40, 60)))
    # In millionths of a dollar: 300 + 3,000 + 300 + 300 x 4 + 100 x 6.
    assert rate.cost(100, 200, 1000, 400, 100) == 5_400_000


@pytest.mark.parametrize(("tokens", "nanos"), [(1, 0), (2, 1), (5, 1), (6, 2)])
def test_half_a_nano_dollar_is_rounded_up(tokens, nanos):
    assert Rate(250_000, 0, None, None, None).cost(tokens, 0, 0, 0, 0) == nanos


@pytest.mark.parametrize(("hour", "applies"), [(21, False), (22, True), (1, True), (2, False)])
def test_a_rate_for_some_hours_may_span_midnight(hour, applies):
    rate = Rate(1, 1, None, None, None, daily=(22 * 60, 2 * 60))
    assert rate.applies(DAY_MS + hour * HOUR_MS, 0) is applies


def test_a_logged_cost_stands_unless_a_price_overrides_it():
    requests = request(100_000, 10_000, cents=7), request(100_000, 10_000)
    assert cents([], *requests) == [7, None]
    assert cents([price()], *requests) == [7, 30]
    assert cents([price(override=True)], *requests) == [30, 30]


def test_a_tier_goes_by_each_requests_own_prompt():
    prices = [price(), price(above=100_000, input="4")]
    assert cents(prices, request(100_000), request(150_000), request(100_000)) == [20, 60, 20]


def test_the_price_that_began_last_wins_from_its_first_day_to_its_last():
    prices = [price(input="5", to="2026-11-03", **{"from": "2026-11-03"}), price()]
    assert cents(prices, *[request(100_000)] * 3, apart=24 * 60) == [20, 50, 20]


def test_cached_tokens_without_a_price_leave_the_request_unpriced():
    requests = request(100_000, read=100_000), request(100_000)
    assert cents([price()], *requests) == [None, 20]
    assert cents([price(cache_read="0.2")], *requests) == [22, 20]

"""The shipped price table gives genai-prices' own answers, and no price that it does not know."""

import random
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal

import genai_prices
import pytest

from pisnap.prices.rates import in_force
from pisnap.prices.table import ANY_DATE, shipped_table
from tools.make_prices import SERVICES, TABLE, VENDORS, make_table, price_context
from tools.pilog import ms

SUPPLEMENTED = {("claude-opus-5-6", service) for service in SERVICES} | {
    ("claude-opus-4-6", "fast")
}
NOVEMBER = ms("2026-11-02")


def priced(model, counts, at=NOVEMBER, services=()):
    input, _, read, write, _ = counts
    rate = in_force(shipped_table().rates(model, services), at, input + read + write)
    return rate and Decimal(rate.cost(*counts)) / 10**9


def test_the_table_is_what_its_make_target_writes():
    assert TABLE.read_bytes() == make_table(), "run `make prices`"


@pytest.mark.parametrize("vendor", VENDORS)
def test_prices_equal_genai_prices_on_a_sample_of_models_dates_and_sizes(vendor):
    dice, provider = random.Random(vendor), VENDORS[vendor][0]
    (listed,) = (one for one in shipped_table().vendors if provider in one.providers)
    for listing in listed.models * 25:
        name, service = dice.choice(listing.names), dice.choice(SERVICES)
        if any(model in listing.names and service == tier for model, tier in SUPPLEMENTED):
            continue
        name = name.replace(ANY_DATE, "-20250929")
        edges = [rate.since + step for rate in listing.rates for step in (-1, 0) if rate.since]
        at = dice.choice([*edges, dice.randrange(ms("2025-01-01"), ms("2027-06-01"))])
        size = dice.choice([dice.randrange(10**6), *(rate.above + 1 for rate in listing.rates)])
        size -= dice.randrange(2)
        hour, write, cached = sorted(dice.randint(0, max(size, 0)) for _ in range(3))
        counts = max(size - cached, 0), dice.randrange(10**5), cached - write, write, hour
        usage = genai_prices.Usage(
            input_tokens=counts[0] + cached,
            output_tokens=counts[1],
            cache_read_tokens=cached - write,
            cache_write_tokens=write,
            cache_write_1h_tokens=hour,
        )
        wanted = genai_prices.calc_price(
            usage,
            name,
            provider_id=vendor,
            genai_request_timestamp=datetime.fromtimestamp(at / 1000, UTC),
            price_context=price_context(service),
        ).total_price.quantize(Decimal("1e-9"), ROUND_HALF_UP)
        assert priced(f"{provider}/{name}", counts, at, (service,)) == wanted, (name, service, at)


@pytest.mark.parametrize(
    ("model", "services", "wanted"),
    [
        ("anthropic/claude-opus-5-6", (), "0.0287254"),  # as Claude Code logs it
        ("anthropic/claude-opus-5-6", ("us",), "0.03159794"),
        ("anthropic/claude-opus-4-6", ("fast",), "0.228981"),
        ("anthropic/claude-sonnet-4-20250514", (), "0.0228981"),  # $3, $15, $0.30 and $6
    ],
)
def test_what_genai_prices_does_not_spell_out(model, services, wanted):
    assert priced(model, (388, 384, 9027, 2211, 2211), services=services) == Decimal(wanted)


@pytest.mark.parametrize(
    "model",
    [
        *("ollama/gpt-oss:120b", "openai/gpt-oss-120b", "lmstudio/claude-sonnet-4-5", "gpt-5"),
        *("anthropic/claude-sonnet-4-5-acme", "anthropic/claude-sonnet-9", "openai/ft:gpt-4o:acme"),
    ],
)
def test_a_local_or_unknown_model_has_no_price(model):
    assert priced(model, (1, 1, 0, 0, 0)) is None

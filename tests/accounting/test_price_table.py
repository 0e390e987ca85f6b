"""The shipped price table gives genai-prices' own answers, and no price that it does not know."""

import random
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal
from itertools import product

import genai_prices
import pytest

from pisnap.prices.export import SERVICES, VENDORS, make_table, price_context
from pisnap.prices.names import ANY_DATE, is_local
from pisnap.prices.rates import in_force
from pisnap.prices.table import shipped_table
from tools.make_prices import TABLE
from tools.pilog import ms

SUPPLEMENTED = {("claude-opus-4-6", "fast"), ("claude-opus-4-7", "fast")} | set(
    product(("claude-mythos-5", "claude-mythos-5-1", "claude-sonnet-4-0"), SERVICES)
)
NOVEMBER = ms("2026-11-02")


def priced(model, counts, at=NOVEMBER, services=()):
    input, _, read, write, _ = counts
    rate = in_force(shipped_table().rates(model, services), at, input + read + write)
    return rate and Decimal(rate.cost(*counts)) / 10**9


def test_the_table_is_what_its_make_target_writes():
    assert TABLE.read_bytes() == make_table(date.max), "run `make prices`"


@pytest.mark.parametrize("vendor", VENDORS)
def test_prices_equal_genai_prices_on_a_sample_of_models_dates_and_sizes(vendor):
    dice, provider = random.Random(vendor), VENDORS[vendor][0]
    (listed,) = (one for one in shipped_table().vendors if provider in one.providers)
    for listing in listed.models * 25:
        name, service = dice.choice(listing.names), dice.choice(SERVICES)
        if vendor == "anthropic" and any(
            model in listing.names and service == tier for model, tier in SUPPLEMENTED
        ):
            continue
        name = name.replace(ANY_DATE, "-20250929")
        edges = [rate.since + step for rate in listing.rates for step in (-1, 0) if rate.since]
        at = dice.choice([*edges, dice.randrange(ms("2025-01-01"), ms("2027-06-01"))])
        at = max(at, ms("2026-10-12")) if service and vendor == "openai" else at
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
        *("gateway/gpt-oss:20b", "gateway/openai/gpt-oss-20b", "gateway/glm-4.7:latest"),
        *("gateway/ollama/glm-5.1", "gateway/zai-org/glm-4.7", "gateway/deepseek-r1"),
        *("gateway/mistralai/devstral-small", "gateway/qwen/qwen3-32b", "mybox/glm-5.1"),
        *("mybox/google/gemma-3", "mybox/openai/gpt-oss-20b", "my-gateway/deepseek-r1"),
        *("openrouter/z-ai/glm-5.1:free", "gateway/openai/claude-opus-4-5", "gateway/glm-5.1-acme"),
        *("gateway/acme.anthropic.claude-opus-4-5", "local-gateway/glm-5.1", "gateway/"),
    ],
)
def test_a_local_or_unknown_model_has_no_price(model):
    assert priced(model, (1, 1, 0, 0, 0)) is None


@pytest.mark.parametrize(
    ("model", "wanted"),  # 100,000 tokens in and 10,000 out
    [
        ("gateway/global.anthropic.claude-opus-4-5-20251101-v1:0", "0.75"),
        ("gateway/eu.anthropic.claude-sonnet-4-20250514-v1:0", "0.45"),
        ("gateway/us-gov.anthropic.claude-3-5-sonnet-20241022-v2:0:200k", "0.45"),
        ("gateway/bedrock/converse/us.anthropic.claude-opus-4-6-v1[1m]", "0.825"),
        ("amazon-bedrock/anthropic.claude-haiku-4-5-20251001-v1:0", "0.165"),
        ("gateway/eu.anthropic.claude-sonnet-4-5-20250929-v1:0", "0.495"),
        ("anthropic/claude-sonnet-4@20250514", "0.45"),
        ("anthropic/claude-3-5-sonnet-v2@20241022", "0.45"),
        ("google-vertex-anthropic/claude-opus-4-6@default", "0.75"),
        ("gateway/vertex_ai/claude-opus-4-1@20250805", "2.25"),
        ("gateway/anthropic/claude-opus-5.5", "0.6"),
        ("gateway/anthropic/claude-sonnet-4.5", "0.45"),
        ("gateway/anthropic/claude-haiku-4.5", "0.15"),
        ("gateway/anthropic/claude-opus-4.1", "2.25"),
        ("openrouter/anthropic/claude-3.7-sonnet:thinking", "0.45"),
        ("amazon-bedrock/openai.gpt-6.2-sol", "0.33"),
        ("amazon-bedrock/global.openai.gpt-6.2-sol", "0.3"),
        ("azure-openai-responses/gpt-5.5", "0.8"),
        ("gateway/gpt-5.5", "0.8"),
        ("office/openai/gpt-5.5", "0.8"),
        ("gateway/GLM-5.1", "0.184"),
        ("zai-coding-plan/glm-5.1", "0.184"),
        ("gateway/anthropic/claude-4.6-sonnet-20260217", "0.45"),
        ("gateway/openrouter,anthropic/claude-sonnet-4.5", "0.45"),
        ("github-copilot/claude-sonnet-4.5", "0.45"),
        ("gateway/openrouter/z-ai/glm-5.1:nitro", "0.184"),
        ("gateway/MiniMax-M2", "0.042"),
        ("gateway/models/gemini-2.5-pro", "0.225"),
        ("anthropic/claude-mythos-5-1", "1.5"),
    ],
)
def test_a_model_has_its_makers_price_however_a_host_spells_it(model, wanted):
    assert priced(model, (100_000, 10_000, 0, 0, 0)) == Decimal(wanted)


@pytest.mark.parametrize(
    ("model", "service", "day", "tokens", "wanted"),  # tokens of input
    [
        ("openai/gpt-6-astra", "priority", "2026-09-11", 100_000, "2"),
        ("openai/gpt-5.5", "priority", "2026-05-01", 100_000, "1.25"),
        ("openai/gpt-5.1", "flex", "2026-07-18", 100_000, "0.0625"),
        ("openai/gpt-5.6-sol", "priority", "2026-08-20", 100_000, "1"),  # twice $5
        ("openai/gpt-5.6-sol", "priority", "2026-08-21", 100_000, "0.8"),  # twice $4
        ("openai/gpt-6.2-sol", "ultrafast", "2026-12-29", 100_000, "0.6"),
        ("anthropic/claude-opus-4-7", "fast", "2026-05-20", 100_000, "3"),
        ("anthropic/claude-opus-5-6", "fast", "2026-12-29", 100_000, "0.8"),
        ("anthropic/claude-sonnet-4-20250514", "claude-code", "2025-09-01", 300_000, "1.8"),
        ("anthropic/claude-sonnet-4-5", "claude-code", "2026-04-29", 300_000, "1.8"),
        ("anthropic/claude-sonnet-4-5", "claude-code", "2026-04-30", 300_000, "0.9"),
    ],
)
def test_a_tier_has_the_price_of_its_day(model, service, day, tokens, wanted):
    assert priced(model, (tokens, 0, 0, 0, 0), ms(day), (service,)) == Decimal(wanted)


@pytest.mark.parametrize(
    ("model", "wanted"),
    [
        *(("gateway/qwen3-coder:30b", True), ("mybox/Qwen3-8B-Q4_K_M.gguf", True)),
        *(("gateway/ollama/llama3", True), ("localhost/x", True), ("my-local/x", True)),
        *(
            ("localize/x", False),
            ("litellm-local/gpt-5", False),
            ("gateway/gpt-oss:120b-cloud", False),
        ),
        *(("amazon-bedrock/openai.gpt-oss-120b-1:0", False), ("groq/qwen/qwen3-32b", False)),
    ],
)
def test_a_local_model_is_told_by_its_provider_or_by_how_it_is_named(model, wanted):
    assert is_local(model) is wanted

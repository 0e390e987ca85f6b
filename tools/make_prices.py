"""Writes the shipped price table from the pinned genai-prices and price_supplement.toml."""

import tomllib
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
from genai_prices import data, types

from pisnap.facts.instants import to_instant
from pisnap.prices.rates import BUCKETS, Rate, in_force, per_million
from pisnap.prices.table import ANY_DATE, ListedModel, PriceTable, Vendor

TABLE = Path(__file__).parent.parent / "src" / "pisnap" / "prices" / "table.json"

# For each of genai-prices' providers, the names under which logs have it. Local servers and
# routers are left out: the first have no price, and the second log their own.
VENDORS = {
    "anthropic": ["anthropic"],
    "cerebras": ["cerebras"],
    "deepseek": ["deepseek"],
    "github-copilot": ["github-copilot"],
    "google": ["google", "google-antigravity", "google-gemini-cli", "google-vertex"],
    "groq": ["groq"],
    "minimax": ["minimax"],
    "mistral": ["mistral"],
    "moonshotai": ["moonshotai"],
    "openai": ["openai", "openai-codex"],
    "x-ai": ["xai"],
    "zai": ["zai"],
}
SERVICES = ("", "fast", "flex", "priority", "ultrafast")
# OpenAI does not serve these, so a log that says it did means a compatible server of one's own.
SELF_HOSTED = {"openai": "gpt-oss"}
# Names that genai-prices matches by the start of their date, so that no rule spells them out.
SNAPSHOTS = ("claude-sonnet-4-20250514",)
# The example of a date is no real snapshot's, so it finds only the rules that take any date.
_ENDINGS = {"": "", "-latest": "-latest", "-preview": "-preview", ANY_DATE: "-20291231"}
_EPOCH = date(1970, 1, 1)


def price_context(service: str) -> dict[str, str] | None:
    """A service as genai-prices wants it. Anthropic calls it a speed, and others a tier."""
    return {"speed": service, "service_tier": service} if service else None


def make_table() -> bytes:
    supplement = tomllib.loads(Path(__file__).with_name("price_supplement.toml").read_text())
    providers = {provider.id: provider for provider in data.providers}
    vendors = {
        id: Vendor(names, {}, list(_listings(providers[id]))) for id, names in VENDORS.items()
    }
    for row in supplement["rates"]:
        _add_rate(vendors[row["vendor"]], row)
    for row in supplement["surcharges"]:
        vendors[row["vendor"]].surcharges[row["service"]] = Decimal(row["factor"])
    name = f"{supplement['issued']}, from genai-prices {version('genai-prices')}"
    encoded = msgspec.json.encode(PriceTable(name, list(vendors.values())))
    return encoded.replace(b'{"names"', b'\n{"names"').replace(b'{"prov', b'\n{"prov') + b"\n"


def _listings(provider: types.Provider) -> Iterator[ListedModel]:
    for model in provider.models:
        if model.id.startswith(SELF_HOSTED.get(provider.id, "ft:")) or model.id.startswith("ft:"):
            continue
        stems = {model.id.lower(), *_stems(model.match)}
        names = [
            stem + ending
            for stem, (ending, example) in product(sorted(stems), _ENDINGS.items())
            if provider.find_model(stem + example) is model
        ]
        names += [name for name in SNAPSHOTS if provider.find_model(name) is model]
        if names and (rates := _rates(model)):
            yield ListedModel(names, rates)


def _stems(clause: Any) -> Iterator[str]:
    """The names that a matching rule spells out."""
    for part in getattr(clause, "or_", None) or getattr(clause, "and_", ()):
        yield from _stems(part)
    for kind in ("equals", "starts_with", "contains"):
        if text := getattr(clause, kind, "").lower().rstrip("-@"):
            yield text


def _rates(model: types.ModelInfo) -> list[Rate]:
    """Ask for the price on each side of every boundary, and keep each answer that is new."""
    own: list[Any] = model.prices if isinstance(model.prices, list) else []
    limits = [variant.constraint for variant in (*own, *(model.price_variants or ()))]
    days = sorted({_EPOCH, *(getattr(limit, "start_date", _EPOCH) for limit in limits)})
    windows = sorted(
        {
            (_minute(limit.start_time), _minute(limit.end_time))
            for limit in limits
            if isinstance(limit, types.TimeOfDateConstraint)
        }
    )
    others = (m for m in range(1440) if not any(_is_within(m, window) for window in windows))
    moments = [(None, next(others, 0)), *((window, window[0]) for window in windows)]

    rates: list[Rate] = []
    for service, day, (daily, minute) in product(SERVICES, days, moments):
        midnight = datetime.combine(day, time(), UTC)
        moment = midnight + timedelta(minutes=minute)
        prices = model.get_prices(moment, price_context(service))
        if not _is_priced_by_tokens(prices):
            return []
        tiered = (price for price in vars(prices).values() if isinstance(price, types.TieredPrices))
        tiers = {0, *(tier.start for price in tiered for tier in price.tiers)}
        for above in sorted(tiers | {rate.above for rate in rates}):
            amounts = _amounts(prices, above + 1)
            offered = (rate for rate in rates if rate.service in ("", service))
            known = in_force(offered, to_instant(moment), above + 1)
            if known is None or amounts != [getattr(known, name) for name in BUCKETS]:
                limit = {"above": above, "since": to_instant(midnight), "daily": daily}
                fields = dict(zip(BUCKETS, amounts, strict=True)) | limit | {"service": service}
                rates.insert(0, msgspec.convert(fields, Rate))
    return rates


def _is_priced_by_tokens(prices: Any) -> bool:
    has_other_charge = prices.requests_kcount or prices.output_reasoning_mtok
    return bool(prices.input_mtok and prices.output_mtok and not has_other_charge)


def _amounts(prices: Any, prompt_tokens: int) -> list[int]:
    """A price for each bucket. As in genai-prices, one without its own has that of a wider one."""
    read, write = prices.cache_read_mtok, prices.cache_write_mtok
    read, write = (prices.input_mtok if cached is None else cached for cached in (read, write))
    hour = write if prices.cache_write_1h_mtok is None else prices.cache_write_1h_mtok

    def at_size(price: Any) -> Decimal:
        if not isinstance(price, types.TieredPrices):
            return Decimal(price)
        return [price.base, *(tier.price for tier in price.tiers if prompt_tokens > tier.start)][-1]

    each = prices.input_mtok, prices.output_mtok, read, write, hour
    return [per_million(at_size(price)) for price in each]


def _add_rate(vendor: Vendor, row: dict[str, Any]) -> None:
    listing = next((model for model in vendor.models if row["model"] in model.names), None)
    if listing is None:
        vendor.models.append(listing := ListedModel([row["model"], row["model"] + ANY_DATE], []))
    amounts = {name: per_million(Decimal(price)) for name, price in row["prices"].items()}
    listing.rates.insert(0, msgspec.convert(amounts | {"service": row.get("service", "")}, Rate))


def _minute(moment: time) -> int:
    return moment.hour * 60 + moment.minute


def _is_within(minute: int, window: tuple[int, int]) -> bool:
    return Rate(0, 0, 0, 0, 0, daily=window).applies(minute * 60_000, 0)


if __name__ == "__main__":
    TABLE.write_bytes(make_table())

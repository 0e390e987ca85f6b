"""Making a price table from the installed genai-prices and from supplement.toml."""

import re
import tomllib
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from importlib.metadata import version
from importlib.resources import files
from itertools import product
from typing import Any

import msgspec
from genai_prices import data, types

from pisnap.facts.instants import END_OF_TIME, to_datetime, to_instant
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.prices.names import ANY_DATE, is_regional, listed_names
from pisnap.prices.rates import PRICES, Rate, in_force, is_within, per_million
from pisnap.prices.table import ListedModel, PriceTable, Vendor

# For each of genai-prices' providers, the names under which logs have it. Local servers and
# routers are left out: the first have no price, and the second get each maker's.
VENDORS = {
    "anthropic": ["anthropic"],
    "cerebras": ["cerebras"],
    "deepseek": ["deepseek"],
    "github-copilot": ["github-copilot"],
    "google": [
        "google",
        "google-ai-ultra",
        "google-antigravity",
        "google-gemini-cli",
        "google-vertex",
    ],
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
SELF_HOSTED = {"openai": ("gpt-oss",)}
# Names that genai-prices matches by the start of their date, so that no rule spells them out.
SNAPSHOTS = ("claude-sonnet-4-20250514",)
# The example of a date is no real snapshot's, so it finds only the rules that take any date.
_ENDINGS = {"": "", "-latest": "-latest", "-preview": "-preview", ANY_DATE: "-20291231"}
_EPOCH = date(1970, 1, 1)


def price_context(service: str) -> dict[str, str] | None:
    """A service as genai-prices wants it. Anthropic calls it a speed, and others a tier."""
    return {"speed": service, "service_tier": service} if service else None


def make_table(today: date) -> bytes:
    """A table's file. It is dated today, unless it is the one that ships with pisnap."""
    supplement = tomllib.loads(
        files("pisnap.prices").joinpath("supplement.toml").read_text("utf-8")
    )
    release = version("genai-prices")
    if _numbers(release) < _numbers(supplement["genai_prices"]):
        raise ValueError(f"its release {release} is older than pisnap's own table")
    known_from = {id: row["day"] for id, row in supplement["services_known_from"].items()}
    providers = {provider.id: provider for provider in data.providers}
    vendors = {
        id: Vendor(names, {}, list(_listings(providers[id], known_from.get(id, _EPOCH))))
        for id, names in VENDORS.items()
    }
    for id in ("anthropic", "openai"):
        _add_regional(id, vendors[id], providers["aws"])
    for row in supplement["twins"]:
        _add_twin(vendors[row["vendor"]], row)
    for row in supplement["rates"]:
        _add_rate(vendors[row["vendor"]], row)
    for row in supplement["surcharges"]:
        vendors[row["vendor"]].surcharges[row["service"]] = Decimal(row["factor"])
    issued = supplement["issued"] if release == supplement["genai_prices"] else today
    name = f"{issued}, from genai-prices {release}"
    encoded = msgspec.json.encode(PriceTable("pisnap.prices/1", name, issued, [*vendors.values()]))
    return encoded.replace(b'{"names"', b'\n{"names"').replace(b'{"prov', b'\n{"prov') + b"\n"


def _numbers(release: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", release)))


def _listings(provider: types.Provider, services_known_from: date) -> Iterator[ListedModel]:
    for model in provider.models:
        if model.id.startswith(("ft:", *SELF_HOSTED.get(provider.id, ()))):
            continue
        stems = {model.id.lower(), *_stems(model.match)}
        names = [
            stem + ending
            for stem, (ending, example) in product(sorted(stems), _ENDINGS.items())
            if provider.find_model(stem + example) is model
        ]
        names += [name for name in SNAPSHOTS if provider.find_model(name) is model]
        if names and (rates := _rates(model, services_known_from)):
            yield ListedModel(names, rates)


def _stems(clause: Any) -> Iterator[str]:
    """The names that a matching rule spells out."""
    for part in getattr(clause, "or_", None) or getattr(clause, "and_", ()):
        yield from _stems(part)
    for kind in ("equals", "starts_with", "contains"):
        if text := getattr(clause, kind, "").lower().rstrip("-@"):
            yield text


def _rates(model: types.ModelInfo, services_known_from: date) -> list[Rate]:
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
    others = (at for at in range(1440) if not any(is_within(at, window) for window in windows))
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
            if service and day < services_known_from:
                standard = _amounts(model.get_prices(moment), above + 1)
                amounts = _backdated(standard, model, service, services_known_from, above + 1)
            amounts.append(_search_fee(prices))
            offered = (rate for rate in rates if rate.service in ("", service))
            known = in_force(offered, to_instant(moment), above + 1)
            if known is None or amounts != [getattr(known, name) for name in PRICES]:
                limit = {"above": above, "since": to_instant(midnight), "daily": daily}
                fields = dict(zip(PRICES, amounts, strict=True)) | limit | {"service": service}
                rates.insert(0, msgspec.convert(fields, Rate))
    return rates


def _backdated(
    standard: list[int], model: types.ModelInfo, service: str, known: date, prompt_tokens: int
) -> list[int]:
    """Standard prices at the multiples that a service cost on the first day that it is known."""
    moment = datetime.combine(known, time(), UTC)
    plain, served = (
        _amounts(model.get_prices(moment, price_context(name)), prompt_tokens)
        for name in ("", service)
    )
    each = zip(standard, served, plain, strict=True)
    return [price * new // old if old else price for price, new, old in each]


def _search_fee(prices: Any) -> int:
    return round((prices.web_searches_kcount or 0) * NANOS_PER_DOLLAR / 1000)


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


def _add_regional(id: str, vendor: Vendor, bedrock: types.Provider) -> None:
    """Note by how much Bedrock's regions are dearer than its global endpoint, or else the maker."""
    inputs = {
        model.id: _amounts(model.get_prices(to_datetime(END_OF_TIME)), 0)[0]
        for model in bedrock.models
        if f"{id}." in model.id
    }
    for name, price in inputs.items():
        bare = name.removeprefix("regional.")
        logged = f"amazon-bedrock/{bare}"
        listing = next(filter(None, (vendor.model(own) for _, own in listed_names(logged))), None)
        if listing and is_regional(logged):
            standard = in_force(
                (rate for rate in listing.rates if not rate.service), END_OF_TIME, 0
            )
            base = inputs.get(f"global.{bare}") or (standard and standard.input)
            if base and price > base:
                listing.regional = Decimal(price) / base


def _add_twin(vendor: Vendor, row: dict[str, Any]) -> None:
    if not vendor.model(name := row["model"]) and (twin := vendor.model(row["priced_as"])):
        vendor.models.append(ListedModel([name, name + ANY_DATE], twin.rates, twin.regional))


def _add_rate(vendor: Vendor, row: dict[str, Any]) -> None:
    listing = vendor.model(row["model"])
    service, above = row.get("service", ""), row.get("above", 0)
    if not listing or any((rate.service, rate.above) == (service, above) for rate in listing.rates):
        return
    since = to_instant(datetime.combine(row.get("since", _EPOCH), time(), UTC))
    fields = {name: per_million(Decimal(price)) for name, price in row["prices"].items()}
    limit = {"service": service, "above": above, "since": since}
    listing.rates.insert(
        0, msgspec.convert(fields | limit | {"search": listing.rates[0].search}, Rate)
    )


def _minute(moment: time) -> int:
    return moment.hour * 60 + moment.minute

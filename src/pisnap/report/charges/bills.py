"""Which account a file belongs to, where it is given by name and not by pisnap.toml."""

import os
from collections import defaultdict
from collections.abc import Sequence

from pisnap.billing.bridge import ProviderBill, apart, bill_of, configured_bills
from pisnap.billing.payers import payment_of
from pisnap.config import Config
from pisnap.config.accounts import Account
from pisnap.errors import UsageError
from pisnap.exports import Export
from pisnap.exports.models import model_key
from pisnap.exports.overlaps import joined
from pisnap.formats import toml_key, toml_string
from pisnap.ledger.spend import Spend
from pisnap.prices.names import is_local


def bills_for(
    exports: Sequence[Export], config: Config, spends: Sequence[Spend]
) -> list[ProviderBill]:
    """A bill for each provider of these exports, with its account's `keys` if it has one."""
    if not exports:
        return configured_bills(config)
    metered = [
        spend
        for spend in spends
        if spend.provider and spend.tally.tokens and not is_local(spend.action.model)
        if payment_of(spend, config).way != "plan"
    ]
    accounts, files = dict(config.accounts), defaultdict(list)
    for export in exports:
        name = _account_naming(export, config)
        if name is None:
            providers = (export.provider,) if export.provider else _providers_of(export, metered)
            name = _account_at(providers, config) or " and ".join(providers) or "unknown provider"
            accounts.setdefault(name, Account(providers=providers))
        files[name].append(export)
    return apart([bill_of(name, accounts[name], joined(files[name])) for name in sorted(files)])


def _account_naming(export: Export, config: Config) -> str | None:
    for name, account in config.accounts.items():
        names = map(os.path.basename, account.paths())
        if export.file_names[0] in names and account.export.provider == export.provider:
            return name
    return None


def _account_at(providers: Sequence[str], config: Config) -> str | None:
    for name, account in config.accounts.items():
        own = account.providers or bill_of(name, account, account.export).providers
        if providers and set(providers) <= set(own):
            return name
    return None


def _providers_of(plain: Export, metered: Sequence[Spend]) -> tuple[str, ...]:
    """The provider in a plain table's file name, or else those at which its models were used."""
    [name] = plain.file_names
    sellers: defaultdict[str, set[str]] = defaultdict(set)
    for spend in metered:
        for model in ("", model_key(spend.action.model)):
            sellers[model].add(spend.provider.lower())
    words = f"-{model_key(name)}-"
    if named := [provider for provider in sellers[""] if f"-{model_key(provider)}-" in words]:
        return (max(sorted(named), key=len),)
    found: set[str] = set()
    for item in sorted({charge.item for charge in plain.charges if charge.is_tokens}):
        candidates = sellers[model_key(item)]
        candidates = candidates & {item.lower().partition("/")[0]} or candidates
        if len(candidates) > 1:
            first, *others = sorted(candidates)
            raise UsageError(
                f"{name} may be from {first} or {' or '.join(others)}; put the provider "
                "in the file's name, or say in pisnap.toml which it is:\n"
                f"[accounts.{toml_key(first)}]\ncharges = [{toml_string(name)}]"
            )
        found |= candidates
    return tuple(sorted(found))

"""A month's charges against its logs: `pisnap reconcile`. Days are in UTC."""

from datetime import date as Date
from typing import Literal

from pydantic import Field

from pisnap.report.dto.base import Dollars, Model

SCHEMA: Literal["pisnap.charges/1"] = "pisnap.charges/1"


class Balance(Model):
    """charged = otherKeys + logged + difference."""

    charged: Dollars
    other_keys: Dollars
    logged: Dollars
    difference: Dollars


class ChargedDay(Balance):
    date: Date


class ChargedModel(Balance):
    """A model as the export spells it, or a service such as web search."""

    name: str
    is_tokens: bool


class Cause(Model):
    kind: str
    is_guess: bool
    text: str


class Gap(Model):
    """A day and a model for which the agents' keys were charged more or less than was logged."""

    date: Date
    model: str
    charged: Dollars
    logged: Dollars
    difference: Dollars
    causes: tuple[Cause, ...]


class ChargedKey(Model):
    name: str
    is_agents: bool
    charged: Dollars


class DayRange(Model):
    first: Date = Field(alias="from")
    last: Date = Field(alias="to")


class ChargedAccount(Balance):
    """difference = notTokens + noLogs + rest, over the days that the export covers."""

    name: str
    providers: tuple[str, ...]
    files: tuple[str, ...]
    not_tokens: Dollars
    no_logs: Dollars
    rest: Dollars
    uncovered: tuple[DayRange, ...]
    logged_uncovered: Dollars  # on those days, and so in no other figure
    days: tuple[ChargedDay, ...]  # in order
    models: tuple[ChargedModel, ...]  # the largest difference first, as are the gaps
    gaps: tuple[Gap, ...]
    keys: tuple[ChargedKey, ...]
    notes: tuple[str, ...]


class Charges(Model):
    schema_id: Literal["pisnap.charges/1"] = Field(alias="schema")
    month: str
    files: tuple[str, ...]  # those that were given in place of the configured ones
    accounts: tuple[ChargedAccount, ...]

"""The options that commands share, and the values they parse to."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, TypeVar

import click

from pisnap.query import FIELDS, FILTERS, PRESETS, THEMES, Choices
from pisnap.sources.registry import PI, TITLES
from pisnap.workspace.inputs import Inputs

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class GivenOptions(Choices, Inputs):
    """Every shared option. A command that lacks one gets its default."""

    preset: str | None = None
    first: str | None = None
    last: str | None = None
    month: str | None = None
    today: bool = False
    scope: Literal["active", "tree"] | None = None

    strict: bool = False
    debug: bool = False

    @property
    def has_range(self) -> bool:
        return bool(self.preset or self.first or self.last or self.month or self.today)


class UserPath(click.Path):
    """A path with `~` expanded, which the shell does not do in `--option=~/x`."""

    def __init__(self, *, file_okay: bool = True) -> None:
        super().__init__(file_okay=file_okay, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not value:
            self.fail("the path is empty", param, ctx)
        return Path(os.path.expanduser(value))


class _Amount(click.ParamType[Decimal]):
    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> Decimal:
        found = re.fullmatch(
            r"\$?([0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})%?", str(value).strip()
        )
        if not found:
            self.fail(
                f"{value!r} is not a number such as 12.50, with a point and no comma", param, ctx
            )
        return Decimal(found[1])


class _Timestamp(click.ParamType[datetime]):
    name = "TIMESTAMP"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        try:
            return datetime.fromisoformat(str(value).strip())
        except ValueError:
            self.fail(f"{value!r} is not a time such as 2026-11-30T17:00", param, ctx)


class _Day(click.ParamType[date]):
    name = "DAY"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date:
        try:
            return date.fromisoformat(str(value).strip())
        except ValueError:
            self.fail(f"{value!r} is not a date such as 2026-12-01", param, ctx)


DAY = _Day()
AMOUNT = _Amount()
THEME = click.Choice(THEMES, case_sensitive=False)
FILE = UserPath()
FOLDER = UserPath(file_okay=False)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _flag(name: str, help: str) -> Callable[[F], F]:
    return click.option(name, is_flag=True, help=help)


def _repeatable(
    name: str, field: str, metavar: str, help: str, type: Any = str
) -> Callable[[F], F]:
    help = f"{help} Repeatable."
    return click.option(name, field, type=type, metavar=metavar, multiple=True, help=help)


def field(name: str, *aliases: str, **more: Any) -> Callable[[F], F]:
    """The option for a field of the query. `more` adds to click's arguments, or replaces them."""
    row = FIELDS[name]
    settings: dict[str, Any] = {"help": row.help + " Repeatable." * row.is_repeatable}
    if row.metavar:
        settings |= {"metavar": row.metavar, "multiple": row.is_repeatable}
    else:  # never False, which tells click that the value may be left out
        settings["is_flag"] = True
    return click.option(row.flag, *aliases, name, **settings | more)


def _home(source: str) -> Callable[[F], F]:
    """The option for an agent's homes. All such options fill the one value `homes`."""

    def collect(context: click.Context, option: click.Parameter, folders: tuple[Path, ...]) -> None:
        named = ((source, folder) for folder in folders)
        context.params["homes"] = (*context.params.get("homes", ()), *named)

    return click.option(
        f"--{source}-dir",
        type=FOLDER,
        metavar="DIR",
        multiple=True,
        expose_value=False,
        callback=collect,
        help=f"The folder where {TITLES[source]} keeps its data. Repeatable.",
    )


_SOURCE = click.Choice([*TITLES, "all"], case_sensitive=False)

logs = together(
    field("sources", type=_SOURCE, help=f"{', '.join(TITLES)} or all. Default: all. Repeatable."),
    _repeatable(
        "--logs", "logs", "PATH", "Read only this folder of logs, archive or saved output.", FILE
    ),
    *(_home(source) for source in TITLES if source != PI),
    _repeatable("--agent-dir", "agent_dirs", "DIR", "A Pi agent directory.", FOLDER),
    _repeatable("--session-dir", "session_dirs", "DIR", "A folder of sessions.", FOLDER),
    _repeatable("--project-dir", "project_dirs", "DIR", "A project with extensions' logs.", FOLDER),
    _repeatable("--worklog", "worklogs", "FILE", "A kankaku work log.", FILE),
    _repeatable("--archive", "archives", "DIR", "An archive to read.", FOLDER),
    _flag("--no-archive", "Neither read nor keep the default or the configured archive."),
    _flag("--no-discover", "Do not read git or extensions' files in project folders."),
    field("demo"),
)
config = click.option(
    "--config", type=FILE, metavar="FILE", help="Use this file, not ./pisnap.toml."
)
sources = together(logs, config)
books = click.option(
    "--books",
    type=FOLDER,
    metavar="DIR",
    help="The folder of issued statements. Default: `books` in pisnap.toml.",
)
strict = _flag("--strict", "Fail with exit code 1 if any input is damaged.")
running = together(
    _flag("--no-cache", "Read every log afresh, and cache nothing."),
    click.option(
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Read with at most N processes. Default: one per core.",
    ),
    _flag("--debug", "Print timings on stderr; never log content."),
)
ranges = together(
    click.option(
        "--preset",
        type=click.Choice(PRESETS),
        help="This many days, ending on the latest day with data.",
    ),
    field("first", "--since"),
    field("last", "--until"),
    click.option("--month", metavar="MONTH", help="One calendar month: YYYY-MM, this or last."),
    _flag("--today", "Only today."),
    field("timezone"),
)
filters = together(*(field(row.name) for row in FILTERS))
scope = click.option(
    "--scope",
    type=click.Choice(["active", "tree"]),
    help="For `current` of a rewound conversation: its active path (default) or all paths.",
)
theme = field("theme", type=THEME)
as_of = field("as_of", type=_Timestamp())
output = click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Write here; - is standard output."
)
no_open = _flag("--no-open", "Do not open a browser.")
text_format = click.option(
    "--format", type=click.Choice(["text", "markdown"]), default="text", help="Default: text."
)

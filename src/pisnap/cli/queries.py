"""Checking the command line's options, and turning them into a query."""

import os
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from pisnap.cli.options import GivenOptions
from pisnap.days import as_dates, parse_range
from pisnap.errors import UsageError
from pisnap.query import FIELDS, Query, Target
from pisnap.sources.discovery import is_log_name
from pisnap.workspace.machine import local_zone
from pisnap.zones import zone


def check_options(options: GivenOptions, target: Target, session: str | None) -> None:
    if target == "session" and not session:
        raise UsageError("`session` needs an id, a prefix of one, or a file: session ID")
    if target == "statement" and session is not None:
        raise UsageError(f"name the client as an option: statement --client {session}")
    if target != "session" and session is not None:
        raise UsageError(f"`{target}` takes no id; to report on one session, use: session ID")
    if options.scope and target != "current":
        raise UsageError(f"--scope applies only to `current`, not to `{target}`")
    if "" in (options.month, options.first, options.last):  # as from a variable that is not set
        raise UsageError("--month, --from and --to cannot be empty")
    ranges = options.preset, options.month, options.today, options.first or options.last
    if sum(map(bool, ranges)) > 1:
        raise UsageError("give one of --preset, --month, --today, or --from and --to")
    named = options.agent_dirs, options.session_dirs, options.project_dirs, options.worklogs
    if options.demo and (any(named) or options.homes):
        raise UsageError("--demo brings its own logs, and cannot be combined with others")


def zone_name(typed: str | None) -> str | None:
    if typed is None:
        return None
    return local_zone() if typed.strip().lower() == "local" else zone(typed).key


def query_of(options: GivenOptions, target: Target, today: Callable[[], date]) -> Query:
    days = ("today", "today") if options.today else (options.first, options.last)
    # The clock, and so the configured zone, is needed only for a word.
    typed = (as_dates(text, today()) if is_word(text) else text for text in (options.month, *days))
    first, last = parse_range(*typed)
    settled: dict[str, Any] = {
        "first": first,
        "last": last,
        "preset": int(options.preset) if options.preset else None,
        "timezone": zone_name(options.timezone),
        "projects": tuple(map(_project_glob, options.projects)),
        "sources": options.sources and (*options.sources, *options.named_agents),
    }
    return Query(target=target, **{name: getattr(options, name) for name in FIELDS} | settled)


def is_word(typed: str | None) -> bool:
    return bool(typed and typed.strip().isalpha())


def _project_glob(typed: str) -> str:
    is_relative_path = typed.replace("\\", "/").split("/")[0] in (".", "..")
    return os.path.abspath(typed) if is_relative_path else os.path.expanduser(typed)


def id_or_path(typed: str) -> str | Path:
    is_path = is_log_name(typed) or "/" in typed or os.sep in typed
    return Path(os.path.expanduser(typed)) if is_path else typed

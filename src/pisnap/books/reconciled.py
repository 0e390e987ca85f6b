"""Verifying a saved result of `pisnap reconcile`, by making it again from its exports."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from pisnap.books.verify import Verdict
from pisnap.config import Config
from pisnap.errors import FileError
from pisnap.exports.reader import read_export
from pisnap.facts.history import History
from pisnap.query import THEMES
from pisnap.render import seal
from pisnap.render.charges import render_charges_html
from pisnap.render.json import fingerprint, render_json
from pisnap.report.charges.build import reconcile
from pisnap.report.dto.charges import SCHEMA, Charges
from pisnap.report.saved import is_page, parse_json


class ChargesRecipe(NamedTuple):
    month: date
    files: Sequence[str]  # their names; none if the configuration named them


def recipe_of(data: bytes) -> ChargesRecipe | None:
    """The month and the exports of a saved reconciliation; None for any other file."""
    with suppress(ValueError):
        if is_page(data):
            program, command, *files, _, month = shlex.split(seal.stated(data, "command"))
            if (program, command) == ("pisnap", "reconcile"):
                return ChargesRecipe(date.fromisoformat(f"{month}-01"), files)
        elif SCHEMA.encode() in data[:200]:
            saved = Charges.model_validate_json(seal.as_written(data))
            return ChargesRecipe(date.fromisoformat(f"{saved.month}-01"), saved.files)
    return None


def verify_charges(
    data: bytes, recipe: ChargesRecipe, history: History, config: Config, folders: Sequence[Path]
) -> Verdict:
    """Its exports are looked for in `folders`, and then among the accounts' files."""
    written = seal.as_written(data)
    if is_page(data) and not seal.is_intact(written):
        return Verdict(False, "it was edited: its checksum does not match", [])
    exports = [read_export(_find(name, folders, config)) for name in recipe.files]
    charges = reconcile(history, recipe.month, config, exports)
    holds = Verdict(True, "it follows from the logs and the exports", [])
    if not is_page(data):
        if parse_json(data) == parse_json(render_json(charges)):
            return holds
    elif any(render_charges_html(charges, theme) == written for theme in THEMES):
        return holds
    elif seal.stated(written, "fingerprint") == fingerprint(charges):
        return Verdict(
            False, "its figures hold, but its text was not checked", [], is_unchecked=True
        )
    now = [
        f"{account.name}: {account.charged:f} charged and {account.logged:f} logged, in US dollars"
        for account in charges.accounts
    ]
    return Verdict(
        False, "the logs, the exports and the configuration now give another result", now
    )


def _find(name: str, folders: Sequence[Path], config: Config) -> Path:
    configured = (Path(path) for account in config.accounts.values() for path in account.paths())
    for path in (*(folder / name for folder in folders), *configured):
        if path.name == name and os.path.isfile(path):
            return path
    raise FileError(f"the export {name} was not found; put it in the same folder")

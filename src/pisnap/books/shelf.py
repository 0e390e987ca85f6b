"""The folder of closed months: what was issued, and adding to that whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pisnap.books.folder import EVIDENCE, JSON, Files
from pisnap.errors import FileError, UsageError, reason
from pisnap.report.dto.report import Report
from pisnap.report.saved import parse_report
from pisnap.textfiles import read_small

_VERSIONED = re.compile(r"(.*?)(?:\.v(\d{1,6}))?")
# The counter is the last number, unless that is a year, as in "17/2026" or "017-2026".
_NUMBERED = re.compile(r"(.*?)(?<!\d)(?!20\d\d[-/.]20)(\d{1,15})((?:[-/.]20\d\d)?\D*)")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")


class Issued(NamedTuple):
    folder: Path
    version: int
    report: Report


def folder_name(client: str, version: int = 1) -> str:
    name = re.sub(r"[^\w-]+", "-", client).strip("-") or "client"
    return name if version == 1 else f"{name}.v{version}"


def issued_in(books: Path) -> list[Issued]:
    """Every statement in the books, by month, with each client's latest version last."""
    found = []
    # A folder that lost its JSON is an error. Overlooking it would hand out its reference again.
    pattern = "[0-9][0-9][0-9][0-9]-[0-9][0-9]/[!.]*/"
    folders = {path.parent for name in (JSON, EVIDENCE) for path in books.glob(pattern + name)}
    for path in sorted(folder / JSON for folder in folders):
        try:
            report = parse_report(read_small(path, 2**30))
        except (OSError, FileError) as error:
            cause = reason(error) if isinstance(error, OSError) else error
            raise FileError(f"cannot open {path}: {cause}") from None
        version = (named := _VERSIONED.fullmatch(path.parent.name)) and named[2]
        found.append(Issued(path.parent, int(version or 1), report))
    return sorted(
        found, key=lambda issued: (issued.folder.parent.name, issued.version, issued.folder.name)
    )


def next_reference(taken: list[str], year: int) -> str:
    """The next in the series of the last of `taken`. A year in it only ever moves forward."""
    numbered = [found for reference in taken if (found := _NUMBERED.fullmatch(reference))]
    if not numbered:
        return f"{year}-001"
    series = (match for match in numbered if match.group(1, 3) == numbered[-1].group(1, 3))
    start, number, end = max(series, key=lambda match: int(match[2])).groups()
    start, end = (_YEAR.sub(lambda old: max(old[0], str(year)), part) for part in (start, end))
    reference = following(start + number + end)
    while reference in taken:
        reference = following(reference)
    return reference


def check_countable(reference: str, year: int) -> None:
    """Refuse a reference such as "17/26", where either number could be the one to raise."""
    if not _YEAR.search(reference) and re.search(rf"\d[-/.]{year % 100:02d}$", reference):
        raise UsageError(f"the reference {reference} may end in its year; write that as {year}")


def following(reference: str) -> str:
    """The reference with its last number raised by one."""
    if (found := _NUMBERED.fullmatch(reference)) is None:
        raise UsageError(f"the reference {reference!r} has no number to count on from")
    return f"{found[1]}{int(found[2]) + 1:0{len(found[2])}d}{found[3]}"


def add_to_month(month: Path, entries: Mapping[str, Files | bytes]) -> None:
    """Add folders and files, all of them or none. Nothing that is there is replaced."""
    moved: list[Path] = []
    try:
        month.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pisnap-", dir=month.parent) as scratch:
            (draft := Path(scratch, month.name)).mkdir()
            for name, entry in entries.items():
                _write(draft / name, entry)
            if not month.exists():
                draft.rename(month)
                return
            if taken := [name for name in entries if os.path.lexists(month / name)]:
                raise FileError(f"{month / taken[0]} is in the way; move it, and close again")
            for name in entries:
                moved.append((draft / name).rename(month / name))
            moved.clear()
    except OSError as error:
        raise FileError(f"cannot write {month}: {reason(error)}; nothing was issued") from None
    finally:
        for path in moved:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _write(path: Path, entry: Files | bytes) -> None:
    if isinstance(entry, bytes):
        with path.open("xb") as file:
            file.write(entry)
            file.flush()
            os.fsync(file.fileno())
        return
    path.mkdir()
    for name, data in entry.items():
        _write(path / name, data)

"""The folder of the books: reading it, locking it, and adding to it whole or not at all."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from pisnap.books.folder import EVIDENCE, JSON, Files
from pisnap.books.record import Record, parse_record
from pisnap.errors import FileError, UsageError, reason
from pisnap.report.dto.report import Report
from pisnap.report.saved import LARGEST_FILE, parse_report
from pisnap.textfiles import read_small

DRAFTS = "drafts"

MONTHS = "[0-9][0-9][0-9][0-9]-[0-9][0-9]"
_RECORD = re.compile(r"record\.\d+\.json")
# Windows has no file or folder of these names, even with an extension.
_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)[0-9¹²³]", re.IGNORECASE)
_LOCK_SECONDS = 60
_UNFINISHED = ".pisnap-" + "[0-9a-f]" * 8  # what `add_to_month` leaves if it is killed
_VERSIONED = re.compile(r"(.*?)(?:\.v(\d{1,6}))?")
# The counter is the last number, unless that is a year, as in "17/2026" or "017-2026".
_NUMBERED = re.compile(r"(.*?)(?<!\d)(?!20\d\d[-/.]20)(\d{1,15})((?:[-/.]20\d\d)?\D*)")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")


Contents = dict[str, Files | bytes]  # folders and files, by name


class Issued(NamedTuple):
    folder: Path
    version: int
    report: Report


def folder_name(client: str, version: int = 1) -> str:
    name = re.sub(r"[^\w-]+", "-", client).strip("-") or "client"
    if _DEVICE.fullmatch(name):  # on every system, as books travel
        name += "_"
    return name if version == 1 else f"{name}.v{version}"


def version_of(folder: str) -> int:
    return int(((named := _VERSIONED.fullmatch(folder)) and named[2]) or 1)


@contextmanager
def locked(books: Path) -> Iterator[None]:
    """Keep any other `close` or `void` from writing."""
    try:
        books.mkdir(parents=True, exist_ok=True)
        lock = FileLock(books / ".lock", timeout=_LOCK_SECONDS).acquire()
    except TimeoutError:
        raise FileError(f"another pisnap is writing to {books}; try again") from None
    except OSError as error:
        raise FileError(f"cannot write {books}: {reason(error)}; nothing was issued") from None
    with lock:
        for left in (*books.glob(_UNFINISHED), *books.glob(f"{DRAFTS}/{_UNFINISHED}")):
            shutil.rmtree(left, ignore_errors=True)
        yield


def keep_line_ends(books: Path) -> None:
    """Tell git not to convert the months' files, which would break their hashes."""
    path, rule = books / ".gitattributes", f"/{MONTHS}/** -text".encode()
    with suppress(OSError):  # the statements are issued by now, and the next close tries again
        rules = path.read_bytes() if path.exists() else b""
        if rule not in rules:
            with path.open("ab") as file:
                file.write(b"\n" * bool(rules) + rule + b"\n")


def stamp(books: Path) -> frozenset[Path]:
    """A value that changes with each `close` and `void`."""
    return frozenset(books.glob(f"{MONTHS}/record.*.json"))


def records_in(books: Path) -> list[Record]:
    """Every record in the books, in the order in which they were written."""
    return _read_records(stamp(books))


def records_of(month: Path) -> list[Record]:
    return _read_records(month.glob("record.*.json"))


def _read_records(found: Iterable[Path]) -> list[Record]:
    paths = sorted(path for path in found if _RECORD.fullmatch(path.name))
    return sorted(map(_read_record, paths), key=lambda record: record.number)


def _read_record(path: Path) -> Record:
    try:
        return parse_record(read_small(path, LARGEST_FILE))
    except OSError as error:
        raise FileError(f"cannot open {path}: {reason(error)}") from None
    except ValueError as error:
        raise FileError(f"{path} {error}") from None


def issued_in(books: Path) -> list[Issued]:
    """Every statement in the books, by month, with each client's latest version last."""
    found = []
    # A folder that lost its JSON is an error. Overlooking it would hand out its reference again.
    pattern = f"{MONTHS}/[!.]*/"
    folders = {path.parent for name in (JSON, EVIDENCE) for path in books.glob(pattern + name)}
    for path in sorted(folder / JSON for folder in folders):
        try:
            report = parse_report(read_small(path, LARGEST_FILE))
        except (OSError, FileError) as error:
            cause = reason(error) if isinstance(error, OSError) else error
            raise FileError(f"cannot open {path}: {cause}") from None
        found.append(Issued(path.parent, version_of(path.parent.name), report))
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


def drop_draft(books: Path, month: str, names: Collection[str] | None) -> None:
    """Remove what a close or a newer draft outdates: a month's draft, or these entries of it."""
    folder = books / DRAFTS / month
    stems = {name.partition(".")[0] for name in names or ()}
    for path in folder.glob("*"):
        if names is not None and path.name.partition(".")[0] not in stems:
            continue
        if path.match("overview*.html"):
            path.unlink()
        elif _is_draft(path):
            shutil.rmtree(path)
    for emptied in (folder, folder.parent):
        with suppress(OSError):
            emptied.rmdir()


def _is_draft(folder: Path) -> bool:
    with suppress(OSError, FileError):
        bill = parse_report(read_small(folder / JSON, LARGEST_FILE)).statement
        return bool(bill and bill.is_draft)
    return False


def add_to_month(month: Path, entries: Contents) -> None:
    """Add folders and files, all of them or none. Nothing that is there is replaced."""
    moved: list[Path] = []
    # Not from `tempfile`: on Windows, what is moved out of its folders stays closed to colleagues.
    draft = month.with_name(f".pisnap-{os.urandom(4).hex()}")
    try:
        draft.mkdir(parents=True)
        for name, entry in entries.items():
            _write(draft / name, entry)
        if not month.exists():
            draft.rename(month)
            return
        if taken := [name for name in entries if os.path.lexists(month / name)]:
            raise FileError(f"{month / taken[0]} is in the way; move it, and close again")
        # The record first: if this is killed, no folder is there that the books do not know.
        for name in sorted(entries, key=lambda name: not _RECORD.fullmatch(name)):
            moved.append((draft / name).rename(month / name))
        moved.clear()
    except OSError as error:
        raise FileError(f"cannot write {month}: {reason(error)}; nothing was issued") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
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

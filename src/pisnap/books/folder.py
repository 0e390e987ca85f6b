"""The folder that a client is sent: making its files, and reading them back."""

import os
from contextlib import suppress
from pathlib import Path

from pisnap.books import manifest
from pisnap.books.evidence import Evidence
from pisnap.errors import FileError, reason
from pisnap.render.html import environment, render_html
from pisnap.render.json import render_json
from pisnap.render.pdf import NoPdf, render_pdf
from pisnap.report.dto.report import Report
from pisnap.textfiles import open_regular

PAGE, JSON, PDF = "statement.html", "statement.json", "statement.pdf"
EVIDENCE, README = "evidence.json", "README.txt"
NAMES = {PAGE, JSON, PDF, EVIDENCE, README, manifest.NAME, manifest.SIGNATURE}

# File managers leave these in any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", *(f"._{name}" for name in NAMES)}
_LARGEST = 2**30

Files = dict[str, bytes]


def files_to_send(report: Report, evidence: Evidence, signing_key: Path | None) -> Files:
    files = {PAGE: render_html(report), JSON: render_json(report)}
    files[EVIDENCE] = evidence.model_dump_json(indent=1).encode() + b"\n"
    with suppress(NoPdf):
        files[PDF] = render_pdf(report)
    instructions = environment().overlay(
        autoescape=False, keep_trailing_newline=True, bytecode_cache=None, cache_size=0
    )
    files[README] = (
        instructions.get_template(f"books/{README}")
        .render(
            reference=report.options.reference,
            client=report.statement and report.statement.client.name,
            month=str(report.range.first)[:7],
            has_pdf=PDF in files,
            is_signed=evidence.is_signed,
        )
        .encode()
    )
    files[manifest.NAME] = manifest.manifest_of(files)
    if signing_key:
        files[manifest.SIGNATURE] = manifest.sign(files[manifest.NAME], signing_key)
    return files


def read_folder(folder: Path) -> Files:
    """A statement's files, byte for byte. Anything else in the folder is an empty file."""
    files = {}
    try:
        for name in sorted(os.listdir(folder)):
            is_file = os.path.isfile(folder / name)
            if is_file and name in _LITTER:
                continue
            files[name] = b""
            if is_file and name in NAMES:
                with open_regular(folder / name) as file:
                    files[name] = file.read(min(os.fstat(file.fileno()).st_size, _LARGEST))
    except OSError as error:
        raise FileError(f"cannot read {error.filename or folder}: {reason(error)}") from None
    return files

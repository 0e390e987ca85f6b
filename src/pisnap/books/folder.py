"""A client's folder: making its files, their hashes and signature, and reading them."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from pisnap.books.evidence import StatementEvidence
from pisnap.errors import FileError, UsageError, reason
from pisnap.render.html import environment, render_html
from pisnap.render.json import render_json
from pisnap.render.localised import Localised
from pisnap.render.pdf import NoPdf, render_pdf
from pisnap.report.dto.report import Report
from pisnap.report.saved import LARGEST_FILE
from pisnap.textfiles import open_regular

PAGE, JSON, PDF = "statement.html", "statement.json", "statement.pdf"
EVIDENCE, README = "evidence.json", "README.txt"
MANIFEST, SIGNATURE = "SHA256SUMS", "SHA256SUMS.sig"
NAMES = {PAGE, JSON, PDF, EVIDENCE, README, MANIFEST, SIGNATURE}

# File managers leave these in any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", *(f"._{name}" for name in NAMES)}
_HASHED = NAMES - {MANIFEST, SIGNATURE}
# A signature holds only for the purpose that it names.
_NAMESPACE = "pisnap"
_CONVERTED = (
    "Its line ends were converted to CRLF, as git does with core.autocrlf. Get a fresh copy: in "
    "git, put `* -text` in a .gitattributes above the folder, then delete and restore the folder."
)

Files = dict[str, bytes]


def files_to_send(report: Report, evidence: StatementEvidence, signing_key: Path | None) -> Files:
    files = {PAGE: render_html(report), JSON: render_json(report)}
    files[EVIDENCE] = evidence.model_dump_json(indent=1).encode() + b"\n"
    with suppress(NoPdf):
        files[PDF] = render_pdf(report)
    files[README] = _instructions(report, has_pdf=PDF in files, is_signed=evidence.is_signed)
    files[MANIFEST] = manifest_of(files)
    if signing_key:
        files[SIGNATURE] = sign(files[MANIFEST], signing_key)
    return files


def _instructions(report: Report, *, has_pdf: bool, is_signed: bool) -> bytes:
    assert report.statement
    plain = environment().overlay(autoescape=False, bytecode_cache=None, cache_size=0)
    text = plain.get_template(f"books/{README}").render(
        report=report, locale=Localised(report.statement), has_pdf=has_pdf, is_signed=is_signed
    )
    return text.encode()


def holds_statement(folder: Path) -> bool:
    """Whether `close` made this folder for a client, even if it has lost some of its files."""
    names = {name for name in NAMES if os.path.lexists(folder / name)}
    return EVIDENCE in names or (MANIFEST in names and bool(names & {PAGE, JSON}))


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
                    files[name] = file.read(min(os.fstat(file.fileno()).st_size, LARGEST_FILE))
    except OSError as error:
        raise FileError(f"cannot read {error.filename or folder}: {reason(error)}") from None
    return files


def read_evidence(folder: Path) -> StatementEvidence | None:
    """The evidence in a folder of the books; None if it is missing or damaged."""
    with suppress(ValidationError):
        return StatementEvidence.model_validate_json(read_folder(folder).get(EVIDENCE, b""))
    return None


def changed_files(files: Files) -> list[str]:
    """How a folder differs from its list of hashes. Converted line ends count as one fault."""
    restored = {name: data if name == PDF else _with_lf(data) for name, data in files.items()}
    faults, others = _hash_faults(files), _hash_faults(restored)
    return faults if faults == others or not faults else [_CONVERTED, *others]


def _with_lf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n")


def _hash_faults(files: Files) -> list[str]:
    listed = files.get(MANIFEST, b"")
    present = {name: data for name, data in files.items() if name in _HASHED}
    expected = set(re.findall(r"(?m)^[0-9a-f]{64}  (.+)$", listed.decode(errors="replace")))
    faults = [
        f"{name} is missing"
        for name in sorted({*expected, PAGE, JSON, EVIDENCE, README, MANIFEST} - set(files))
    ]
    faults += [f"{name} is no part of a statement" for name in files if name not in NAMES]
    faults += [
        f"{name} is not in {MANIFEST}" for name in present if listed and name not in expected
    ]
    faults += [
        f"{name} does not have its hash in {MANIFEST}"
        for name, data in present.items()
        if name in expected and manifest_of({name: data}) not in listed
    ]
    if not faults and manifest_of(present) != listed:
        faults.append(f"{MANIFEST} is not as pisnap writes it")
    return faults


def manifest_of(files: Mapping[str, bytes]) -> bytes:
    """The list of these files' hashes, as `sha256sum` writes it."""
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return "".join(lines).encode()


def sign(manifest: bytes, key: Path) -> bytes:
    if not key.is_file():
        raise UsageError(f"`signing_key` names no file: {key}")
    done = _ssh_keygen(manifest, "sign", "-f", key)
    if done.returncode or not done.stdout:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise FileError(f"cannot sign with {key}: {cause}")
    return _with_lf(done.stdout)  # Windows' ssh-keygen prints CRLF


def signer_of(manifest: bytes, signature: bytes, public_key: bytes | None) -> str | None:
    """The fingerprint of the key that signed; None if none did, or another than the one given."""
    signature = _with_lf(signature)
    with tempfile.TemporaryDirectory(prefix="pisnap-") as folder:
        (signed := Path(folder, "signature")).write_bytes(signature)
        if public_key is None:
            done = _ssh_keygen(manifest, "check-novalidate", "-s", signed)
        else:
            (allowed := Path(folder, "signers")).write_bytes(
                b"issuer " + public_key.strip() + b"\n"
            )
            done = _ssh_keygen(manifest, "verify", "-s", signed, "-f", allowed, "-I", "issuer")
    # ssh-keygen overlooks whatever follows a signature.
    is_whole = signature.endswith(b"\n-----END SSH SIGNATURE-----\n")
    if done.returncode or not is_whole or signature.count(b"-----") != 4:
        return None
    return done.stdout.decode(errors="replace").strip().rpartition(" ")[2]


class NoSshKeygen(FileError):
    def __init__(self) -> None:
        super().__init__("signatures need `ssh-keygen`, which is part of OpenSSH")


def _ssh_keygen(data: bytes, *arguments: str | Path) -> "subprocess.CompletedProcess[bytes]":
    try:
        command = ["ssh-keygen", "-Y", *arguments, "-n", _NAMESPACE]
        return subprocess.run(command, input=data, capture_output=True, check=False)
    except OSError:
        raise NoSshKeygen from None

"""The list of a folder's files with their hashes, and its signature."""

import hashlib
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pisnap.errors import FileError, UsageError

NAME = "SHA256SUMS"
SIGNATURE = f"{NAME}.sig"
# A signature holds only for the purpose that it names.
NAMESPACE = "pisnap"


def manifest_of(files: Mapping[str, bytes]) -> bytes:
    """As `sha256sum` writes it."""
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return "".join(lines).encode()


def sign(manifest: bytes, key: Path) -> bytes:
    if not key.is_file():
        raise UsageError(f"`signing_key` names no file: {key}")
    done = _ssh_keygen(manifest, "sign", "-f", key)
    if done.returncode or not done.stdout:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise FileError(f"cannot sign with {key}: {cause}")
    return done.stdout


def signer_of(manifest: bytes, signature: bytes, public_key: bytes | None) -> str | None:
    """The fingerprint of the key that signed; None if none did, or another than the one given."""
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
        command = ["ssh-keygen", "-Y", *arguments, "-n", NAMESPACE]
        return subprocess.run(command, input=data, capture_output=True, check=False)
    except OSError:
        raise NoSshKeygen from None

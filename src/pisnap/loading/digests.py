"""Getting the digests of files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pisnap.records.digest import Digest
from pisnap.records.keys import unpack_keys
from pisnap.sources.pi.digest import INTERACTIVE_TOOLS, digest_session
from pisnap.sources.pi.discover import FoundFile


class Request(NamedTuple):
    """One digest to make. The key sets are packed, as they may go to another process."""

    file: FoundFile
    apart: bytes = b""
    without: bytes = b""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read."""

    interactive_tools: Sequence[str] = INTERACTIVE_TOOLS


def get_digests(requests: Sequence[Request], reading: Reading) -> list[Digest]:
    return [
        digest_session(
            request.file.path,
            size=request.file.size,
            apart=frozenset(unpack_keys(request.apart)),
            without=frozenset(unpack_keys(request.without)),
            interactive_tools=reading.interactive_tools,
        )
        for request in requests
    ]

"""Digesting a set of files and settling which of them owns each entry."""

from collections.abc import Collection, Sequence

from pisnap.accounting.history import LogFile, Session
from pisnap.accounting.lineage import PathIndex, group_sessions, link_files
from pisnap.accounting.ownership import find_copies, is_mixed, seniority
from pisnap.accounting.rollups import settle_rollups
from pisnap.loading.digests import Reading, Request, get_digests
from pisnap.records.digest import AgentTask, Digest, Part
from pisnap.records.packed import unpack
from pisnap.records.problems import Located
from pisnap.sources.pi.discover import FoundFile

Digested = Sequence[tuple[FoundFile, Digest]]


def digest_files(found: Sequence[FoundFile], reading: Reading) -> Digested:
    return list(zip(found, get_digests([Request(file) for file in found], reading), strict=True))


def assemble(
    digested: Digested,
    tasks: Sequence[AgentTask],
    reading: Reading,
    standalone: Collection[str] = (),
) -> list[Session]:
    """Group digested files into sessions in which every entry is counted once."""
    files = _with_owners(digested, reading)
    index = PathIndex((file.path, file) for file in files)
    link_files(files, index, tasks, standalone)
    settle_rollups(files, index)
    return group_sessions(files)


def problems_in(digested: Digested) -> list[Located]:
    return [
        Located(found.path, problem)
        for found, digest in sorted(digested, key=lambda pair: pair[0].path)
        if digest.header or found.is_expected
        for problem in digest.problems
    ]


def packed_copies(file: LogFile) -> bytes:
    return b"".join(slot.keys for part in file.copies for slot in part.slots)


def adopt_split(file: LogFile, digest: Digest, copied: bytes) -> None:
    """Replace a file's digest by one in which the `copied` keys have parts of their own."""
    keys = frozenset(unpack(copied))

    def is_copy(part: Part) -> bool:
        return any(not keys.isdisjoint(unpack(slot.keys)) for slot in part.slots)

    file.digest = digest
    file.copies = [part for part in digest.parts if is_copy(part)]
    file.owned = [part for part in digest.parts if not is_copy(part)]


def _with_owners(digested: Digested, reading: Reading) -> list[LogFile]:
    ranked = sorted(
        (
            (seniority(header, found.name, found.size), found, header, digest)
            for found, digest in digested
            if (header := digest.header)
        ),
        key=lambda row: row[0],
    )
    files, to_split = [], []
    all_copies = find_copies([digest for *_, digest in ranked])
    for (_, found, header, digest), copied in zip(ranked, all_copies, strict=True):
        file = LogFile(found.path, header, digest, owned=[], copies=[])
        files.append(file)
        for part, keys in zip(digest.parts, copied, strict=True):
            (file.copies if keys else file.owned).append(part)
        # A digest guesses that what predates its header is all copied, and the rest all new.
        # That holds for ordinary forks. Where it does not, the file is read once more.
        if any(map(is_mixed, digest.parts, copied)):
            to_split.append((file, Request(found, apart=b"".join(copied))))

    split = get_digests([request for _, request in to_split], reading)
    for (file, request), digest in zip(to_split, split, strict=True):
        adopt_split(file, digest, request.apart)
    return files

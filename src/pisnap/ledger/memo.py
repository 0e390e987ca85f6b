"""Results of pure functions, kept under a digest of all that they were given.

Nothing is ever invalidated: after a change the digest is another, and has no result yet.
So such a function reads only its arguments, and they must not change while a report is made.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from operator import attrgetter
from types import GenericAlias
from typing import Any, Protocol, TypeVar, TypeVarTuple, get_type_hints

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from pisnap.facts.history import Checkout, LogFile
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Session, Stretch
from pisnap.ledger.periods import Period
from pisnap.ledger.pricing import Pricer
from pisnap.ledger.spend import Spend

Arguments = TypeVarTuple("Arguments")
Piece = TypeVar("Piece")
T = TypeVar("T")

# A name may not be valid Unicode, and a sum may not fit into 64 bits.
_UNENCODABLE = (UnicodeEncodeError, OverflowError)


class Store(Protocol):
    """Bytes by name, which may be lost at any time."""

    def fetch(self, name: str) -> bytes: ...

    def store(self, name: str, data: bytes) -> None: ...


class Memo:
    """The results for one report. Without a store, it works everything out."""

    def __init__(self, store: Store | None = None) -> None:
        self._store = store
        # By `id`. Each value is held too, or a later one could be given its id.
        self._digests: dict[int, tuple[object, bytes]] = {}

    def each(
        self,
        work: Callable[[Piece, *Arguments], T],
        pieces: Sequence[Piece],
        *arguments: *Arguments,
    ) -> list[T]:
        """`work(piece, *arguments)` for each piece.

        `work` is no closure or method, which would see more than is digested. Its results come back
        as the type that its annotation names.
        """
        return self.recall(
            work, arguments, pieces, lambda missing: (work(piece, *arguments) for piece in missing)
        )

    def recall(
        self,
        work: Callable[..., T],
        arguments: object,
        pieces: Sequence[Piece],
        make: Callable[[Sequence[Piece]], Iterable[T]],
    ) -> list[T]:
        """As `each`, but `make` works out, in one go, the pieces that have no result yet.

        `work` only gives the results their name and type. Nothing checks that a piece and the
        `arguments` hold all that `make` reads: the caller must see to that.
        """
        keys = None
        if self._store:
            with suppress(*_UNENCODABLE):
                name = self._digest((work.__module__, work.__qualname__, arguments)).hex()
                keys = list(map(self._digest, pieces))
        if not (self._store and keys):
            return list(make(pieces))

        known: dict[bytes, T] = {}
        with suppress(msgspec.DecodeError):
            kind = GenericAlias(dict, (bytes, get_type_hints(work)["return"]))
            known = msgspec.msgpack.decode(self._store.fetch(name), type=kind)
        if known.keys() != set(keys):  # also to drop the results of pieces that are gone
            new = {key: piece for key, piece in zip(keys, pieces, strict=True) if key not in known}
            known |= zip(new, make([*new.values()]), strict=True)
            with suppress(*_UNENCODABLE):
                self._store.store(name, _encode({key: known[key] for key in keys}))
        return [known[key] for key in keys]

    def _digest(self, value: object) -> bytes:
        if (known := self._digests.get(id(value))) is None:
            known = self._digests[id(value)] = value, xxh3_128_digest(_encode(self._plain(value)))
        return known[1]

    def _plain(self, value: Any) -> object:
        """A value as msgspec can encode it: whole, with a digest for each thing it refers to."""
        digest = self._digest
        match value:
            case [Checkout(), *_]:  # a reflog may be long, and refers to nothing
                return value
            case list() | tuple():
                return list(map(digest, value))
            case Stretch():
                whose = replace(value.attribution, session=digest(value.attribution.session))
                return replace(value, file=digest(value.file), attribution=whose)
            case Spend():
                return replace(value, stretch=digest(value.stretch))
            case Session():
                return _of_session(value), [*map(digest, value.files + value.subagents)]
            case LogFile():
                # Links go both ways, so only a launcher is followed. Of a parent or a child,
                # `work` must read no more than the id.
                for above in value.launchers_until(lambda file: id(file) in self._digests):
                    digest(above)
                linked = {name: child.header.id for name, child in value.children.items()}
                parent = value.parent and value.parent.header.id
                return _of_file(value), value.launcher and digest(value.launcher), parent, linked
            case Filter() | Period():
                return repr(value)
            case Pricer():
                return repr(value.prices), value.table
            case _ if is_dataclass(value):
                return [digest(getattr(value, name)) for name in value.__dataclass_fields__]
        return value


def _fields_of(kind: type, *, but: set[str]) -> Callable[[object], object]:
    return attrgetter(*(field.name for field in fields(kind) if field.name not in but))


def _bounds(steps: range) -> tuple[int, int]:
    """Encode a range. Any other type that msgspec lacks needs a case in `Memo._plain`."""
    return steps.start, steps.stop


_of_file = _fields_of(LogFile, but={"launcher", "parent", "children"})
_of_session = _fields_of(Session, but={"files", "subagents"})
_encode = msgspec.msgpack.Encoder(enc_hook=_bounds).encode

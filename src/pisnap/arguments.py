"""Paths as a program may give them to the Python API: as text, with `~`, and one or several."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar, cast

AnyPath = str | os.PathLike[str]
AnyPaths = AnyPath | Iterable[AnyPath]

_Given = TypeVar("_Given")
_Held = TypeVar("_Held")


def as_path(given: AnyPath) -> Path:
    """A path that a program gave, with `~` expanded."""
    return Path(os.path.expanduser(given))


def as_paths(given: AnyPaths) -> list[Path]:
    """One path or several. A lone string must not be taken for its letters."""
    return [as_path(given)] if isinstance(given, str | os.PathLike) else list(map(as_path, given))


class _Field(Generic[_Given, _Held]):
    """A field of a dataclass that converts what it is given. A type checker knows both types."""

    def __init__(self, convert: Callable[[_Given], _Held], default: _Given) -> None:
        self._convert, self._default = convert, default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: object, owner: type) -> _Held:
        return cast(_Held, self._default if holder is None else vars(holder)[self._name])

    def __set__(self, holder: object, given: _Given) -> None:
        vars(holder)[self._name] = self._convert(given)


class Paths(_Field[AnyPaths, Sequence[Path]]):
    def __init__(self) -> None:
        super().__init__(as_paths, ())


class OptionalPath(_Field[AnyPath | None, Path | None]):
    def __init__(self) -> None:
        super().__init__(lambda given: as_path(given) if given else None, None)


class PathsByName(_Field[Mapping[str, AnyPaths] | None, Mapping[str, Sequence[Path]]]):
    def __init__(self) -> None:
        super().__init__(
            lambda given: {name: as_paths(paths) for name, paths in (given or {}).items()}, None
        )

"""The logs that a run leaves out, although they may share a fee or a provider's bill."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pisnap.facts.paths import is_below
from pisnap.facts.unread import Unread
from pisnap.sources import registry
from pisnap.sources.locations import Home, Locations
from pisnap.store.archive.files import SUFFIX
from pisnap.store.archive.homes import folder_of, known_homes
from pisnap.workspace.inputs import Inputs
from pisnap.workspace.places import locations_of, log_matches, usual_locations

if TYPE_CHECKING:
    from pisnap.config import Config


def unread_agents(narrowed: Locations, whole: Locations) -> list[str]:
    """The agents that `narrowed` does not read, and of which `whole` has logs or keeps facts."""
    known = known_homes(whole.data_archive) if whole.data_archive else []
    return [
        name
        for name in whole.sources()
        if name not in narrowed.sources()
        and (registry.source(name).has_logs(whole) or any(home.source == name for home in known))
    ]


def beside_named(options: Inputs, found: Locations, config: "Config") -> list[Unread]:
    """The rest of the user's logs, if the options name only a part of them.

    Named logs that lie elsewhere may be anyone's, so nothing is known to be missing from them.
    """
    homes = (folder for _, folder in options.homes)
    given = *options.logs, *options.agent_dirs, *options.archives, *homes, *found.session_dirs
    named = list(map(os.path.realpath, given))

    def is_named(folder: Path) -> bool:
        real = os.path.realpath(folder)
        return any(is_below(real, path) or is_below(path, real) for path in named)

    own = _own_folders()
    listed = [("", folder) for folder in _configured_folders(config)]
    if not any(is_named(folder) for _, folder in own):
        # A team's logs can be read on a machine whose own have nothing to do with them.
        own, listed = [], listed if any(is_named(folder) for _, folder in listed) else []
    rest = {
        Unread("named", name, config.person_of(log))
        for name, folder in (*own, *listed)
        for log in _logs_outside(folder, named, registry.source(name).is_log if name else _is_log)
    }
    return sorted(rest)


def own_homes(found: Locations) -> list[Home]:
    """The user's own homes that were named, unless a named archive may have their deleted logs."""
    if found.restores or found.all_archives():
        return []
    own = [os.path.abspath(folder) for _, folder in _own_folders()]
    return [home for home in found.kept_homes if any(map(home.holds, own))]


def places_of_unread(
    options: Inputs, config: "Config", unread: Sequence[Unread]
) -> list[Locations]:
    """Where a run that left nothing out would find these logs, to be read and never written."""
    sources = tuple({logs.source or "all" for logs in unread})
    narrowed = tuple({logs.source for logs in unread if logs.cause in ("option", "setting")})
    wider = [replace(options, sources=narrowed)] if narrowed else []
    if any(logs.cause in ("named", "deleted") for logs in unread):
        wider.append(Inputs(sources=sources, no_archive=options.no_archive))
    return [_read_only(locations_of(inputs, config)) for inputs in wider]


def _read_only(found: Locations) -> Locations:
    root = found.data_archive
    of_homes = [folder_of(root, home) for home in found.kept_homes] if root else []
    kept = (folder for folder in (found.kept_archive, *of_homes) if folder and folder.is_dir())
    archives = [*found.archives, *kept]
    return replace(found, archives=archives, kept_archive=None, data_archive=None, kept_homes=())


def _own_folders() -> list[tuple[str, Path]]:
    """Each agent's folders of logs on this machine."""
    usual, sources = usual_locations(), map(registry.source, registry.TITLES)
    return [(source.producer.name, path) for source in sources for path in source.folders(usual)]


def _configured_folders(config: "Config") -> Iterator[Path]:
    for typed in config.logs:
        yield from log_matches(typed)
    for folders in config.people.values():
        yield from (Path(folder) for folder in folders if folder[0] != "~")


def _is_log(name: str) -> bool:
    return SUFFIX in name or any(registry.source(agent).is_log(name) for agent in registry.TITLES)


def _logs_outside(
    folder: Path, named: Sequence[str], is_log: Callable[[str], bool]
) -> Iterator[str]:
    """A log from each folder at or below this one, if it has one outside the named paths."""

    def is_outside(path: str) -> bool:
        real = os.path.realpath(path)
        return not any(is_below(real, other) for other in named)

    for top, _, files in os.walk(folder) if is_outside(str(folder)) else ():
        paths = (os.path.join(top, name) for name in files)
        if log := next(filter(is_outside, filter(is_log, paths)), None):
            yield log

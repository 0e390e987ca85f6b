"""What a run reads and keeps, by its options, its configuration and the environment.

A run reads either this machine's logs, and keeps their facts, or else what its options name. Named
logs may be anyone's, and to look at them must not put them on a bill.
"""

import glob
import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from pisnap.assets import asset_folder
from pisnap.errors import FileError, UsageError
from pisnap.sources import registry
from pisnap.sources.discovery import holds_logs
from pisnap.sources.layouts import holds_anything, with_folders
from pisnap.sources.locations import Home, Locations
from pisnap.sources.pi import places as pi_places
from pisnap.sources.pi.relatives import omp
from pisnap.store.archive.files import SUFFIX
from pisnap.store.archive.homes import known_homes
from pisnap.workspace.inputs import Inputs
from pisnap.workspace.machine import data_folder

if TYPE_CHECKING:
    from pisnap.config import Config


def data_archive() -> Path:
    return data_folder() / "archive"


def locations_of(
    options: Inputs,
    config: "Config | None",
    *,
    keeps_all: bool = False,
    is_surveyed: bool = False,
    tell: Callable[[str], object] = lambda remark: None,
) -> Locations:
    """What a run reads, and where it keeps that. `archive` and `close` keep all that they read.

    `is_surveyed` says that `sources` only lists what was once found on this machine.
    """
    if options.demo:
        demo = _demo_locations(_expanded(options.sources or ["all"]))
        return with_folders(replace(demo, archives=options.archives), options.logs)
    setting = False if options.no_archive else config.archive if config else None
    configured = () if options.names_logs or not config else config.sources
    asked = _expanded(options.sources or configured or ["all"])
    of_logs = list(registry.TITLES) if is_surveyed and not options.sources else asked
    if options.names_logs:
        asked = of_logs = [*asked, *options.named_agents]
    known = [] if setting is False or options.names_logs else known_homes(data_archive())
    found = replace(
        _named(options) if options.names_logs else _on_this_machine(asked),
        project_dirs=options.project_dirs,
        worklogs=options.worklogs,
        discover=not (options.no_discover or options.project_dirs),
        kankaku_dir=os.environ.get("KANKAKU_DIR", "").strip() or ".kankaku",
        archived_sources=asked if options.sources else None,
    )
    patterns = config.logs if config and not options.names_logs else ()
    folders = [path for typed in patterns for path in _log_folders(typed, setting, known, tell)]
    if config and config.people and not options.names_logs:
        further = _only_in_people(config, found, folders)
        patterns = (*patterns, *further)
        folders += filter(holds_anything, filter(os.path.isdir, map(Path, further)))
    found = _narrowed(with_folders(found, [*options.logs, *folders]), of_logs)
    if setting is False:
        return found
    if keeps_all or not options.names_logs:
        usual = [home for home in known if home.source in asked and _is_usual(home)]
        listed = [
            home
            for home in known
            if home.source in of_logs and any(_is_listed(home, typed) for typed in patterns)
        ]
        homes: dict[tuple[str, str], Home] = {}
        for home in (*_homes(found), *usual, *listed):
            homes.setdefault((home.source, home.path), home)
        found = replace(
            found,
            data_archive=data_archive(),
            kept_homes=list(homes.values()),
            restores=not options.names_logs,
        )
    return _with_archive(found, Path(setting), options, configured, keeps_all) if setting else found


def _with_archive(
    found: Locations, archive: Path, options: Inputs, sources: Sequence[str], keeps_all: bool
) -> Locations:
    """These locations with the configured archive, as one to keep, to read or to miss."""
    if _mark_of(archive).exists() and not _holds_files(archive):  # to make it anew would hide that
        return replace(found, lost_archives=[archive])
    if keeps_all:
        return replace(found, kept_archive=archive)
    if options.names_logs or options.worklogs or options.project_dirs:
        return replace(found, archives=[*filter(os.path.isdir, [archive]), *found.archives])
    # It may be shared, so it gains no agent unasked.
    return replace(found, kept_archive=archive, kept_sources=_expanded(sources))


def remember_archive(folder: Path) -> None:
    """Note that an archive is there, so that a later run can tell a lost one from a new one."""
    if not (mark := _mark_of(folder)).exists() and _holds_files(folder):
        with suppress(OSError):
            data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            mark.parent.mkdir(mode=0o700, exist_ok=True)
            mark.touch(mode=0o600)


def _mark_of(archive: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(os.path.abspath(archive))).hexdigest()[:16]
    return data_folder() / "known-archives" / digest


def _holds_files(archive: Path) -> bool:
    """Whether a folder has an archive's files. A drive that is not mounted may leave it empty."""
    return holds_logs(archive, is_log=lambda name: SUFFIX in name)


def _on_this_machine(sources: Collection[str]) -> Locations:
    found = Locations()
    if registry.PI in sources:
        found = Locations.like_pi(os.environ, home=Path.home(), cwd=Path.cwd())
    return found.with_usual_homes(sources, os.environ, home=Path.home())


def _named(options: Inputs) -> Locations:
    for path in options.logs:
        if not os.path.exists(path):
            raise FileError(
                f"no such file or folder: {path}", hint=" (to see sample logs, try --demo)"
            )
        if not holds_anything(path):
            titles = ", ".join(registry.TITLES.values())
            raise FileError(
                f"{path} holds no archive, and no log of an agent that is read ({titles})"
            )
    homes: dict[str, list[Path]] = {}
    for source, folder in options.homes:
        homes.setdefault(source, []).append(folder)
    agents = Locations.of_agents(*options.agent_dirs, home=Path.home(), cwd=Path.cwd())
    sessions = [*agents.session_dirs, *options.session_dirs]
    named = [*sessions, *(folder for _, folder in options.homes)]
    return replace(
        agents, session_dirs=sessions, homes=homes, archives=options.archives, named=named
    )


def _narrowed(found: Locations, sources: Collection[str]) -> Locations:
    if registry.PI not in sources:
        found = replace(found, agent_dirs=(), session_dirs=())
    homes = {name: folders for name, folders in found.homes.items() if name in sources}
    if not homes and registry.PI not in sources:  # or else Pi would read the loose logs
        homes = {name: [] for name in sources}
    return replace(found, homes=homes)


def _homes(found: Locations) -> list[Home]:
    """The homes that are read. A folder or file of logs outside any is a home by itself."""
    user, cwd, homes = Path.home(), Path.cwd(), []
    sessions = list(map(os.path.abspath, found.session_dirs))
    for agent in found.agent_dirs:
        own = os.path.abspath(pi_places.session_folder(agent, user, cwd))
        path = os.path.abspath(agent)
        if own in sessions:
            homes.append(Home(registry.PI, path, (own,)))
        elif found.is_collected(agent):
            homes.append(Home(registry.PI, path))
        else:  # the environment names other sessions, and may do so for this run alone
            homes.append(Home(registry.PI, sessions[0], (path,)))
    others = [folder for folder in sessions if not any(home.holds(folder) for home in homes)]
    homes += [Home(registry.PI, folder) for folder in others]
    for name, folders in found.homes.items():
        homes += [Home(name, os.path.abspath(folder)) for folder in (*folders, *found.loose)]
    return homes


def _is_usual(home: Home) -> bool:
    """Whether a home would be found on this machine if it still held logs."""
    path, user = Path(home.path), Path.home()
    if home.source != registry.PI:
        usual = registry.source(home.source).usual_homes(os.environ, user)
        return home.path in map(os.path.abspath, usual)
    relatives = pi_places.other_homes(os.environ, user, Path.cwd())
    return path in relatives or omp.is_profile(path, os.environ, user)


def _is_listed(home: Home, typed: str) -> bool:
    """Whether an entry of `logs` names a home, or a folder above it."""
    pattern, parts = Path(os.path.normpath(typed)).parts, Path(home.path).parts
    return len(parts) >= len(pattern) and all(
        part == wanted or (fnmatchcase(part, wanted) and not part.startswith("."))
        for part, wanted in zip(parts, pattern, strict=False)
    )


def _only_in_people(config: "Config", found: Locations, logs: Sequence[Path]) -> list[str]:
    """The folders in [people] that neither hold nor lie in one that is read anyway."""
    homes = (folder for folders in found.homes.values() for folder in folders)
    places = *found.agent_dirs, *found.session_dirs, *homes, *logs, config.archive
    read = [Path(os.path.realpath(place)) for place in places if place]
    typed = (folder for folders in config.people.values() for folder in folders)
    real = {folder: Path(os.path.realpath(folder)) for folder in typed if folder[0] != "~"}
    return [
        folder
        for folder, path in real.items()
        if not any(path.is_relative_to(other) or other.is_relative_to(path) for other in read)
    ]


def log_matches(typed: str) -> list[Path]:
    """The paths that an entry of `logs` matches. A folder's own name is not read as a glob."""
    return list(map(Path, [typed] if os.path.isdir(typed) else sorted(glob.glob(typed))))


def _log_folders(
    typed: str, archive: str | bool | None, known: Sequence[Home], tell: Callable[[str], object]
) -> list[Path]:
    """The folders that an entry of `logs` names. To match none is an error, unless archived."""
    if not (folders := [match for match in log_matches(typed) if os.path.isdir(match)]):
        missing = f"`logs` in pisnap.toml has {typed}, which matches no folder"
        is_kept = isinstance(archive, str) and os.path.isdir(archive)
        if not (is_kept or any(_is_listed(home, typed) for home in known)):
            raise FileError(missing)
        tell(f"{missing}; only what was archived counts")
    return folders


def usual_locations() -> Locations:
    """Where every agent keeps its logs and pisnap their facts, whether or not they are read."""
    return replace(_on_this_machine(registry.TITLES), data_archive=data_archive())


def left_out(sources: Sequence[str]) -> Iterator[str]:
    """The titles of the agents that have logs on this machine, and that `sources` leaves out."""
    usual = usual_locations()
    for name, title in registry.TITLES.items():
        if name not in _expanded(sources or ["all"]) and registry.source(name).has_logs(usual):
            yield title


def _expanded(sources: Sequence[str]) -> list[str]:
    if unknown := set(sources) - {*registry.TITLES, "all"}:
        known = ", ".join(registry.TITLES)
        raise UsageError(f"`sources` names {min(unknown)!r}; choose from {known} and all")
    return [name for name in registry.TITLES if name in sources or "all" in sources]


def _demo_locations(sources: Sequence[str]) -> Locations:
    demo = asset_folder("demo")
    homes = {name: [demo / name] for name in sources if name != registry.PI}
    if registry.PI not in sources:
        return Locations(homes=homes, discover=False)
    return Locations(
        agent_dirs=[demo / "agent"],
        session_dirs=[demo / "agent" / "sessions"],
        project_dirs=sorted((demo / "projects").iterdir()),
        homes=homes,
        discover=False,
    )

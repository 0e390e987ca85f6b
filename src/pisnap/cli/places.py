"""Which agents a run reads and where, by its options, its configuration and the environment."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pisnap.assets import asset_folder
from pisnap.cli.options import Options
from pisnap.cli.output import tell
from pisnap.errors import FileError, UsageError
from pisnap.sources import registry
from pisnap.sources.layouts import with_folders
from pisnap.sources.locations import Locations

if TYPE_CHECKING:
    from pisnap.config import Config


def locations_of(
    options: Options, config: "Config | None", *, keeps_all: bool = False
) -> Locations:
    """What a run reads, and what of that it adds to the configured archive.

    Logs that an option names may be anyone's, and to look at them must not put them on a bill. An
    archive may be shared, so it gains no agent unasked. `archive` and `close` keep all they read.
    """
    found = _inputs(options, config)
    if options.demo or not (config and config.archive):
        return found
    archive = Path(config.archive)
    if keeps_all:
        return replace(found, kept_archive=archive)
    if names_logs(options) or options.archives or options.worklogs:
        return replace(found, archives=[*filter(os.path.isdir, [archive]), *found.archives])
    return replace(found, kept_archive=archive, kept_sources=_expanded(config.sources))


def names_logs(options: Options) -> bool:
    """Whether an option names sessions to read instead of this machine's."""
    return bool(options.agent_dirs or options.session_dirs or options.homes or options.demo)


def _inputs(options: Options, config: "Config | None") -> Locations:
    """A folder that is named stands in for its agent's usual place, and adds no other agent."""
    homes: dict[str, list[Path]] = {}
    for source, folder in options.homes:
        homes.setdefault(source, []).append(folder)
    configured = config.sources if config else ()
    names_pi = bool(options.agent_dirs or options.session_dirs)
    asked = _expanded(options.sources or ([] if names_pi or homes else configured or ["pi"]))
    if options.demo:
        demo = _demo_locations(_expanded(options.sources or ["all"]))
        return replace(demo, archives=options.archives)
    found = pi_locations() if registry.DEFAULT in asked else Locations()
    if names_pi:
        agents = Locations.of_agents(*options.agent_dirs, home=Path.home(), cwd=Path.cwd())
        found = replace(agents, session_dirs=[*agents.session_dirs, *options.session_dirs])
    found = replace(
        found,
        homes=homes,
        archives=options.archives,
        project_dirs=options.project_dirs,
        worklogs=options.worklogs,
        discover=not (options.no_discover or options.project_dirs),
        kankaku_dir=os.environ.get("KANKAKU_DIR", "").strip() or ".kankaku",
    ).with_usual_homes(asked, os.environ, home=Path.home())
    if not names_logs(options):
        found = with_folders(found, list(_log_folders(config)) if config else ())
    if not options.sources:
        return found
    wanted = {*asked, *homes, registry.DEFAULT} if names_pi else {*asked, *homes}
    homes = {name: list(folders) for name, folders in found.homes.items() if name in wanted}
    if registry.DEFAULT not in wanted:
        found = replace(found, agent_dirs=(), session_dirs=())
    return replace(found, homes=homes, archived_sources=wanted)


def _log_folders(config: "Config") -> Iterator[Path]:
    """The folders that `logs` names. Without an archive, a missing one would shrink a bill."""
    for typed in config.logs:
        matches = [typed] if os.path.isdir(typed) else sorted(glob.glob(typed))
        if not (folders := list(filter(os.path.isdir, matches))):
            missing = f"`logs` in pisnap.toml has {typed}, which matches no folder"
            if not (config.archive and os.path.isdir(config.archive)):
                raise FileError(missing)
            tell(f"{missing}; only what was archived counts")
        yield from map(Path, folders)


def pi_locations() -> Locations:
    return Locations.like_pi(os.environ, home=Path.home(), cwd=Path.cwd())


def usual_locations() -> Locations:
    """Where every agent keeps its logs, whether or not it is read."""
    return pi_locations().with_usual_homes(registry.TITLES, os.environ, home=Path.home())


def unread_sources(locations: Locations) -> list[str]:
    """The agents that have logs in their usual place, and are not read."""
    usual = usual_locations()
    unread = (name for name in registry.TITLES if name not in locations.sources())
    return [name for name in unread if registry.source(name).has_logs(usual)]


def hints_at_unread(locations: Locations) -> Iterator[str]:
    unread = unread_sources(locations)
    both = ", ".join(f'"{name}"' for name in (*locations.sources(), *unread))
    for name in unread:
        yield (
            f"{registry.TITLES[name]} has logs here: read them with --source {name}, "
            f"or put sources = [{both}] in pisnap.toml"
        )


def _expanded(sources: Sequence[str]) -> list[str]:
    if unknown := set(sources) - {*registry.TITLES, "all"}:
        known = ", ".join(registry.TITLES)
        raise UsageError(f"`sources` names {min(unknown)!r}; choose from {known} and all")
    return [name for name in registry.TITLES if name in sources or "all" in sources]


def _demo_locations(sources: Sequence[str]) -> Locations:
    demo = asset_folder("demo")
    homes = {name: [demo / name] for name in sources if name != registry.DEFAULT}
    if registry.DEFAULT not in sources:
        return Locations(homes=homes, discover=False)
    return Locations(
        agent_dirs=[demo / "agent"],
        session_dirs=[demo / "agent" / "sessions"],
        project_dirs=sorted((demo / "projects").iterdir()),
        homes=homes,
        discover=False,
    )

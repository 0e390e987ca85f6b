"""What runs inside the agents: installing it, and archiving when it says that a session ended."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pisnap.assets import asset_folder
from pisnap.cli.output import say
from pisnap.errors import PisnapError

if TYPE_CHECKING:
    from pisnap.config import Config
    from pisnap.sources.locations import Locations

INSTALL = {
    "pi": 'pi install "$(pisnap pi-package)"',
    "claude": (
        'claude plugin marketplace add "$(pisnap claude-plugin)"; '  # PowerShell 5 has no &&
        "claude plugin install pisnap@pisnap"
    ),
}
# What an agent's settings.json has once that command has run.
_INSTALLED = {"pi": rb"pisnap[/\\]+pi_package", "claude": rb'"pisnap@pisnap"\s*:\s*true'}
_LONGEST_WAIT_SECONDS = 3600


@click.command("pi-package", short_help="Print the folder of the package for Pi.")
def pi_package() -> None:
    """Print the folder of the package that adds /pisnap to Pi, measures work time and archives.

    \b
    Example:
      pi install "$(pisnap pi-package)"
    """
    say(str(asset_folder("pi_package")))


@click.command("claude-plugin", short_help="Print the folder of the plugin for Claude Code.")
def claude_plugin() -> None:
    """Print the folder of the plugin that archives whenever a Claude Code session ends.

    \b
    Example:
      claude plugin marketplace add "$(pisnap claude-plugin)"
      claude plugin install pisnap@pisnap
    """
    say(str(asset_folder("claude_plugin")))


def install_hints(locations: "Locations") -> Iterator[str]:
    """The command for each agent that has logs on this machine and does not archive them itself."""
    from pisnap.sources import registry
    from pisnap.textfiles import read_small
    from pisnap.workspace.places import usual_locations

    usual = usual_locations()
    homes = {"pi": usual.agent_dirs[0], "claude": usual.homes["claude"][0]}
    for name in locations.sources() if locations.data_archive else ():
        if name in INSTALL and registry.source(name).has_logs(usual):
            with suppress(OSError):
                if re.search(_INSTALLED[name], read_small(homes[name] / "settings.json")):
                    continue
            yield f"To archive whenever a {registry.TITLES[name]} session ends:"
            yield f"  {INSTALL[name]}"


@click.command("session-ended", hidden=True)
@click.argument("agent", type=click.Choice(list(INSTALL)))
def session_ended(agent: str) -> None:
    """Archive an agent's logs in the data folder. Installed plugins run this, so its name stays."""
    import pisnap
    from pisnap.errors import NoLogs
    from pisnap.store.reading import Reading
    from pisnap.workspace.inputs import Inputs
    from pisnap.workspace.machine import data_folder
    from pisnap.workspace.places import locations_of

    config = _own_config()
    if config.archive is False or (config.sources and not {agent, "all"} & {*config.sources}):
        return
    if hasattr(os, "nice"):
        os.nice(10)
    with _turn(data_folder() / "locks", agent) as is_needed, suppress(NoLogs):
        if is_needed:
            locations = locations_of(Inputs(sources=(agent,)), None)
            pisnap.load(locations, reading=Reading(today=datetime.now(UTC).date()))


def _own_config() -> "Config":
    """The user's settings. A file in the session's folder may be anyone's, so it is not read."""
    from pisnap.config import Config
    from pisnap.config.file import read_config
    from pisnap.textfiles import read_small
    from pisnap.workspace.machine import usual_config

    if not ((path := usual_config()) and path.exists()):
        return Config()
    try:
        return read_config(path)
    except PisnapError:  # nobody sees this error, and it must not cost them their logs
        is_off = re.search(rb"^\s*archive\s*=\s*false", read_small(path), re.MULTILINE)
        return Config(archive=False if is_off else None)


@contextmanager
def _turn(folder: Path, agent: str) -> Iterator[bool]:
    """Wait until no other run is at work. False if one is waiting already, and will see it all."""
    from filelock import FileLock, Timeout

    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    waiting = FileLock(folder / f"{agent}-waiting", timeout=0)
    working = FileLock(folder / f"{agent}-working", timeout=_LONGEST_WAIT_SECONDS)
    with ExitStack() as held:
        try:
            with waiting:
                held.enter_context(working)
            is_needed = True
        except OSError as error:  # without locks, to run twice does no harm
            is_needed = not isinstance(error, Timeout)
        yield is_needed

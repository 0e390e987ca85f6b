"""Where Pi keeps its sessions, by its environment and its settings."""

from collections.abc import Mapping
from pathlib import Path

from pisnap.sources.lenient import BAD_JSON, forgiving_json
from pisnap.textfiles import read_small

# What pisnap reads in an agent directory and in a project, besides sessions.
IN_AGENT_DIR = ("settings.json", "board", "gentle-agents", "session-inspector")
IN_PROJECT = (".pi-out",)


def usual_places(environ: Mapping[str, str], home: Path, cwd: Path) -> tuple[Path, Path]:
    """The agent directory and the session folder of a Pi that is started in `cwd`."""
    agent = _folder(environ.get("PI_CODING_AGENT_DIR"), home, cwd) or home / ".pi" / "agent"
    sessions = (
        _folder(environ.get("PI_CODING_AGENT_SESSION_DIR"), home, cwd)
        or _configured(cwd / ".pi", home, cwd)
        or session_folder(agent, home, cwd)
    )
    return agent, sessions


def session_folder(agent: Path, home: Path, cwd: Path) -> Path:
    """The session folder that an agent directory's own settings name, or else the default."""
    return _configured(agent, home, cwd) or agent / "sessions"


def _configured(folder: Path, home: Path, cwd: Path) -> Path | None:
    # Pi also runs on without settings that it cannot read.
    try:
        settings = forgiving_json.decode(read_small(folder / "settings.json").decode())
    except (OSError, *BAD_JSON):
        return None
    return _folder(settings.get("sessionDir"), home, cwd) if isinstance(settings, dict) else None


def _folder(value: object, home: Path, cwd: Path) -> Path | None:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        return None
    if value == "~" or value.startswith(("~/", "~\\")):
        return home / value[2:]
    return cwd / value

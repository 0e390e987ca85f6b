"""Where Pi and its relatives keep their sessions, by their environment and their settings."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pisnap.facts.text import printable
from pisnap.sources.discovery import holds_logs
from pisnap.sources.lenient import BAD_JSON, forgiving_json
from pisnap.sources.pi.relatives import omp, prime
from pisnap.textfiles import read_small

# What pisnap reads in an agent directory and in a project, besides sessions.
_MORE_LOGS = ("gentle-agents", omp.ARCHIVE_FOLDER, prime.CHILDREN_FOLDER)
IN_AGENT_DIR = ("settings.json", "board", *_MORE_LOGS)
IN_PROJECT = (".pi-out",)

_SUBAGENT_SETTINGS = "extensions/subagent/config.json"  # pi-subagents'


def named_places(
    environ: Mapping[str, str], home: Path, cwd: Path
) -> tuple[Path | None, Path | None]:
    """The agent directory and the session folder that the environment names, if it does."""
    return (
        _folder(environ.get("PI_CODING_AGENT_DIR"), home, cwd),
        _folder(environ.get("PI_CODING_AGENT_SESSION_DIR"), home, cwd),
    )


def other_homes(environ: Mapping[str, str], home: Path, cwd: Path) -> list[Path]:
    """Where the agent directories of Pi's relatives would be."""
    homes = [
        *omp.homes(environ, home),
        home / ".gentle-shell" / "agent",
        _folder(environ.get("GENTLE_PI_AGENT_HOME"), home, cwd),
        home / ".prime" / "agent",
    ]
    return list(dict.fromkeys(filter(None, homes)))


def has_logs(agent: Path, home: Path, cwd: Path) -> bool:
    return holds_logs(session_folder(agent, home, cwd), *(agent / name for name in _MORE_LOGS))


def session_folder(agent: Path, home: Path, cwd: Path) -> Path:
    """The session folder that an agent directory's own settings name, or else the default."""
    return _folder(_session_setting(agent), home, cwd) or agent / "sessions"


def subagent_folder(agent: Path, home: Path) -> Path | None:
    """The folder to which pi-subagents' settings move the children of all projects."""
    folder = _folder(_setting(agent / _SUBAGENT_SETTINGS, "defaultSessionDir"), home, Path())
    return folder if folder and folder.is_absolute() else None


def project_session_folders(
    projects: Iterable[Path], agents: Iterable[Path], home: Path
) -> Iterator[tuple[Path, Path]]:
    """Each project with a folder that its own settings, or an agent's relative ones, name."""
    shared = [
        folder
        for agent in agents
        for value in (
            _session_setting(agent),
            _setting(agent / _SUBAGENT_SETTINGS, "defaultSessionDir"),
        )
        if (folder := _folder(value, home, Path())) and not folder.is_absolute()
    ]
    for project in projects:
        if own := _folder(_session_setting(project / ".pi"), home, project):
            yield project, own
        yield from ((project, project / folder) for folder in shared)


def _session_setting(folder: Path) -> object:
    return _setting(folder / "settings.json", "sessionDir")


def _setting(file: Path, key: str) -> object:
    # Pi also runs on without settings that it cannot read.
    try:
        settings = forgiving_json.decode(read_small(file).decode())
    except (OSError, *BAD_JSON):
        return None
    return settings.get(key) if isinstance(settings, dict) else None


def _folder(value: object, home: Path, cwd: Path) -> Path | None:
    if not isinstance(value, str) or not value.strip() or printable(value) != value:
        return None
    if value == "~" or value.startswith(("~/", "~\\")):
        return home / value[2:]
    return cwd / value

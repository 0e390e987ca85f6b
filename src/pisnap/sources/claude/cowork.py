"""Claude Desktop's Cowork, which keeps a home of Claude Code for each of its tasks.

The folder that has all the tasks counts as one home, so its archive outlasts a deleted task.
"""

from collections.abc import Mapping
from pathlib import Path

from pisnap.sources.discovery import holds_logs

_FOLDER = "Claude/local-agent-mode-sessions"
# Below an organisation's folder and an account's. Tasks that the app starts lie one deeper.
_TASKS = ("*/*/local_*", "*/*/agent/local_*")
_LOGS, _OUTPUT = ".claude/projects", "audit.jsonl"
SIGNS = [f"{task}/{inside}" for task in _TASKS for inside in (_LOGS, _OUTPUT)]


def homes(environ: Mapping[str, str], home: Path) -> list[Path]:
    """Where the app may keep its tasks: on Linux, macOS and Windows, and from Windows' store."""
    packages = Path(environ.get("LOCALAPPDATA") or home / "AppData/Local", "Packages")
    folders = [
        Path(environ.get("XDG_CONFIG_HOME") or home / ".config"),
        home / "Library/Application Support",
        Path(environ.get("APPDATA") or home / "AppData/Roaming"),
        *sorted(packages.glob("Claude_*/LocalCache/Roaming")),
    ]
    return [folder / _FOLDER for folder in folders]


def log_folders(home: Path) -> list[Path]:
    return sorted(folder for task in _TASKS for folder in home.glob(f"{task}/{_LOGS}"))


def lone_outputs(home: Path) -> list[Path]:
    """The output that the app saved of each task that has no logs."""
    outputs = (file for task in _TASKS for file in home.glob(f"{task}/{_OUTPUT}"))
    return sorted(file for file in outputs if not holds_logs(file.parent / _LOGS))

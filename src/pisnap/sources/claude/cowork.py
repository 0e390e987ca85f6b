"""Claude Desktop's Cowork, which keeps a home of Claude Code for each of its tasks.

The folder that has all the tasks counts as one home, so its archive outlasts a deleted task.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from pisnap.facts.history import LogFile
from pisnap.facts.paths import is_inside, normal_path
from pisnap.sources.discovery import holds_logs
from pisnap.sources.lenient import Shape
from pisnap.windows import glob_below

_FOLDER = "Claude/local-agent-mode-sessions"
# Below an organisation's folder and an account's. Tasks that the app starts lie one deeper.
_TASKS = ("*/*/local_*", "*/*/agent/local_*")
_LOGS, _OUTPUT = ".claude/projects", "audit.jsonl"
_IN_TASK = re.compile(r"(.*[/\\]local_[^/\\]+)[/\\](?:\.claude[/\\]projects[/\\]|audit\.jsonl)")
SIGNS = [f"{task}/{inside}" for task in _TASKS for inside in (_LOGS, _OUTPUT)]


class TaskRecord(Shape):
    """The record that lies beside a task's folder."""

    user_selected_folders: list[str] | None = None

    @property
    def project(self) -> str:
        """The folder that holds all that the user chose. Several do not say whose work it was."""
        folders = [normal_path(folder) for folder in self.user_selected_folders or () if folder]
        return next((top for top in folders if all(is_inside(each, top) for each in folders)), "")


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
    return sorted(folder for task in _TASKS for folder in glob_below(home, f"{task}/{_LOGS}"))


def lone_outputs(home: Path) -> list[Path]:
    """The output that the app saved of each task that has no logs."""
    outputs = (file for task in _TASKS for file in glob_below(home, f"{task}/{_OUTPUT}"))
    return sorted(file for file in outputs if not holds_logs(file.parent / _LOGS))


def record_of(log: str) -> str | None:
    """Where the record of a log's task would be, if the log lies in a task."""
    found = _IN_TASK.match(log)
    return f"{found[1]}.json" if found else None


def leave_sandbox(file: LogFile) -> None:
    """Put a task's work into the user's folder, as its log names only that of the sandbox."""
    if folder := file.log.project:
        file.header = replace(file.header, cwd=folder)
        file.log = replace(file.log, folders={0: folder})

"""Claude Code as a source."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from pisnap.facts.history import History, LogFile, Producer
from pisnap.facts.instants import parse_instant
from pisnap.facts.problems import Code
from pisnap.facts.text import clean_name
from pisnap.sources.claude.forks import date_copied_subagent, link_forks
from pisnap.sources.claude.parser import parse
from pisnap.sources.claude.running_totals import find_unlogged
from pisnap.sources.discovery import is_log_name, original_path
from pisnap.sources.homes import HomeSource, set_launcher
from pisnap.sources.lenient import S, Shape
from pisnap.sources.registry import TITLES
from pisnap.sources.side_files import read_record


class _Title(Shape):
    custom_title: str = ""
    by: str = ""  # "auto" for one that was made from a prompt
    at: str = ""


class _Launch(Shape):
    tool_use_id: str = ""


def _usual_homes(environ: Mapping[str, str], home: Path) -> list[Path]:
    if named := environ.get("CLAUDE_CONFIG_DIR", "").strip():
        return [Path(os.path.expanduser(named))]
    # Some releases of 2025 kept their files in the configuration folder.
    former = Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "claude")
    return [home / ".claude", *[former] * (former / "projects").is_dir()]


def _link(files: list[LogFile], homes: Sequence[Path], history: History) -> None:
    link_forks(files)
    _name_children(files, history)
    sessions = {original_path(file.path): file for file in reversed(files) if not file.log.launcher}
    for file in files:
        for child in file.children.values() if file.is_subagent else ():
            set_launcher(child, file)
        folder = file.path.rpartition(f"{os.sep}subagents{os.sep}")[0]
        if file.log.launcher and (session := sessions.get(f"{folder}.jsonl")):
            date_copied_subagent(file, session)
            set_launcher(file, file.launcher or session)
    for file in files:
        if file.log.launcher and not file.launcher:  # what is left of a session stands for it
            file.header = replace(file.header, id=file.log.launcher)
    find_unlogged(files)
    for path, file in sessions.items():
        _add_title(file, os.path.join(path.removesuffix(".jsonl"), "custom-title.json"), history)


def _name_children(files: list[LogFile], history: History) -> None:
    """A result within a subagent names no child. The file beside the child's log names the call."""
    calls = {
        note.run: (file, note)
        for file in reversed(files)
        for notes in file.log.runs.values()
        for note in notes
        if not note.child
    }
    named = {alias for file in files for alias in file.children}
    for child in (one for one in files if calls and one.is_subagent and one.log.alias not in named):
        path = f"{original_path(child.path).removesuffix('.jsonl')}.meta.json"
        launch = _beside(path, _Launch, history)
        if launch and launch.tool_use_id in calls:
            launcher, note = calls.pop(launch.tool_use_id)
            note.child, launcher.children[child.log.alias] = child.log.alias, child


def _beside(path: str, shape: type[S], history: History) -> S | None:
    if not os.path.exists(path):
        return None
    return read_record(path, shape, Code.INVALID_FIELD, history.problems)


def _add_title(file: LogFile, path: str, history: History) -> None:
    title = _beside(path, _Title, history)
    if title and title.by == "user" and (name := clean_name(title.custom_title)):
        file.side_names = ((parse_instant(title.at) or file.header.started or 0, name),)


SOURCE = HomeSource(
    producer=Producer("claude", TITLES["claude"]),
    usual_homes=_usual_homes,
    log_folders=("projects",),
    is_log=lambda name: is_log_name(name.replace(".jsonl.record", ".jsonl")),
    parse=parse,
    link=_link,
    warning="Claude Code deletes its logs after 30 days, which shrinks a bill; "
    "raise `cleanupPeriodDays` in its settings.json",
).as_source()

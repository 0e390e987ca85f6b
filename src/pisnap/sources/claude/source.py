"""Claude Code as a source."""

import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from pisnap.facts.history import History, LogFile, Producer, Retention
from pisnap.facts.instants import parse_instant
from pisnap.facts.log import Log
from pisnap.facts.problems import Code, Located
from pisnap.facts.text import clean_name
from pisnap.sources.base import Search, Source
from pisnap.sources.claude import cowork, output
from pisnap.sources.claude.forks import date_copied_subagent, link_forks
from pisnap.sources.claude.output_repeats import without_logged_output
from pisnap.sources.claude.parser import parse
from pisnap.sources.claude.repeated_ids import part_requests
from pisnap.sources.claude.running_totals import find_unlogged
from pisnap.sources.claude.subagents import missing_subagents, without_needless_stand_ins
from pisnap.sources.discovery import Unit, is_log_name, original_path
from pisnap.sources.lenient import S, Shape, read_record
from pisnap.sources.lines import opening_lines
from pisnap.sources.linking import Enclosures, set_launcher
from pisnap.sources.locations import Locations
from pisnap.sources.registry import TITLES
from pisnap.sources.saved_output import is_document, undated_output
from pisnap.windows import reachable


class _Title(Shape):
    custom_title: str = ""
    by: str = ""  # "auto" for one that was made from a prompt
    at: str = ""


class _Launch(Shape):
    tool_use_id: str = ""


class _Settings(Shape):
    cleanup_period_days: float = 0


class _Installation(Shape):
    first_start_time: str = ""


_DAYS_KEPT = 30


class ClaudeSource(Source):
    producer = Producer(
        "claude",
        TITLES["claude"],
        has_work_records=True,
        has_one_clock=True,
        own_providers=("anthropic",),
    )
    signs = ("projects/*/*.jsonl*", *cowork.SIGNS)
    log_folders = ("projects",)
    warning = (
        "Claude Code deletes its logs after 30 days, which shrinks a bill, and no archive is kept; "
        "keep one, or raise `cleanupPeriodDays` in its settings.json"
    )

    def usual_homes(self, environ: Mapping[str, str], home: Path) -> list[Path]:
        if named := environ.get("CLAUDE_CONFIG_DIR", "").strip():
            return [Path(os.path.expanduser(named)), *cowork.homes(environ, home)]
        # Some releases of 2025 kept their files in the configuration folder.
        former = Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "claude")
        return [home / ".claude", former, *cowork.homes(environ, home)]

    def folders(self, locations: Locations) -> list[Path]:
        of_tasks = (folder for home in self.homes(locations) for folder in cowork.log_folders(home))
        return [*super().folders(locations), *of_tasks]

    def retention(self, home: Path) -> Retention:
        settings = _beside(str(home / "settings.json"), _Settings, [])
        days = settings.cleanup_period_days if settings else 0
        # The default home has this file beside it, and any other has it inside.
        folders = [home.parent, home] if home.name == ".claude" else [home]
        found = (_beside(str(folder / ".claude.json"), _Installation, []) for folder in folders)
        starts = (parse_instant(record.first_start_time) for record in found if record)
        since = min(filter(None, starts), default=0)
        return Retention(int(days) if 1 <= days < math.inf else _DAYS_KEPT, since)

    def is_log(self, name: str) -> bool:
        return is_log_name(name.replace(".jsonl.record", ".jsonl"))

    def recognises(self, path: str) -> bool:
        return is_document(path) or any(
            "parentUuid" in line or "leafUuid" in line or output.is_output_line(line)
            for line in opening_lines(path)
        )

    def find(self, search: Search) -> None:
        super().find(search)
        for home in self.homes(search.locations):
            for file in cowork.lone_outputs(home):
                search.add_path(file)

    def read(self, unit: Unit, interactive_tools: Collection[str]) -> Log:
        log = parse(unit.path, unit.size)
        if log and (log.header or not is_document(unit.path)):
            return log
        return output.parse(unit.path, unit.size)

    def annotate(self, search: Search) -> None:
        files, problems = search.sessions(), search.problems
        named = {alias for file in files for alias in file.children}
        for file in files:
            log, stem = file.log, original_path(file.path).removesuffix(".jsonl")
            if record := cowork.record_of(file.path):
                task = _beside(record, cowork.TaskRecord, problems)
                log.project = task.project if task else ""
            if not log.launcher:
                title = _beside(os.path.join(stem, "custom-title.json"), _Title, problems)
                if title and title.by == "user" and (name := clean_name(title.custom_title)):
                    log.side_names = [(parse_instant(title.at) or file.header.started or 0, name)]
            elif log.alias and log.alias not in named:  # a result within a subagent names no child
                launch = _beside(f"{stem}.meta.json", _Launch, problems)
                log.launching_call = clean_name(launch.tool_use_id) if launch else ""

    def link(self, files: list[LogFile], history: History) -> None:
        for file in files:
            cowork.leave_sandbox(file)
        part_requests(files)
        files[:] = without_logged_output(without_needless_stand_ins(files))
        super().link(files, history)
        history.problems += [*missing_subagents(files), *undated_output(files)]

    def link_further(self, files: list[LogFile]) -> None:
        link_forks([file for file in files if not file.log.relayed])
        _name_children(files)
        sessions = Enclosures([file for file in files if not file.log.launcher])
        for file in files:
            for child in file.children.values() if file.is_subagent else ():
                set_launcher(child, file)
            if file.log.launcher and (session := sessions.above(file)):
                date_copied_subagent(file, session)
                set_launcher(file, file.launcher or session)
        for file in files:
            if file.log.launcher and not file.launcher:  # what is left of a session stands for it
                file.header = replace(file.header, id=file.log.launcher)
        find_unlogged(files)


def _beside(path: str, shape: type[S], problems: list[Located]) -> S | None:
    is_there = os.path.exists(reachable(path))
    return read_record(path, shape, Code.INVALID_FIELD, problems) if is_there else None


def _name_children(files: list[LogFile]) -> None:
    """Give the runs that name no child the log that names their call."""
    by_call = {file.log.launching_call: file for file in reversed(files) if file.log.launching_call}
    for file in files if by_call else ():
        for _, note in file.log.run_notes():
            if not note.child and (child := by_call.pop(note.run, None)):
                note.child, file.children[child.log.alias] = child.log.alias, child


SOURCE = ClaudeSource()

"""The options that say what to read, and how. It imports little, as `--help` needs it."""

from dataclasses import dataclass
from pathlib import Path

from pisnap.sources.registry import PI


@dataclass(frozen=True, kw_only=True)
class Inputs:
    sources: tuple[str, ...] = ()
    logs: tuple[Path, ...] = ()
    homes: tuple[tuple[str, Path], ...] = ()  # of agents other than Pi, each with its source
    agent_dirs: tuple[Path, ...] = ()
    session_dirs: tuple[Path, ...] = ()
    project_dirs: tuple[Path, ...] = ()
    worklogs: tuple[Path, ...] = ()
    archives: tuple[Path, ...] = ()
    no_archive: bool = False
    no_discover: bool = False
    demo: bool = False

    config: Path | None = None
    no_cache: bool = False
    jobs: int | None = None

    @property
    def names_logs(self) -> bool:
        """Whether an option names what to read instead of this machine's logs."""
        folders = self.logs, self.agent_dirs, self.session_dirs, self.homes, self.archives
        return any(folders) or self.demo

    @property
    def named_agents(self) -> list[str]:
        """The agents that have an option of their own, which --source does not narrow."""
        of_pi = [PI] if self.agent_dirs or self.session_dirs else []
        return [*of_pi, *(name for name, _ in self.homes)]

"""The entry point: the command group, and how each kind of failure ends.

A command's module is imported when it is asked for, and imports nothing heavy until it runs.
"""

import gc
import io
import os
import sys
from collections import UserDict
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn, get_args

import click

from pisnap.cli.output import tell
from pisnap.errors import FileError, PisnapError, UsageError, reason
from pisnap.query import Target

_INTERRUPTED = 130
# The commands in each module of this package.
_MODULES = {
    "reports": ("snapshot", "json", "csv", "schema"),
    "views": ("daily", "weekly", "monthly", "tui"),
    "ui": ("ui",),
    "proof": ("render", "verify", "diff"),
    "check": ("check",),
    "archive": ("archive",),
    "books": ("close", "void"),
    "register": ("books",),
    "reconcile": ("reconcile",),
    "init": ("init",),
    "doctor": ("doctor",),
    "prices": ("prices",),
    "hooks": ("pi-package", "claude-plugin", "session-ended"),
}
# How `--help` lists them.
_TASKS = {
    "Look at usage": ("daily", "weekly", "monthly", "tui", "ui"),
    "Save a report": ("snapshot", "json", "csv", "render", "schema"),
    "Bill clients": ("init", "close", "void", "books"),
    "Check": ("verify", "reconcile", "check", "diff", "prices", "doctor"),
    "Keep your history": ("archive", "claude-plugin", "pi-package"),
}


class _LazyCommands(UserDict[str, Any]):
    """Commands by name. It holds the name of each one's module, and imports that on first use."""

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(f"pisnap.cli.{self.data[name]}"), name.replace("-", "_"))


class _Commands(click.Group):
    """The commands, with shortcuts: no command, `today` and `yesterday` run `tui`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = {"--", *(name for option in self.get_params(ctx) for name in option.opts)}
        # Shell completion parses resiliently, and after a bare `pisnap` should offer commands.
        is_bare = not args and not ctx.resilient_parsing
        if is_bare or (args and args[0].startswith("-") and args[0] not in own):
            args = ["tui", *args]
        elif args[:1] == ["help"]:
            args = [*args[1:2], "--help"]
        elif args[:1] in (["today"], ["yesterday"]):
            args = ["tui", f"--since={args[0]}", f"--until={args[0]}", *args[1:]]
        elif args and args[0] in get_args(Target) and not ctx.resilient_parsing:
            ways = f"`pisnap snapshot {args[0]}` for a page"
            if args[0] != "statement":
                ways = f"`pisnap tui {args[0]}` for the terminal, or {ways}"
            ctx.fail(f"`{args[0]}` names a report; type {ways}")
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, names in _TASKS.items():
            with formatter.section(task):
                summaries = {name: self.commands[name].get_short_help_str(80) for name in names}
                formatter.write_dl([(name.ljust(width), summaries[name]) for name in names])


@click.group(
    cls=_Commands,
    commands=_LazyCommands({name: module for module in _MODULES for name in _MODULES[module]}),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pisnap", message="pisnap %(version)s")
def pisnap() -> None:
    """Usage reports and client bills from the logs of Pi, Claude Code, Codex and OpenCode.

    Without a command, pisnap shows what today, this month and last month cost.

    \b
    See a sample report:  pisnap snapshot global --demo
    Save your own:        pisnap snapshot global --output report.html
    Start billing:        pisnap init
    Learn a command:      pisnap close --help
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        # Globs are for pisnap to match against logs, not for click to expand on Windows.
        code = pisnap.main(arguments, "pisnap", standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        message = " ".join(error.format_message().split())
        tell(f"{message} (see `{context.command_path if context else 'pisnap'} --help`)")
        return UsageError.exit_code
    except PisnapError as error:
        tell(*str(error).split("\n"))
        return error.exit_code
    except OSError as error:
        tell(f"{error.filename}: {reason(error)}" if error.filename else reason(error))
        return FileError.exit_code
    except MemoryError:
        tell("out of memory; try --jobs 1, or fewer folders")
        return FileError.exit_code
    except click.Abort:
        return _INTERRUPTED
    except RuntimeError as error:
        # Python 3.11 wraps a Ctrl-C that comes while an import is making a class.
        if isinstance(error.__cause__, KeyboardInterrupt):
            return _INTERRUPTED
        raise
    return code or 0


def _end_on_dropped_interrupt(dropped: "sys.UnraisableHookArgs") -> None:
    """End on a Ctrl-C that came during a finalizer, where Python would print it and go on."""
    if dropped.exc_type is KeyboardInterrupt:
        os._exit(_INTERRUPTED)
    sys.__unraisablehook__(dropped)


def run() -> NoReturn:
    sys.unraisablehook = _end_on_dropped_interrupt
    # A run makes many small objects and next to no cycles, so collecting only costs time.
    gc.disable()
    # Otherwise pydantic searches every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if isinstance(sys.stderr, io.TextIOWrapper):  # a pipe on Windows would get the code page
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # a closed pipe has been dealt with already
            stream.flush()
    # Every file is closed and every worker gone. Taking the interpreter apart would be slow.
    os._exit(code)

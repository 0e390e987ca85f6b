"""Write the manual's command reference from the help texts, with each shared option once."""

import re
from collections import Counter

import click

from pisnap.cli import options
from pisnap.cli.main import pisnap

Row = tuple[str, str]  # an option as `--help` spells it, and its description

_WIDTH = 96
_GROUPS = {
    "Range": options.ranges,
    "Filters": options.filters,
    "Input": options.sources,
    "Running": options.together(options.strict, options.running),
}


def reference() -> str:
    """A section for the shared options, and one for each command."""
    commands = {name: command for name, command in pisnap.commands.items() if not command.hidden}
    groups = {title: _rows(click.command()(add(lambda: None))) for title, add in _GROUPS.items()}
    uses = Counter(row for command in commands.values() for row in _rows(command))
    grouped = {row for rows in groups.values() for row in rows}
    others = [row for row, count in uses.items() if count > 1 and row not in grouped]

    sections = ["## Shared options"]
    for title, rows in (groups | {"Other": others}).items():
        text = click.HelpFormatter(width=_WIDTH)
        text.write_dl(rows)
        sections.append(f"### {title}\n\n{_block(text)}")
    sections += [_section(name, command, groups, others) for name, command in commands.items()]
    return "".join(f"\n{section}\n" for section in sections)


def _section(
    name: str, command: click.Command, groups: dict[str, list[Row]], others: list[Row]
) -> str:
    """A command's help, with its shared options only named."""
    own, shared = _rows(command), []
    for title, rows in groups.items():
        lacking = [_flag(row) for row in rows if row not in own]
        if len(lacking) < len(rows) / 2:
            own = [row for row in own if row not in rows]
            exception = f" (not {', '.join(lacking)})" if lacking else ""
            shared.append(f"[{title}](#{title.lower()}){exception}")
    shared += [_flag(row) for row in own if row in others]

    context = click.Context(command, info_name=f"pisnap {name}")
    text = click.HelpFormatter(width=_WIDTH)
    text.write_usage(context.command_path, " ".join(command.collect_usage_pieces(context)[1:]), "")
    command.format_help_text(context, text)
    if own := [row for row in own if row not in others]:
        with text.section("Options"):
            text.write_dl(own)
    command.format_epilog(context, text)
    return f"## {name}\n\n{_block(text)}" + f"\n\nShared: {', '.join(shared)}." * bool(shared)


def _rows(command: click.Command) -> list[Row]:
    context = click.Context(command)
    flags = (param for param in command.params if isinstance(param, click.Option))
    return [row for flag in flags if (row := flag.get_help_record(context))]


def _flag(row: Row) -> str:
    return f"`{re.findall(r'--[a-z-]+', row[0])[0]}`"


def _block(text: click.HelpFormatter) -> str:
    lines = (line.rstrip() for line in text.getvalue().rstrip().splitlines())
    return "\n".join(["```", *lines, "```"])

"""The command line that makes a report, as its page shows it."""

import shlex

from pisnap.report.dto.report import Report


def command_parts(report: Report) -> list[str]:
    """The command, then each option with its value."""
    options = report.options
    words = ["pisnap", "snapshot", report.target]
    if report.target == "session":
        words.append(options.session or "")
    sources = sorted(source.name for source in report.sources)
    pairs = [
        ("--scope", report.target == "current" and options.scope),
        ("--from", options.first),
        ("--to", options.last),
        ("--as-of", options.as_of and options.as_of.isoformat()),
        ("--tz", report.range.timezone),
        *(("--project", glob) for glob in options.projects),
        *(("--model", glob) for glob in options.models),
        ("--client", options.client),
        *(("--branch", glob) for glob in options.branches),
        *(("--person", name) for name in options.people),
        *(("--session", id) for id in options.sessions),
        ("--reference", options.reference),
        ("--replaces", options.replaces),
        *(("--what-if", models) for models in options.what_if),
        ("--theme", options.theme),
        *(("--source", name) for name in sources if sources != ["pi"]),
    ]
    given = [shlex.join((flag, str(value))) for flag, value in pairs if value]
    if options.redact:
        given.append("--redact")
    return [shlex.join(words), *given]

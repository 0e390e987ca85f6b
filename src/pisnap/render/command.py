"""The command line that makes a report, as its page shows it."""

import shlex

from pisnap.report.dto.report import Report


def command_line(report: Report) -> str:
    options = report.options
    words = ["pisnap", "snapshot", report.target]
    if report.target == "session":
        words.append(options.session or "")
    pairs = [
        ("--scope", report.target == "current" and options.scope),
        ("--from", options.first),
        ("--to", options.last),
        ("--tz", report.range.timezone),
        *(("--project", glob) for glob in options.projects),
        *(("--model", glob) for glob in options.models),
        ("--theme", options.theme),
    ]
    words += [word for flag, value in pairs if value for word in (flag, str(value))]
    return shlex.join(words + ["--redact"] * options.redact)

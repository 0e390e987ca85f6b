"""`pisnap check`."""

from typing import Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.output import say
from pisnap.errors import UsageError


@click.command(short_help="Test limits on cost, errors and budgets, for CI.")
@click.option(
    "--max-cost", type=options.AMOUNT, metavar="USD", help="Fail if the total cost is above this."
)
@click.option(
    "--max-error-rate",
    type=options.AMOUNT,
    metavar="PERCENT",
    help="Fail if more than this share of responses and tool calls went wrong.",
)
@click.option(
    "--max-unpriced",
    type=click.IntRange(min=0),
    metavar="TOKENS",
    help="Fail if more than this many tokens have no price. Cost limits tolerate that many.",
)
@click.option("--no-unassigned", is_flag=True, help="Fail if any work belongs to no client.")
@click.option("--allow-empty", is_flag=True, help="Pass even if a filter or the range has no work.")
@options.text_format
@options.ranges
@options.filters
@options.sources
@options.strict
@options.running
def check(format: str, **given: Any) -> int:
    """Test limits (gates) for CI. Each gets a line, and the exit code is 1 if any is exceeded.

    Each client's `budget` in pisnap.toml is a gate too. A gate also fails on what it cannot see:
    a hosted model with no price, logs that hide usage, or a filter that matches nothing.
    Markdown is a summary for a pull request: the gates, and the cost by model and agent.

    \b
    Examples:
      pisnap check --month 2026-11 --max-cost 500 --max-unpriced 0
      pisnap check --logs claude.jsonl --max-cost 5 --format markdown
    """
    from pisnap.cli.job import Job
    from pisnap.render.check import as_markdown, as_text

    limits = pisnap.Limits(**{name: given.pop(name) for name in vars(pisnap.Limits())})
    job = Job(options.GivenOptions(**given))
    history = job.load()
    report = job.project(history)
    gates = pisnap.check(report, limits, job.config)
    job.tell_mistakes(history)
    if not gates and not job.options.strict:
        raise UsageError("nothing to check; give a limit such as --max-cost, or a client's budget")
    say(*(as_markdown(report, gates) if format == "markdown" else as_text(gates)))
    return 0 if all(gate.passed for gate in gates) else 1

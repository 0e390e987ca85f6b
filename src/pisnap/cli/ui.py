"""The command that serves reports to a browser."""

import gc
import signal
import threading
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from pisnap.cli import options
from pisnap.cli.console import say, tell

if TYPE_CHECKING:
    from pisnap.facts.history import Scope
    from pisnap.ui.reports import Logs


@click.command()
@options.ranges
@options.filters
@options.scope
@options.theme
@options.no_open
@options.sources
@options.running
def ui(no_open: bool, **shared: Any) -> None:
    """Browse the reports on 127.0.0.1, until Ctrl-C.

    The URL is printed, and is a secret: whoever has it on this machine can read the
    reports. Ranges and filters set where the pages start.

    \b
    Example:
      pisnap ui --preset 30 --theme dark
    """
    from pisnap.cli.snapshots import open_browser
    from pisnap.ui.server import serve

    def announce(url: str) -> None:
        tell("serving to this machine only; press Ctrl-C to stop")
        say(url)
        if not no_open:  # some browsers' commands return only when the window is closed
            threading.Thread(target=open_browser, args=[url], daemon=True).start()

    logs = _warmed_logs(options.Options(**shared))
    gc.enable()  # it is off for the sake of short runs
    with suppress(KeyboardInterrupt):
        # SIGINT too, which a shell turns off for what it starts in the background.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        serve(logs, announce, warn=lambda message: tell(*message.split("\n")))


def _warmed_logs(given: options.Options) -> "Logs":
    """Fail now if nothing can be served, and fill the cache while it is still safe to fork."""
    from pisnap.cli.job import Job
    from pisnap.ui.reports import Logs

    job = Job(replace(given, scope=None))
    job.load()

    def afresh(scope: "Scope | None" = None) -> Job:
        """For one request. It has no workers, as a process with threads must not fork."""
        return Job(replace(given, jobs=1, scope=scope or given.scope), "current")

    return Logs(
        locations=job.locations,
        reading=afresh().reading,
        query=job.query,
        read_config=lambda: afresh().config,
        load_current=lambda scope: afresh(scope).load(),
    )

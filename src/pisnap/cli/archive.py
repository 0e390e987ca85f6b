"""`pisnap archive`."""

import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pisnap.cli import options
from pisnap.cli.output import check_outside_logs, say, tell
from pisnap.errors import FileError, UsageError

if TYPE_CHECKING:
    from pisnap.cli.job import Job


@click.command(short_help="Save your usage, so that it outlives deleted logs.")
@click.option("--person", metavar="NAME", help="Record that these logs are this person's.")
@click.option(
    "--formerly", metavar="NAME", help="Rename the person NAME to the one given by --person."
)
@click.option("--forget", metavar="ID", help="Take this session out of the archives and the cache.")
@options.sources
@options.strict
@options.running
def archive(person: str | None, formerly: str | None, forget: str | None, **shared: Any) -> None:
    """Save the logs' usage and times in your data folder, and in any archive named or configured.

    An archive holds no prompt or output. Copying one into another merges them.

    \b
    Example:
      pisnap archive --archive ~/team-archive --person Ann
    """
    from pisnap.cli.job import Job
    from pisnap.facts.problems import ARCHIVE_GONE
    from pisnap.facts.text import printable
    from pisnap.store.archive.corrections import rename_person
    from pisnap.workspace.places import usual_locations

    job = Job(given := options.GivenOptions(**shared))
    config = job.config
    if given.demo:
        _check_apart_from_own(given)
    if forget is not None:
        say(f"Forgot session {job.workspace.forget(forget)}.")
        say("Its log counts for as long as it exists.")
        return
    folder = _destination(job)
    if person is not None and not (person := printable(person).strip()):
        raise UsageError("--person cannot be empty")
    if formerly is not None and not person:
        raise UsageError("--formerly needs the new name: --person NAME")
    if person and not folder:
        raise UsageError("--person needs an archive to share: --archive DIR")
    # `logs` and [people] hold other people's work, which --person must neither name nor copy.
    own = config.model_copy(update={"logs": (), "people": {}}) if person else config
    logs = job.workspace.locations_with(replace(given, archives=()), own, keeps_all=True)
    if folder:
        inputs = replace(logs, archives=(), kept_archive=None)
        check_outside_logs(folder / "log", inputs, usual_locations())
    if logs.lost_archives and not given.archives:
        raise FileError(
            f"{folder}: {ARCHIVE_GONE}. Connect its drive or, to start it again, "
            f"run `pisnap archive --archive {shlex.quote(str(folder))}`"
        )
    job.locations = replace(logs, kept_archive=folder, lost_archives=())
    if person and folder:
        job.reading = replace(job.reading, person_of=lambda path: config.person_of(path) or person)
        if formerly is not None:
            rename_person(folder, formerly, person)
    _save_and_sum_up(job, folder, person)


def _destination(job: "Job") -> Path | None:
    """The archive to save in besides the data folder's, if there is one."""
    given, setting = job.options, job.config.archive
    if len(given.archives) > 1:
        raise UsageError("name one archive: with --archive DIR, or as `archive` in pisnap.toml")
    if not given.archives and (given.no_archive or setting is False):
        why = "--no-archive" if given.no_archive else f"`archive = false` in {job.config_file}"
        raise UsageError(f"{why} keeps nothing; remove it, or name an archive with --archive DIR")
    return given.archives[0] if given.archives else Path(setting) if setting else None


def _save_and_sum_up(job: "Job", folder: Path | None, person: str | None) -> None:
    """Loading saves the logs. Say what the archive now holds, and what may be a surprise."""
    from pisnap.formats import plural
    from pisnap.sources.registry import TITLES
    from pisnap.store.archive.folder import ArchiveFolder

    held = ArchiveFolder(folder, job.reading.cache, []).sources() if folder else set()
    history = job.read()
    if history.unarchived:
        raise FileError(history.unarchived[0])
    job.vetted(history)
    present = [file for file in history.files if not file.is_archived]
    gone = len(history.files) - len(present)
    folder = folder or job.locations.data_archive
    say(f"{folder} holds {plural(len(history.files), 'log')}; {gone:,} of them are only there.")
    for source in sorted({file.producer.name for file in history.files} - held) if held else ():
        say(f"Added {TITLES[source]}, which it did not hold before.")
    named = (file.path for file in present if person and job.reading.person_of(file.path) == person)
    for owner, count in Counter(history.owners.get(path, "") for path in named).items():
        if owner not in ("", person):
            tell(
                f"{owner} keeps {plural(count, 'log')} that the archive had under that name; "
                f"if it is your own former name, add --formerly {shlex.quote(owner)}"
            )


def _check_apart_from_own(given: options.GivenOptions) -> None:
    """Keep the sample out of the configured archive, where its work would be billed."""
    from pisnap.cli.job import Job

    own = Job(replace(given, demo=False)).config.archive
    if not given.archives or (own and Path(own).resolve() == given.archives[0].resolve()):
        raise UsageError("--demo needs an archive apart from your own: --archive demo-archive")

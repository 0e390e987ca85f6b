"""Making a saved report again from the logs, for `verify`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pisnap
from pisnap.cli.job import Job, id_or_path
from pisnap.cli.options import Options
from pisnap.errors import FileError, UsageError
from pisnap.loading.choose import Catalogue
from pisnap.proof.saved import DamagedReport
from pisnap.proof.verify import Recipe, Verdict, open_saved


def verdict_on(file: Path, data: bytes, options: Options, session: str | None) -> Verdict:
    try:
        saved = open_saved(data)
    except DamagedReport as damage:
        return Verdict(False, str(damage), [])
    except FileError as error:
        raise FileError(f"cannot open {file}: {error}") from None
    job = Job(options)
    recipe = _restated(saved.recipe, job, session)
    job.query = recipe.query
    verdicts = []
    try:
        for history in _histories(job, recipe):
            verdicts.append(saved.judge(job.project(history)))
            if verdicts[-1].holds:
                return verdicts[-1]
    except FileError as error:
        return Verdict(False, "the logs are missing", str(error).split("\n"))
    return verdicts[0]


def _restated(recipe: Recipe, job: Job, session: str | None) -> Recipe:
    """A redacted file shows pseudonyms for its own options, so the user must give them again."""
    query, given = recipe.query, job.query
    hidden = {
        "--project": query.projects and not given.projects,
        "--model": query.models and not given.models,
        "--client": query.client and not given.client,
        "--session": (recipe.session or "").startswith("id-") and not session,
    }
    if query.redact and any(hidden.values()):
        flags = " and ".join(flag for flag, is_hidden in hidden.items() if is_hidden)
        raise UsageError(f"the file is redacted; give the {flags} that it was made with")
    query = replace(
        query,
        projects=given.projects or query.projects,
        models=given.models or query.models,
        client=given.client or query.client,
    )
    return Recipe(query, recipe.session and (session or recipe.session), recipe.scope)


def _histories(job: Job, recipe: Recipe) -> Iterator[pisnap.History]:
    """An id may stand for several files, and a report may have been made from just one."""
    if recipe.session is None:
        yield job.load()
        return
    wanted = id_or_path(recipe.session)
    candidates = [wanted]
    if isinstance(wanted, str):
        sessions = Catalogue(job.locations).with_id(wanted)
        files = [Path(file.path) for files in sessions.values() for file in files]
        if len(sessions) > 1:  # the id alone would be refused as ambiguous
            candidates = []
        if len(files) > 1:
            candidates += files
    for candidate in candidates:
        yield job.load_session(candidate, recipe.scope)

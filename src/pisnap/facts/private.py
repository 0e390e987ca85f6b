"""What a log's facts must not keep: a cloud account in a model's name, and a name from a prompt.

These rules apply after reading, so that they hold for every agent and for what was archived.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from pisnap.facts.log import Action, Log, RunNote
from pisnap.facts.tally import Tally, totals_by_model

# Codex names a thread after a prompt, and records that just as it does a name that a user chose.
# Those names are no longer read, but archives may hold them.
_NAMED_BY_PROMPTS = ("codex",)

_ARN = r"arn:aws[\w-]*:[\w-]+:[\w*-]*:"
_ACCOUNTS = [
    (re.compile(pattern, re.IGNORECASE), kept)
    for pattern, kept in (
        # An ARN as it stands in a URL.
        (r"arn%3A\S+", lambda arn: re.sub("(?i)%2F", "/", re.sub("(?i)%3A", ":", arn[0]))),
        # Bedrock: these two end in the model's own id. Any other ARN loses only its account.
        (rf"{_ARN}\d*:(?:foundation-model|inference-profile)/", ""),
        (rf"({_ARN})\d+", r"\1"),
        # Vertex AI and the Gemini API
        (r"(?<![^/])projects/[^/]+/(?:locations/[^/]+/)?publishers/[^/]+/models/", ""),
        (r"(?<![^/])projects/[^/]+/(?:locations/[^/]+/|(?=\w+/))", ""),
        # Azure, by a resource's id or its host
        (r"(?:azureml:/+)?(?<![^/])subscriptions/[\da-f-]{36}/(?:.*/)?", ""),
        (r"(?:https?://)?[\w.-]+\.azure(?:-api)?\.(?:com|us|cn|net)\b(?:/(?:.*/)?)?", ""),
        # Fireworks, whose own account holds the public models
        (r"(?<![^/])accounts/(?!fireworks/)[^/]+/", ""),
    )
]


@lru_cache(maxsize=4096)
def without_account(model: str) -> str:
    """A model's name, or a glob for one, less the cloud account, project or resource in it."""
    for pattern, kept in _ACCOUNTS:
        model = pattern.sub(kept, model)
    return model


def remove_private(source: str, log: Log) -> None:
    """Take cloud accounts, and names that were made from prompts, out of a source's log."""
    if source in _NAMED_BY_PROMPTS:
        log.side_names = []
    log.actions = list(map(_action, log.actions))
    log.checkpoints = [
        replace(point, model=without_account(point.model)) for point in log.checkpoints
    ]
    log.running_totals = [
        replace(running, by_model=_by_model(running.by_model)) for running in log.running_totals
    ]
    log.unlogged = {step: _by_model(tallies) for step, tallies in log.unlogged.items()}
    log.runs = {step: list(map(_note, notes)) for step, notes in log.runs.items()}
    log.summaries = {
        step: [replace(summary, action=_action(summary.action)) for summary in summaries]
        for step, summaries in log.summaries.items()
    }


def _action(action: Action) -> Action:
    return replace(action, model=without_account(action.model))


def _note(note: RunNote) -> RunNote:
    return replace(note, model=without_account(note.model))


def _by_model(tallies: Mapping[str, Tally]) -> dict[str, Tally]:
    return totals_by_model((without_account(model), tally) for model, tally in tallies.items())

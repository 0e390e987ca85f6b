"""Counting saved output once beside its session's logs.

Output lacks the id from which a log's keys are made, so their requests are matched by the size of
the prompt or the time. A turn is the unit, as only its sum has the true counts.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pisnap.facts.history import LogFile
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.log import PAID, Kind, Log
from pisnap.sources.claude.repeated_ids import prompt_counts


def without_logged_output(files: Sequence[LogFile]) -> list[LogFile]:
    """These files, less the outputs that logs hold in full. Other repeats are marked."""
    outputs: defaultdict[str, list[LogFile]] = defaultdict(list)
    for file in files:
        if file.log.relayed:
            outputs[file.header.id].append(file)
    if not outputs:
        return list(files)
    logs: defaultdict[str | None, list[LogFile]] = defaultdict(list)
    for file in files:
        if not file.log.relayed:
            for session in {file.log.launcher or file.header.id, file.header.parent}:
                logs[session].append(file)
    for session, family in outputs.items():
        for output in family:
            _mark_repeats(output, logs[session])
        _mark_carried_totals(family, logs[session])
    _mark_copies(files)
    return [
        file
        for file in files
        if not file.log.relayed or len(file.repeated_steps) < file.log.steps.rows
    ]


def _mark_repeats(output: LogFile, logs: Sequence[LogFile]) -> None:
    """Mark each turn as a repeat: in the output if the logs have all of it, or else in them."""
    logged = [
        (file, step, file.log.steps.at[step], prompt)
        for file in logs
        for step, prompt in prompt_counts(file.log).items()
        if file.header.parent != output.header.id or file.log.steps.at[step] < file.header.born
    ]
    times, prompts = {at for _, _, at, _ in logged}, {prompt for *_, prompt in logged}
    at, own = output.log.steps.at, prompt_counts(output.log)
    for turn in _turns(output.log) if logged else ():
        start, end = at[turn[0]], max(at[turn.start : turn.stop])
        sent = {step: own[step] for step in turn if any(own.get(step, ()))}
        # Where only a turn's end is known, that is just after its last response.
        if start > max(times) + (0 if sent and start < end else MINUTE_MS):
            continue
        if all(at[step] in times or prompt in prompts for step, prompt in sent.items()):
            output.repeated_steps |= set(turn)
            continue
        sizes, ends = set(sent.values()), {at[step] for step in sent}
        for file, step, then, prompt in logged:
            is_shown = then in ends or (prompt in sizes and (then <= end or start == end))
            # A turn's sum also has the requests of subagents that its lines leave out.
            if is_shown or (file.log.launcher and start <= then <= end):
                file.repeated_steps |= {step}


def _mark_copies(files: Sequence[LogFile]) -> None:
    """Mark forks' copies of the turns that an output counts, lest a larger copy count too."""
    won: set[int] = set()
    for file in files:
        keys, repeated = file.log.steps.key, file.repeated_steps
        steps = set(range(len(keys))) - repeated if file.log.relayed else repeated
        won.update(keys[step] for step in steps if keys[step] & PAID)
    for file in files:
        if not (file.log.relayed or won.isdisjoint(keys := file.log.steps.key)):
            file.repeated_steps |= {step for step, key in enumerate(keys) if key in won}


def _mark_carried_totals(outputs: Sequence[LogFile], logs: Sequence[LogFile]) -> None:
    """Leave out what a total has beyond its turn, if an earlier run of the session explains it."""
    rests = {
        (file, step): file.log.requests.tokens_by_step()[step]
        for file in outputs
        for step, action in enumerate(file.log.steps.action)
        if file.log.actions[action].kind is Kind.SUBAGENT
    }
    sizes = {file: tokens for (file, _), tokens in rests.items()}
    first = min(outputs, key=lambda file: (file.header.started or 0, sizes.get(file, 0)))
    for file, step in rests:
        follows_log = any(
            (log.header.started or 0) + MINUTE_MS < file.log.steps.at[0] for log in logs
        )
        if follows_log or file.log.steps.key[0] != first.log.steps.key[0]:
            file.repeated_steps |= {step}


def _turns(log: Log) -> Iterator[range]:
    return (range(*pair) for pair in pairwise([*sorted(log.relayed), log.steps.rows]))

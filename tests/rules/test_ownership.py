"""Which log owns a step that several hold. An odd key is a paid request's; an even one is not."""

from pisnap.facts.history import Origin, Producer
from pisnap.facts.tally import flat_tally
from pisnap.ledger.ownership import settle_ownership
from tests.rules.values import at, log_file

PARENT = [(1, 1), (3, 2)]
FROM_PARENT = Origin("parent", at(0), "w-app")
INEXACT = Producer("inexact", "Inexact")


def owned(*files):
    """The keys that each log owns, for logs in order of seniority."""
    keys = {file: [] for file in files}
    for holding in settle_ownership(files):
        if not holding.is_copy:
            keys[holding.file] += (holding.file.log.steps.key[step] for step in holding.steps)
    return list(keys.values())


def fork(id, own_key, **options):
    return log_file(id, [*PARENT, (own_key, 11)], born=10, origin=FROM_PARENT, **options)


def test_the_log_that_wrote_a_step_owns_it_whatever_the_order():
    parent, child = log_file("parent", PARENT), fork("fork", 5)
    assert owned(parent, child) == [[1, 3], [5]]
    assert owned(child, parent) == [[5], [1, 3]]


def test_the_elder_of_two_forks_stands_in_for_a_missing_parent():
    assert owned(fork("elder", 5), fork("younger", 7)) == [[1, 3, 5], [7]]


def test_a_fork_in_the_parents_folder_beats_an_elder_one_elsewhere():
    assert owned(fork("elder", 5, cwd="/w/other"), fork("younger", 7)) == [[5], [1, 3, 7]]


def test_a_backup_owns_only_what_the_log_lacks():
    assert owned(log_file("a", PARENT), log_file("a", [*PARENT, (5, 3)])) == [[1, 3], [5]]


def test_a_repeat_within_one_log_counts():
    assert owned(log_file("a", [(1, 1), (1, 1)])) == [[1, 1]]


def test_strangers_share_a_step_only_if_they_share_a_paid_one():
    first = log_file("a", [(2, 1), (1, 2)])
    assert owned(first, log_file("b", [(2, 1), (3, 2)])) == [[2, 1], [2, 3]]
    assert owned(first, log_file("b", [(2, 1), (1, 2)])) == [[2, 1], []]


def test_of_a_request_that_was_copied_while_it_streamed_the_fuller_copy_counts():
    early, late = (
        log_file(id, [(1, minute)], tallies=[flat_tally(10, output, 0, 0, 0)], producer=INEXACT)
        for id, minute, output in (("a", 1, 5), ("b", 3000, 80))
    )
    assert owned(early, late) == [[], [1]]

"""Work that a client is shown, and not charged for."""

from datetime import date

from pisnap.config.clients import Client, NoCharge
from pisnap.ledger.filters import matches_branch
from pisnap.ledger.model import Attribution
from pisnap.ledger.projects import matches_project
from pisnap.ledger.spend import Spend


def waives(rule: NoCharge, whose: Attribution, git_branch: str, day: date) -> bool:
    return (
        rule.holds_on(day)
        and whose.session.id.startswith(rule.session or "")
        and (rule.project is None or matches_project(rule.project, whose.project))
        and (rule.branch is None or matches_branch(rule.branch, git_branch))
    )


def waiver_of(client: Client, whose: Attribution, git_branch: str, day: date) -> NoCharge | None:
    return next((rule for rule in client.no_charge if waives(rule, whose, git_branch, day)), None)


def waiver_of_spend(client: Client, spend: Spend) -> NoCharge | None:
    return waiver_of(client, spend.stretch.attribution, spend.stretch.git_branch.name, spend.day)

"""A small studio's November, and a contract for each kind of statement page."""

from pathlib import Path

from tests.support import configure
from tools.pilog import GPT, SONNET, Log

LOGS = ("--session-dir", "logs")
STATEMENT = ("statement", *LOGS, "--client", "acme", "--month", "2026-11")

_STUDIO = """
timezone = "UTC"
[issuer]
name = "Example Studio"
address = ["1 High Street", "Leeds"]
tax_id = "GB000000000"
[people]
Ann = "logs/ann"
Bo = "logs/bo"
[clients.acme]
projects = "/home/dev/acme-*"
"""
_LONG = "Donaudampfschifffahrtselektrizitätenhauptbetriebswerkbauunterbeamtengesellschaft"

CONTRACTS = {
    "usage": 'name = "Acme"\nmarkup_percent = 15',
    "tasks": """
        name = "Acme SL"
        language = "es"
        currency = "EUR"
        exchange = "0.92"
        rate = { "2026-01-01" = "90", "2026-11-10" = "100" }
        person_rates = { Bo = "120" }
        rounding = { minutes = 15, mode = "up", per = "task" }
        itemise = "person"
        tax_percent = 21
        tax_label = "IVA"
    """,
    "everything": """
        name = "Acme SARL"
        address = ["1 rue de l’Exemple", "75001 Paris"]
        tax_id = "FR00000000000"
        language = "fr"
        currency = "EUR"
        exchange = { "2026-11" = "0.92" }
        rate = "100"
        time = "attended"
        retainer = { fee = "90", hours = "1" }
        rounding = { minutes = 6, mode = "nearest", per = "day" }
        markup_percent = 10
        tax_percent = 20
        itemise = "ticket"
        show_sessions = true
        notes = ["Payable à 30 jours."]
        no_charge = [{ session = "botched", reason = "Notre erreur" }]
        adjustments = [
            { date = 2026-11-20, text = "Avoir", amount = "-25" },
            { date = 2026-11-21, text = "Réunion annulée", hours = "-0.5" },
            { date = 2026-11-30, text = "Geste commercial", percent = "-10" },
        ]
        [subscriptions.plus]
        name = "ChatGPT Plus"
        fee = "20"
        providers = ["openai"]
    """,
    "yen": """
        name = "株式会社アクメ"
        language = "ja"
        currency = "JPY"
        exchange = "153.75"
        rate = "280000"
        rounding = { minutes = 6, mode = "down", per = "task" }
        person_rates = { Bo = "320000" }
        tax_percent = 10
        tax_label = "消費税"
    """,
    "long": f"""
        name = "{_LONG} mbH & Co. KG"
        address = ["{_LONG}straße 1", "80331 München"]
        language = "de"
        currency = "EUR"
        exchange = "0.92"
        rate = "987654.32"
        person_rates = {{ Bo = "1234567.89" }}
        itemise = "session"
        show_sessions = true
        tax_percent = 19
        adjustments = [{{ date = 2026-11-30, text = "{_LONG}", percent = "-2.5" }}]
    """,
}


def sitting(start, project, name, minutes, model=SONNET, id=None):
    """A session with a task of each length, five minutes apart."""
    log = Log(start, f"/home/dev/{project}", id=id)
    log.add("session_info", 0, name=name)
    for length in minutes:
        log.prompt(300_000)
        log.reply((round(length * 40_321), 4_321, 0, 0), model, took_ms=round(length * 60_000))
    return log


def agree(terms):
    configure(_STUDIO + terms)


def set_up(terms):
    """Write the studio's logs and its pisnap.toml, with these terms for Acme."""
    for person, log in [
        ("ann", sitting("2026-11-02T09:00", "acme-api", "ACME-1 Export", [9.5, 8.25, 7])),
        ("ann", sitting("2026-11-12T09:00", "acme-web", "ACME-2 Login", [9, 9.9, 3.1, 8])),
        ("ann", sitting("2026-11-13T09:00", "acme-web", "Oops", [6], id="botched")),
        ("bo", sitting("2026-11-12T14:00", "acme-api", _LONG, [9.2, 7.7, 9], GPT)),
        ("bo", sitting("2026-11-23T14:00", "acme-api", "ACME-1 Review", [8, 9, 9.4])),
    ]:
        log.write(Path("logs", person))
    agree(terms)

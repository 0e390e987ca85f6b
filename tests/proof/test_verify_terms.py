"""`verify` on statements in each language and with each term."""

from pathlib import Path

import pytest

from pisnap.render.seal import BLANK, sealed
from tests.studio import CONTRACTS, LOGS, STATEMENT, agree, set_up
from tests.support import ROOT

LANGUAGES = ("en", "de", "es", "fr", "ja")
FILES = {"saved.html": "snapshot", "saved.json": "json"}


def in_language(language):
    return CONTRACTS["everything"].replace('language = "fr"', f'language = "{language}"')


def save(cli, terms):
    set_up(terms)
    for name, command in FILES.items():
        cli.output(command, *STATEMENT, "-o", name)


def resealed(html):
    """As a forger who knows how the checksum is made would leave it."""
    start = html.index('id="seal">') + len('id="seal">')
    return sealed((html[:start] + BLANK + html[start + len(BLANK) :]).encode())


@pytest.mark.parametrize(
    "terms",
    [*CONTRACTS.values(), *map(in_language, LANGUAGES)],
    ids=[*CONTRACTS, *LANGUAGES],
)
def test_an_honest_statement_passes(cli, terms):
    save(cli, terms)
    for name in FILES:
        assert "this very file" in cli.output("verify", name, *LOGS).decode()
    # Another release of Babel may put other spaces in numbers and dates.
    html = Path("saved.html").read_text("utf-8")
    Path("saved.html").write_bytes(resealed(html.replace("\xa0€", "\u202f€")))
    assert cli("verify", "saved.html", *LOGS).code == 0


@pytest.mark.parametrize(
    "saved",
    sorted((ROOT / "tests" / "released").glob("*/reports/*.json")),
    ids=lambda path: f"{path.parent.parent.name}/{path.name}",
)
def test_the_page_rendered_from_released_json_passes(cli, saved):
    release = saved.parent.parent
    cli.output("render", saved, "-o", "page.html")
    logs = "--agent-dir", release / "agent", "--project-dir", release / "projects" / "acme-api"
    result = cli("verify", "page.html", *logs, "--config", release / "pisnap.toml")
    assert result.code == 0, result.text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("211,50", "111,50"),
        ("-25,00", "25,00"),
        ("1,50 h", "2,50 h"),
        ("Comprend 1 h", "Comprend 2 h"),
        ("20 nov.", "21 nov."),
        ("novembre", "octobre"),
        ("ACME-2<", "ACME-3<"),
        ("Notre erreur", "Votre erreur"),
        ("30 jours", "3 jours"),
        ("FR00000000000", "FR00000000001"),
    ],
)
def test_an_edit_fails_even_with_a_new_checksum(cli, old, new):
    save(cli, CONTRACTS["everything"])
    html = Path("saved.html").read_text("utf-8")
    assert old in html
    Path("saved.html").write_bytes(resealed(html.replace(old, new)))
    assert cli("verify", "saved.html", *LOGS).code == 1


CHANGES = [
    ('rate = "100"', 'rate = "120"', "the hourly rate was 100 and is now 120"),
    ('fee = "90"', 'fee = "95"', "the retainer was 90 for 1 h and is now 95 for 1 h"),
    ('hours = "1" ', 'hours = "1.5" ', "the retainer was 90 for 1 h and is now 90 for 1.5 h"),
    ('"0.92"', '"0.95"', "the exchange rate to EUR for November 2026 was 0.92 and is now 0.95"),
    ("markup_percent = 10", "markup_percent = 12", "the markup was 10% and is now 12%"),
    ("tax_percent = 20", "tax_percent = 21", "the tax was 20% Tax and is now 21% Tax"),
    ("minutes = 6", "minutes = 15", 'the rounding was "nearest to a multiple of 6 minutes'),
    ('"attended"', '"agent"', "the kind of time was attended"),
    ('"-25"', '"25"', 'the adjustment "Avoir" was -25 and is now 25'),
    ('"-0.5"', '"-1"', 'the adjustment "Réunion annulée" was -0.5 h and is now -1 h'),
    ('"-10"', '"-5"', 'the adjustment "Geste commercial" was -10% and is now -5%'),
    ("no_charge =", "# no_charge =", 'the work at no charge was "Notre erreur" and is now none'),
    ('"ticket"', '"person"', "the itemisation was by ticket and is now by person"),
    ("30 jours", "60 jours", 'the wording of the notes was "Payable à 30 jours."'),
    ("FR00000000000", "FR00000000001", "the client was Acme SARL"),
    ('fee = "20"', 'fee = "30"', "a subscription's fee changed"),
]


@pytest.mark.parametrize("language", ["en", "fr", "ja"])
@pytest.mark.parametrize(("old", "new", "reason"), CHANGES, ids=[one[1] for one in CHANGES])
def test_the_term_that_changed_is_named(cli, language, old, new, reason):
    save(cli, in_language(language))
    agree(in_language(language).replace(old, new))
    for name in FILES:
        result = cli("verify", name, *LOGS)
        verdict = result.text.splitlines()[0]
        assert (result.code, reason in verdict) == (1, True), verdict
        assert "the logs changed" not in verdict
        assert verdict.count(" and is now ") == 1, verdict


def test_a_change_of_language_is_named(cli):
    save(cli, in_language("de"))
    agree(in_language("ja"))
    for name in FILES:
        verdict = cli("verify", name, *LOGS).text.splitlines()[0]
        assert "not the logs" in verdict
        assert "the language was de and is now ja" in verdict
        assert "the issuer" not in verdict

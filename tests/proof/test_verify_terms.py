"""`verify` on statements in each language and with each term."""

from pathlib import Path

import pytest

from pisnap.render.seal import BLANK, sealed
from tests.studio import CONTRACTS, LOGS, STATEMENT, agree, set_up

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
def test_an_edit_does_not_pass_even_with_a_new_checksum(cli, old, new):
    save(cli, CONTRACTS["everything"])
    html = Path("saved.html").read_text("utf-8")
    assert old in html
    Path("saved.html").write_bytes(resealed(html.replace(old, new)))
    assert cli("verify", "saved.html", *LOGS).code == 4


CHANGES = [
    ('rate = "100"', 'rate = "120"'),
    ('fee = "90"', 'fee = "95"'),
    ('hours = "1" ', 'hours = "1.5" '),
    ('"0.92"', '"0.95"'),
    ("markup_percent = 10", "markup_percent = 12"),
    ("tax_percent = 20", "tax_percent = 21"),
    ("minutes = 6", "minutes = 15"),
    ('"attended"', '"agent"'),
    ('"-25"', '"25"'),
    ('"-0.5"', '"-1"'),
    ('"-10"', '"-5"'),
    ("no_charge =", "# no_charge ="),
    ('"ticket"', '"person"'),
    ("30 jours", "60 jours"),
    ("FR00000000000", "FR00000000001"),
    ('fee = "20"', 'fee = "30"'),
]


@pytest.mark.parametrize(("old", "new"), CHANGES, ids=[new for _, new in CHANGES])
def test_a_statement_fails_once_a_term_has_changed(cli, old, new):
    save(cli, CONTRACTS["everything"])
    agree(CONTRACTS["everything"].replace(old, new))
    for name in FILES:
        assert cli("verify", name, *LOGS).code == 1

"""What `init` proposes, and the way from there to a first bill."""

import json
import shlex
import tomllib
from datetime import date
from pathlib import Path

import pytest

from pisnap.cli.job import Job
from pisnap.config.grouping import proposed_clients
from tests.agent_logs import Claude, Codex
from tests.contracts import task
from tests.manual import blocks
from tests.support import write
from tools.opencodelog import Database, usage

HOME = "/home/ann"


def clients(*folders):
    """For folders below the home, each proposed client's."""
    proposal = proposed_clients([f"{HOME}/{folder}" for folder in folders], {}, HOME)
    return {
        name: " ".join(path.removeprefix(f"{HOME}/") for path in paths)
        for name, paths in proposal.clients
    }


@pytest.mark.parametrize(
    ("folders", "wanted"),
    [
        ("acme-api acme-web shop", {"acme": "acme-api acme-web", "shop": "shop"}),
        ("code/acme code/acme_docs", {"acme": "code/acme code/acme_docs"}),
        ("acme-api acme-loyalty", {"acme": "acme-api acme-loyalty"}),
        ("acme/api acme/web beta/api", {"acme": "acme", "beta": "beta/api"}),
        ("work/acme/loyalty work/acme/till", {"acme": "work/acme"}),
        ("work/acme/api work/acme/web acme-docs", {"acme": "acme-docs work/acme"}),
        (
            "clients/acme/services/till clients/acme/notes clients/beta",
            {"acme": "clients/acme", "beta": "clients/beta"},
        ),
    ],
)
def test_what_plainly_belongs_together_is_one_client(folders, wanted):
    assert clients(*folders.split()) == wanted


@pytest.mark.parametrize(
    "folders",
    [
        "my-api my-site",
        "api-gateway api-docs",
        "react-app react-admin",
        "weather-station weather-balloon",
        "acme-api beta-api",
        "code/acme code/beta",
        "Aufträge/acme Aufträge/beta",
        "work/freelance/acme work/freelance/beta",
        "work/2026/acme work/2026/beta",
        "src/github.com/ann/acme src/github.com/ann/beta",
    ],
)
def test_a_generic_word_or_a_shelf_joins_nothing(folders):
    assert sorted(clients(*folders.split()).values()) == sorted(folders.split())


def test_ones_own_folders_get_no_client():
    own = "dotfiles", ".dotfiles", "code/dotfiles", ".config/nvim", "Downloads", "notes", "scratch"
    assert clients("acme", *own) == {"acme": "acme"}


def test_a_home_and_a_containers_folder_are_listed_as_left_out():
    proposal = proposed_clients([HOME, "/workspace", f"{HOME}/acme"], {}, HOME)
    assert proposal.left_out == [HOME, "/workspace"]


def test_a_windows_folder_is_one_however_it_is_spelled():
    assert len(proposed_clients(["C:/work/acme", "C:/Work/acme"], {}, HOME).clients) == 1


@pytest.fixture
def worked(sessions):
    write(sessions, task("2026-11-02", 10, 3), task("2026-11-03", 5, 1, "/home/dev/dotfiles"))


def test_the_file_hides_no_agent_and_says_what_it_left_out(cli, worked):
    said = cli("init").text
    text = Path("pisnap.toml").read_text("utf-8")
    assert list(tomllib.loads(text)) == ["timezone", "issuer", "clients"]
    assert "# Billed to nobody:\n#   /home/dev/dotfiles\n" in text
    assert "pisnap close --month last --output books" in said


def test_the_file_is_found_from_any_folder_and_the_first_stays_so(cli, worked, monkeypatch, home):
    cli.output("init")
    first = Path("pisnap.toml").absolute()
    first.write_text(first.read_text("utf-8").replace('# rate = "90"', 'rate = "60"'), "utf-8")

    def total(folder):
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        return cli.json("statement", "--client=acme-api", "--month=2026-11")["statement"]["total"]

    assert total(home / "other") == "13.00"
    assert f"Elsewhere, {first} does." in cli("init").text
    assert (total(home / "other"), total(home / "third")) == ("3.00", "13.00")


def test_an_untyped_rate_is_pointed_out(cli, worked):
    cli.output("init")
    result = cli("json", "statement", "--client=acme-api", "--month=2026-11")
    assert "acme-api: no `rate` is set" in result.err
    said = cli.output("close", "--output=books", "--month=2026-11").decode()
    assert "Not billed: the time of acme-api, which has no rate" in said
    assert "no time is billed" in Path("books/2026-11/overview.html").read_text("utf-8")


def on_chatgpt_plan(home, at, cwd, output, minutes):
    log = Codex(at, cwd).turn(at, output, took=60 * minutes)
    log.lines[-2]["payload"]["rate_limits"] = {"plan_type": "plus"}
    log.save(home / ".codex")


def type_in(**values):
    """Fill in the suggested lines that begin with each word, in order."""
    file = Path("pisnap.toml")
    lines = file.read_text("utf-8").splitlines()
    for key, typed in values.items():
        places = [at for at, line in enumerate(lines) if line.startswith(f"# {key} = ")]
        for at, value in zip(places, typed, strict=True):
            lines[at] = f"{key} = true" if value is True else f'{key} = "{value}"'
    file.write_text("\n".join(lines), "utf-8")


def test_the_readme_leads_to_right_statements_in_three_commands(cli, home, sessions, monkeypatch):
    api, web, shop = (f"/home/dev/{name}" for name in ("acme-api", "acme-web", "shop"))
    hour = 3600  # Claude Code's and Codex's times count from 09:00 on 30 October
    write(
        sessions,
        task("2026-10-30T09:00", 10, 4, api),
        task("2026-10-30T13:00", 6, 2, shop),
        task("2026-10-30T20:00", 5, 1, "/home/dev/dotfiles"),
    )
    Claude("a", web).route("login").turn(300, 600_000, took=600).save(home / ".claude")
    Claude("b", shop).route("login").turn(5 * hour, 200_000, took=180).save(home / ".claude")
    on_chatgpt_plan(home, 2 * hour, api, 100_000, minutes=4)
    on_chatgpt_plan(home, 6 * hour, shop, 300_000, minutes=6)
    monkeypatch.setattr(Job, "today", lambda _: date(2026, 11, 3))
    [path] = (block for block in blocks("../README.md", "sh") if "pisnap init" in block)
    init, look, close = (shlex.split(line)[1:] for line in path.strip().splitlines())

    assert "claude plugin install" in cli(*init).text
    for command in (look, close):
        assert "subscriptions.c" in (stop := cli(*command)).err
        assert stop.code
    type_in(name=["Example Studio"], fee=[200, 20], rate=[120, 60])
    [shown] = blocks("../README.md", "toml")
    typed = tomllib.loads(Path("pisnap.toml").read_text("utf-8").replace("/dev/", "/ann/"))
    example = tomllib.loads(shown)
    assert example.pop("issuer") == typed["issuer"]
    for table, entries in example.items():
        assert all(terms.items() <= typed[table][key].items() for key, terms in entries.items())
    assert cli(*look).code == 0
    cli.output(*close)

    def amounts(client):
        [file] = Path("books/2026-10", client).glob("statement.json")
        statement = json.loads(file.read_bytes())["statement"]
        return sorted(float(line["amount"]) for line in statement["lines"]), statement["total"]

    # 09:00 to 09:15 and 4 minutes more, at $2 each; Pi's $4; 3/4 of $200; 1/4 of $20.
    assert amounts("acme") == ([4, 5, 38, 150], "197.00")
    # 6, 3 and 6 minutes at $1; Pi's $2; the rest of both fees.
    assert amounts("shop") == ([2, 15, 15, 50], "82.00")
    folders = [folder for folder in Path("books/2026-10").iterdir() if folder.is_dir()]
    assert {folder.name for folder in folders} == {"acme", "shop"}
    assert "197.00" in Path("acme.html").read_text("utf-8")
    assert all(cli("verify", folder).code == 0 for folder in folders)
    monkeypatch.chdir(home)
    assert "$227.00" in cli("monthly").text  # both fees, and $7 on Pi's key


def test_a_plan_that_two_agents_use_has_one_fee_and_covers_no_key(cli, home, sessions):
    on_chatgpt_plan(home, 0, "/home/dev/acme-api", 1000, minutes=1)
    write(
        sessions,
        task("2026-10-05", 1, 3, model="openai-codex/gpt-5.5"),
        task("2026-10-06", 1, 7, model="openai/gpt-5.5"),
    )
    cli.output("init")
    type_in(fee=[20])
    assert cli.json("statement", "--client=acme-api", "--month=2026-10")["statement"]["total"] == (
        "27.00"
    )


@pytest.mark.parametrize(
    ("typed", "total"), [({"fee": [200]}, "204.00"), ({"bill_estimates": [True]}, "13.00")]
)
def test_where_no_log_shows_a_plan_one_line_settles_it(cli, home, sessions, typed, total):
    Claude("a").turn(0, 600_000).save(home / ".claude")  # $9 at list prices
    write(sessions, task("2026-10-05", 1, 4))
    cli.output("init")
    command = "statement", "--client=acme-api", "--month=2026-10"
    stop = cli("json", *command)
    assert (stop.code, "under [subscriptions.claude]" in stop.err) == (2, True)
    type_in(**typed)
    assert cli.json(*command)["statement"]["total"] == total


@pytest.mark.parametrize(("typed", "total"), [({}, "0.00"), ({"fee": [20]}, "20.00")])
def test_a_listed_model_that_costs_nothing_in_opencode_may_be_on_a_plan(cli, home, typed, total):
    db = Database(home / "data" / "opencode" / "opencode.db")
    db.session("ses_a"), db.prompt("ses_a", 0)
    for at, provider in enumerate(("openai", "ollama"), 1):
        db.answer(
            "ses_a", at, at + 1, **usage(9) | {"cost": 0}, providerID=provider, modelID="gpt-5.5"
        )
    db.close()
    cli.output("init")
    config = tomllib.loads(Path("pisnap.toml").read_text("utf-8"))
    assert list(config["subscriptions"]) == ["chatgpt"]
    type_in(**typed)
    month = cli.json("history")["range"]["from"][:7]
    found = cli.json("statement", "--client", *config["clients"], "--month", month)
    assert found["statement"]["total"] == total

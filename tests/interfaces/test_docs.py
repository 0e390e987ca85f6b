"""The manual says what the program does, and its commands run."""

import json
import os
import re
import subprocess
import sys
import tomllib
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path

import click
import pytest

import pisnap
from pisnap.cli.main import pisnap as commands
from pisnap.config import Config, WorkLimits
from pisnap.config.clients import Adjustment, Client, NoChargeRule, Retainer, RoundingRule
from pisnap.config.prices import Price, Subscription
from pisnap.extensions import integrations
from pisnap.facts.problems import EXPLANATIONS
from tests.agent_logs import DAY, Claude
from tests.contracts import items, task
from tests.manual import DOCS, blocks, keys, text_of
from tests.support import CORPUS, ROOT, configure
from tools import command_reference
from tools.pilog import Log, to_line

needs_shell = pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")


def shell(script, **env):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"env": os.environ | env | {"PATH": path}, "capture_output": True, "text": True}
    return subprocess.run(["sh", "-e", "-c", script], **options)


def work(folder, cwd="/home/dev/acme-api", start="2026-11-02"):
    log = Log(start, cwd)
    log.turn((1_000_000, 0, 0, 0), took_ms=60_000)
    log.write(folder)


def test_the_command_reference_is_the_help_text():
    reference = command_reference.reference()
    introduction = text_of("commands.md").partition("\n## ")[0]
    if os.environ.get("PISNAP_ACCEPT"):
        (DOCS / "commands.md").write_text(introduction + reference, "utf-8")
    assert text_of("commands.md") == introduction + reference, "run `make accept`"


@pytest.mark.parametrize("name", [name for name, it in commands.commands.items() if not it.hidden])
def test_the_reference_gives_a_command_exactly_its_options(name):
    parts = re.split(r"^#+ (.*)", text_of("commands.md"), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    own, _, shared = sections[name].partition("Shared:")
    tables = own + "".join(sections[title] for title in re.findall(r"\[(\w+)\]", shared))
    listed = set(re.findall(r"^ {0,2}(?:-\w, )?(--[\w-]+)(?:,| \S+  |  )", tables, re.MULTILINE))
    excepted = set(re.findall(r"--[\w-]+", "".join(re.findall(r"\(not .*?\)", shared))))
    listed |= set(re.findall(r"--[\w-]+", shared))
    params = commands.commands[name].params
    shown = [param for param in params if isinstance(param, click.Option) and not param.hidden]
    expected = {next(flag for flag in option.opts if flag.startswith("--")) for option in shown}
    assert listed - excepted == expected


def test_the_help_lists_each_command_once(cli):
    listed = re.findall(r"^  ([a-z][a-z-]+)  +[A-Z]", cli("--help").text, re.MULTILINE)
    assert sorted(listed) == sorted(name for name, it in commands.commands.items() if not it.hidden)


@needs_shell
def test_the_readme_leads_from_the_demo_to_a_verified_statement():
    done = shell(blocks("../README.md", "sh")[-1])
    assert "\nOK: demo-books/2026-11/acme" in done.stdout, done.stderr
    quoted = re.search(r"(\S+) was charged and the logs show (\S+)\.", text_of("../README.md"))
    assert f"Charged {quoted[1]} for" in done.stdout
    assert re.search(rf"Logged usage +{re.escape(quoted[2])}", done.stdout)


def test_the_readme_counts_the_histories_that_real_agents_wrote():
    agents = ("pi", "claude", "codex", "opencode")
    histories = [path for agent in agents for path in (CORPUS / agent).iterdir()]
    assert f"all {len(histories)} [test histories]" in text_of("../README.md")


@needs_shell
@pytest.mark.parametrize("page", ["archive.md", "findings.md", "reconcile.md", "views.md"])
def test_a_page_opens_with_an_example_that_runs(page, sessions):
    work(sessions)
    done = shell(blocks(page, "sh")[0])
    assert done.returncode == 0, done.stderr


def rows_of(text):
    """The cells of a Markdown table's body."""
    rows = re.findall(r"^\| (.*) \|$", text, re.MULTILINE)[1:]
    return [row.replace("`", "").split(" | ") for row in rows]


INTRODUCTION, *SECTIONS = text_of("billing.md").split("\n## ")
RECIPES = {section.partition("\n")[0]: section for section in SECTIONS if "```toml" in section}


@needs_shell
@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_a_billing_recipe_gives_its_amount(cli, sessions, home, recipe):
    for start, minutes, cost, folder, person, id, name in rows_of(INTRODUCTION):
        folder = folder.replace("~", str(home))
        log = task(start, int(minutes), int(cost[1:]), folder, id=id, name=name)
        log.write(Path("logs", person.lower()) if "[people]" in recipe else sessions)
    code = dict(re.findall(r"```(\w+)\n(.*?)```", recipe, re.DOTALL))
    configure(code["toml"])
    options = ["statement", "--client=acme", "--month=2026-11"]
    options += ["--session-dir=logs/ann", "--session-dir=logs/bob"] * ("[people]" in recipe)

    [total] = re.findall(r"\*\*(.*?)\*\*", recipe)
    statement = cli.json(*options)["statement"]
    assert statement["total"] == total.strip("$€ ").replace(",", ".")
    assert total in cli.page(*options).get_text().replace("\xa0", " ")
    if rows := rows_of(recipe):
        assert items(statement) == [(name, int(time), cost[1:]) for name, time, cost in rows]

    if "sh" in code and (".pdf" not in code["sh"] or find_spec("weasyprint")):
        done = shell(code["sh"])
        assert done.returncode == 0, done.stderr
        assert code.get("csv", "") in done.stdout


@needs_shell
def test_the_workflow_passes_until_a_closed_month_changes():
    work(Path("sessions"))
    assert shell(blocks("proof.md", "sh")[0]).returncode == 0
    steps = "\n".join(re.findall(r"- run: (pisnap .*)", blocks("proof.md", "yaml")[1]))
    work(Path("sessions"), start="2026-12-01")
    assert shell(steps, GITHUB_STEP_SUMMARY="summary.md").returncode == 0
    work(Path("sessions"), start="2026-11-03")
    assert shell(steps, GITHUB_STEP_SUMMARY="summary.md").returncode == 1
    assert "| totals | cost | $3.00 | $6.00 | +$3.00 |" in Path("summary.md").read_text()


@needs_shell
def test_the_recipe_leads_from_saved_output_to_a_pull_requests_cost(tmp_path):
    """The agents are stand-ins that print what real ones did, or for Pi, the like."""
    log = Log("2026-12-31")
    log.turn((1_000_000, 0, 0, 0), "anthropic/claude-opus-4-5")  # $5, as logged
    events = [{"type": "message_end", "message": entry["message"]} for entry in log.entries]
    Path("pi.out").write_bytes(b"".join(map(to_line, [log.header, *events])))
    agents = """
        claude() { cat "$SAVED/claude-first.jsonl"; }
        codex() { cat "$SAVED/codex-first.jsonl"; cp -R "$SAVED/codex" ~/.codex; }
        pi() { cat pi.out; }
    """
    steps = re.findall(r"^    (\S.*)", blocks("proof.md", "yaml")[0], re.MULTILINE)
    env = {"SAVED": str(CORPUS / "output"), "RUNNER_TEMP": str(tmp_path), "PROMPT": "Review"}
    done = shell("\n".join([agents, *steps]), GITHUB_STEP_SUMMARY="summary.md", **env)
    summary = Path("summary.md").read_text("utf-8")
    assert (done.returncode, done.stderr) == (1, "")
    assert "1 of 1 gate failed" in summary
    # The server billed Claude Code 1,160n tokens for its requests 1 to 4, and Codex 1,010n for
    # 8 to 10, which its log has.
    for row in ("Pi | 1,000,000 | $5.00", "Claude Code | 11,600 | $0.", "Codex | 27,270 | $0."):
        assert f"| {row}" in summary
    assert "unpriced" not in summary
    assert "CANARY" not in summary


def test_the_python_example_prints_logged_and_estimated_cost(capsys, home, sessions):
    work(sessions)
    work(sessions, start="2026-12-01")
    Claude("c1").turn(3 * DAY, 100_000).save(home / ".claude")  # at $15 a million
    exec(blocks("data.md", "python")[0])
    assert Decimal(capsys.readouterr().out) == Decimal("4.50")


def test_the_example_configuration_is_valid():
    configure(blocks("configuration.md", "toml")[0])
    assert pisnap.read_config(Path("pisnap.toml")).work.silence_minutes == 20


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("configuration.md", keys(Config, WorkLimits, Client, RoundingRule, Price, Subscription)),
        ("configuration.md", keys(Retainer, NoChargeRule, Adjustment)),
        ("data.md", [*keys(pisnap.Report), *pisnap.__all__]),
        ("sources.md", [*EXPLANATIONS, *(one.key for one in integrations.REGISTRY)]),
    ],
)
def test_every_key_code_and_name_is_documented(page, names):
    assert [name for name in names if f"`{name}`" not in text_of(page)] == []


def test_the_packages_have_the_version_of_the_latest_changelog_entry():
    latest = re.findall(r"^## (.*)", text_of("../CHANGELOG.md"), re.MULTILINE)[0]
    assert tomllib.loads(text_of("../pyproject.toml"))["project"]["version"] == latest
    for manifest in ("pi_package/package.json", "claude_plugin/.claude-plugin/plugin.json"):
        assert json.loads(text_of(ROOT / "src/pisnap" / manifest))["version"] == latest


def test_links_between_pages_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *DOCS.glob("*.md")):
        for target, anchor in re.findall(
            r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")
        ):
            target = target or page.name
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", text_of(page.parent / target), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
                ]

"""One project, however its folder is spelled, and in whichever of its worktrees work was done."""

import json
import os
import shutil
import tomllib
import unicodedata
from pathlib import Path

import pytest

from pisnap import Locations, load
from pisnap.store.archive.logs import identity
from tests.contracts import NOVEMBER, Repository, agree, bill, items, minutes, needs_git, task
from tests.support import configure, cost, write
from tools.worklog import work_record, write_worklog


def work(sessions, day, dollars, folder):
    log = task(f"2026-11-{day:02}T09:00", 10, dollars, folder)
    log.path = f"logs/{day}.jsonl"
    write(sessions, log)


def projects(cli, *options):
    return {row["name"]: cost(row["usage"]) for row in cli.json("global", *options)["projects"]}


@pytest.mark.parametrize(
    "spellings",
    [
        (r"C:\work\acme", r"c:\Work\ACME", r"\\?\C:\work\acme", "/mnt/c/work/Acme"),
        (
            "/Users/ann/code/acme",
            "/Users/ann/Code/Acme",
            "/System/Volumes/Data/Users/ann/code/acme",
        ),
        (r"\\nas\work\acme", r"\\NAS\Work\Acme", r"\\?\UNC\nas\work\acme", "//nas/work/acme/"),
        (
            r"\\wsl$\Ubuntu\home\ann\acme",
            "/home/ann/acme",
            r"\\?\UNC\wsl.localhost\U\home\ann\acme",
        ),
    ],
)
def test_spellings_are_one_project_and_each_is_a_glob_for_all(cli, sessions, spellings):
    for day, folder in enumerate(spellings, 1):
        work(sessions, day, 1, folder)
    assert projects(cli) == {"acme": len(spellings)}
    cli.output("init")
    assert list(tomllib.loads(Path("pisnap.toml").read_text("utf-8"))["clients"]) == ["acme"]
    for glob in spellings:
        agree(projects=f"'{glob}'")
        assert bill(cli)["total"] == f"{len(spellings)}.00"


def test_letter_case_counts_on_linux(cli, sessions):
    work(sessions, 1, 1, "/home/ann/acme")
    work(sessions, 2, 2, "/home/ann/Acme")
    assert projects(cli) == {"acme": 1, "Acme": 2}


def test_a_log_from_a_share_keeps_the_key_that_0_2_archived_it_under(sessions):
    work(sessions, 1, 1, r"\\nas\work")
    [file] = load(Locations(session_dirs=[sessions])).files
    assert identity("pi", file.name, file.log) == ("pi", "1.jsonl", file.header.id, "/nas/work")


@pytest.mark.parametrize(
    "top",
    [
        r"c:\users\annika",
        r"\\?\UNC\wsl$\Ubuntu\home\annika",
        r"\\wsl.localhost\Ubuntu\mnt\c\Users\annika",
        r"\\pc\c$\Users\annika",
        r"\\?\UNC\nas\homes\annika",
        "//?/C:/Users/annika",
        "/System/Volumes/Data/Users/annika",
    ],
)
def test_no_spelling_shows_a_home(cli, sessions, top):
    for day, below in enumerate(("", "/app", "/old/app"), 1):
        work(sessions, day, 1, top + below)
    agree("rate = 60", projects=f"'{top}'")
    assert sorted(name for name, *_ in items(bill(cli))) == ["(home folder)", "app", "old/app"]
    assert b"annika" not in cli("json", "global", "--project", f"{top}/old").out


@pytest.mark.parametrize(
    ("glob", "total"), [("app/.", 1), ("~/app/.", 1), ("~/link/./", 1), ("~/app/", 3), ("app/", 3)]
)
def test_a_clients_glob_may_end_in_a_dot_or_a_slash(cli, sessions, home, glob, total):
    if os.name != "nt":
        (home / "link").symlink_to(home / "app")
    elif "link" in glob:
        pytest.skip("links need privileges on Windows")
    work(sessions, 1, 1, home / "app")
    work(sessions, 2, 2, home / "app" / "web")
    agree(projects=f"'{glob}'")
    assert bill(cli)["total"] == f"{total}.00"


def test_a_work_log_is_found_below_decomposed_and_composed_accents(cli, sessions, home):
    folder = home / "caf\xe9" / unicodedata.normalize("NFD", "acme-\xe9t\xe9")
    folder.mkdir(parents=True)
    work(sessions, 1, 0, folder)
    write_worklog(
        folder, [work_record("2026-11-02T09:00", "2026-11-02T10:00", project=str(folder))]
    )
    agree("rate = 60")
    assert minutes(bill(cli)) == 70


def test_claude_codes_worktrees_are_known_by_their_paths(cli, sessions):
    work(sessions, 1, 1, "/w/acme")
    work(sessions, 2, 2, "/w/acme/.claude/worktrees/brave-otter")
    work(sessions, 3, 4, "/w/acme/.claude/worktrees/calm-heron/lab")
    assert projects(cli) == {"acme": 3, "lab": 4}
    agree(projects='["/w/acme", "!/w/acme/lab"]')
    assert bill(cli)["total"] == "3.00"


def test_a_removed_worktree_of_codex_belongs_to_the_only_project_of_its_name(cli, sessions):
    work(sessions, 1, 1, "/home/ann/code/acme")
    work(sessions, 2, 2, "/home/ann/.codex/worktrees/3f9a/acme")
    agree(projects='"/home/ann/code/acme"')
    assert bill(cli)["total"] == "3.00"
    work(sessions, 3, 4, "/home/ann/toys/acme")
    assert bill(cli)["total"] == "1.00"


@needs_git
class TestWorktrees:
    @pytest.fixture
    def tree(self, home):
        return home.resolve() / "hotfix"

    @pytest.fixture
    def acme(self, home, sessions, tree):
        """$1 in the main folder, and $2 in a worktree."""
        repository = Repository(home.resolve() / "acme-api")
        repository.git("2026-10-02", "worktree", "add", "-b", "fix", str(tree))
        work(sessions, 1, 1, repository.folder)
        work(sessions, 2, 2, tree)
        return repository

    @pytest.mark.parametrize("kept", ["in the data folder", "in an archive"])
    def test_one_is_its_repositorys_also_once_removed(self, cli, acme, tree, kept):
        agree()
        before = cli.output("json", "global", *NOVEMBER)
        assert projects(cli) == {"acme-api": 3}
        options = ("--archive", "kept") if kept == "in an archive" else ()
        cli.output("archive", *options)
        acme.git("2026-11-03", "worktree", "remove", str(tree))
        assert cli.output("json", "global", *NOVEMBER, *options) == before
        assert bill(cli, *NOVEMBER, *options)["total"] == "3.00"

    def test_one_that_was_only_deleted_needs_no_archive(self, cli, acme, tree):
        shutil.rmtree(tree)
        assert projects(cli, "--no-archive") == {"acme-api": 3}

    def test_forgetting_its_session_leaves_no_trace_of_one(self, cli, acme, sessions, home):
        cli.output("archive")
        assert list(home.rglob("worktree-*.json.gz"))
        header = json.loads((sessions / "logs" / "2.jsonl").read_bytes().splitlines()[0])
        cli.output("archive", "--forget", header["id"])
        cli.output("archive")
        assert not list(home.rglob("worktree-*.json.gz"))

    def test_a_folder_that_is_used_again_moves_no_work(self, cli, acme, tree, sessions):
        assert projects(cli) == {"acme-api": 3}
        acme.git("2026-11-03", "worktree", "remove", str(tree))
        bolt = Repository(tree.with_name("bolt"))
        bolt.git("2026-11-04", "worktree", "add", str(tree))
        work(sessions, 5, 4, tree)
        assert projects(cli) == {"acme-api": 3, "bolt": 4}
        bolt.git("2026-11-06", "worktree", "remove", str(tree))
        tree.mkdir()
        work(sessions, 7, 8, tree)
        assert projects(cli) == {"acme-api": 3, "bolt": 4, "hotfix": 8}
        tree.rmdir()
        assert projects(cli) == {"acme-api": 3, "bolt": 4, "hotfix": 8}

    def test_those_of_a_bare_repository_are_one_project(self, cli, acme, home, sessions):
        bare = home.resolve() / "bolt" / ".bare"
        acme.git("2026-10-03", "clone", "--bare", ".", str(bare))
        for day, name in enumerate(("main", "fix"), 3):
            acme.git("2026-10-03", "-C", str(bare), "worktree", "add", f"../{name}", name)
            work(sessions, day, 4, bare.with_name(name))
        assert projects(cli) == {"acme-api": 3, "bolt": 8}

    @pytest.mark.parametrize(
        ("terms", "total"),
        [
            ('"acme-*"\n[clients.bolt]\nprojects = "hotfix"', "1.00"),
            ('["acme-*", "!hotfix"]', "1.00"),
            ('"acme-*"\nno_charge = [{ project = "hotfix", reason = "Ours" }]', "1.00"),
            ('"hotfix"', "2.00"),
            ('"acme-*"\n[clients.rest]\nprojects = ["~/*", "!acme-*"]', "3.00"),
        ],
    )
    def test_a_glob_that_singles_one_out_holds(self, cli, acme, terms, total):
        configure(f"[clients.acme]\nprojects = {terms}")
        assert bill(cli)["total"] == total

"""Globs over working directories, and the names that projects are shown under."""

import pytest

from pisnap.ledger.projects import (
    GlobIndex,
    matches_project,
    project_names,
    shareable_glob,
    shared_names,
    worktree_rule,
)


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("/w/app", "/w/app", True),
        ("/w/app/", "/w/app/web", True),
        ("/w/app", "/w/app-beta", False),
        ("/app", "/w/app", False),
        ("app", "/w/app/web", True),
        ("app", "/w/myapp", False),
        ("acme-*", "/w/acme-shop/api", True),
        ("[slug]", "/w/pages/[slug]", True),
        ("App", "/w/app", False),
        ("/Users/ann/code/app", "/Users/ann/Code/App/web", True),
        ("app", "/Volumes/Disk/App", True),
        ("/home/ann/code", "/home/ann/Code", False),
        (r"\\nas\work\app", "//NAS/Work/app", True),
        (r"\\nas\work\app", "/NAS/work/app", True),  # as release 0.2 archived it
        (r"\\?\UNC\nas\work\*", "//nas/work/app", True),
        ("//nas/work/app", "UNC/NAS/work/app", True),
        ("UNC/thesis", "/w/UNC/thesis", True),
        (r"\\?\C:\work", "/mnt/c/Work/app", True),
        ("/mnt/c/work", "C:/Work/app", True),
        ("/mnt/*/work", "/mnt/c/work/app", True),
        ("C:/work", "D:/work", False),
        ("/home/ann/app", "//wsl.localhost/Ubuntu/home/ann/app", True),
        ("/home/ann/app", "UNC/wsl$/Ubuntu/home/ann/App", False),
        (r"\\wsl$\Ubuntu\home\ann\app", "/home/ann/app/web", True),
        ("app/.", "/w/app", True),
        ("/w/app/./", "/w/app", True),
        ("/w/app/.", "/w/app/web", False),
        ("c:\\Work\\App", "C:/work/app/web", True),
    ],
)
def test_a_glob_matches_whole_folders_and_what_is_below_them(glob, path, matches):
    assert matches_project(glob, path) is matches
    assert GlobIndex([(glob, "found"), ("/other", "not")]).matching(path) == (
        {"found"} if matches else set()
    )


def test_a_filter_that_ends_in_a_dot_matches_that_folder_alone():
    assert matches_project("app/.", "/w/app")
    assert not matches_project("app/.", "/w/app/web")
    assert not matches_project("a*/.", "/w/app")


def test_a_worktree_counts_as_the_first_project_that_lists_it():
    project_of = worktree_rule({"/w/app": ["/w/app-*"], "/w/app-docs": ["/w/*-fix"]})
    assert project_of("/w/app-fix") == "/w/app"
    assert project_of("/w/site-fix") == "/w/app-docs"
    assert project_of("/w/app-docs") == "/w/app-docs"
    assert project_of("/w/site") == "/w/site"


def test_a_name_is_the_shortest_ending_that_no_other_project_has():
    names = {
        "/w/acme/api": "acme/api",
        "/w/bolt/api": "bolt/api",
        "/w/bolt/web": "web",
        "/": "(root folder)",
        "": "(unknown project)",
    }
    assert project_names(names) == names


def test_two_drives_are_told_apart_without_showing_a_path():
    assert project_names(["C:/app", "D:/app"]) == {
        "C:/app": "app (drive C)",
        "D:/app": "app (drive D)",
    }


@pytest.mark.parametrize(
    "names",
    [
        {"/home/ann/code/app": "app", "/Users/bob/src/app": "app"},
        {"/home/ann/old/app": "old/app", "/home/ann/new/app": "new/app"},
        {"/home/ann": "(home folder)"},
    ],
)
def test_shared_names_join_peoples_checkouts_and_show_no_login(names):
    assert shared_names(names) == names


@pytest.mark.parametrize(
    ("glob", "shown"),
    [("/home/ann/acme/web", "web"), ("/home/ann/acme/api", "acme/api"), ("acme/web", "acme/web")],
)
def test_a_filter_is_stated_by_the_shortest_ending_that_selects_the_same(glob, shown):
    paths = ["/home/ann/acme/api", "/home/ann/acme/web", "/home/ann/bolt/api"]
    assert shareable_glob(glob, paths) == shown

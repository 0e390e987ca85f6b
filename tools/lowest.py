"""Prints pip constraints that hold each dependency at the lowest version that pisnap allows."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["pdf"]]
    print(*(requirement.replace(">=", "==") for requirement in requirements), sep="\n")

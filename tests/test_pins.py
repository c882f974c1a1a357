import tomllib
from pathlib import Path

from packaging.requirements import Requirement

PROJECT_DIRECTORY = Path(__file__).parents[1]


def test_requirements_pin_every_dependency():
    project = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text())["project"]
    lines = (PROJECT_DIRECTORY / "deploy/requirements.txt").read_text().splitlines()
    pinned_versions = dict(line.split("==") for line in lines if not line.startswith("#"))

    for dependency in project["dependencies"] + project["optional-dependencies"]["office"]:
        requirement = Requirement(dependency)
        assert pinned_versions[requirement.name] in requirement.specifier

"""Every third-party package that the distribution imports is declared in pyproject.toml."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def normalize_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def find_imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_imported_packages_are_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [group for name, group in project["optional-dependencies"].items() if name != "dev"]
    declared = {
        normalize_name(item) for group in (project["dependencies"], *extras) for item in group
    }
    paths = [*ROOT.glob("src/**/*.py"), *ROOT.glob("registry/**/*.py")]
    imported = {package for path in paths for package in find_imported_packages(path)}
    distributions = packages_distributions()
    undeclared = {
        package
        for package in imported - sys.stdlib_module_names - {"oncobench"}
        if not declared & set(map(normalize_name, distributions.get(package, [])))
    }
    assert not undeclared

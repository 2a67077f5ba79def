"""Discoverability and import cost of the public modules."""

import importlib
import inspect
import pydoc
import re
import subprocess
import sys

import pytest

import oncobench

MODULES = ["oncobench"] + [
    f"oncobench.{name}" for name in ("estimators", "selectors", "featurizers", "readers")
]


@pytest.mark.parametrize("name", MODULES)
def test_dir_and_help_list_exports(name):
    module = importlib.import_module(name)
    assert [export for export in dir(module) if not export.startswith("_")] == module.__all__
    text = pydoc.plain(pydoc.render_doc(module))
    for export in module.__all__:
        assert re.search(rf"(?m)^    (class )?{export}\b", text), export


def test_import_and_dir_do_not_import_numpy():
    calls = "; ".join(f"import {name}; dir({name})" for name in MODULES)
    subprocess.run(
        [sys.executable, "-c", f"{calls}; import sys; assert 'numpy' not in sys.modules"],
        check=True,
    )


def test_public_signatures_are_inspectable():
    public = [getattr(oncobench, name) for name in oncobench.__all__]
    classes = [
        member for member in public if inspect.isclass(member) and not issubclass(member, Exception)
    ]
    methods = [m for member in classes for key, m in vars(member).items() if key[0] != "_"]
    callables = [*classes, *filter(inspect.isfunction, public + methods)]
    assert "Figure" in " ".join(str(inspect.signature(member)) for member in callables)

"""How nbval runs the notebooks and compares their figures, and where the docstrings' examples run."""

import atexit
import json
import os
from functools import cache

import nbval.plugin
import polars as pl
import pytest
from nbval.kernel import RunningKernel
from nbval.plugin import IPyNbCell

import workbench as wb
from workbench.benchmarks import BENCHMARKS
from workbench.project import init_project

# BioASQ's baseline runs on the engines of the search benchmark.
collect_ignore = [] if "workbench.search" in BENCHMARKS else ["workbench/bioasq/baseline"]

_sanitize = IPyNbCell.sanitize


def _sanitize_figures_too(cell, output):
    """A figure is JSON, whose numbers differ between processors in their last bits."""
    if isinstance(output, dict):
        rounded = json.loads(json.dumps(output), parse_float=lambda number: round(float(number), 8) + 0)
        output = json.dumps(rounded, sort_keys=True)
    return _sanitize(cell, output)


IPyNbCell.sanitize = _sanitize_figures_too


@cache
class _SharedKernel(RunningKernel):
    """One kernel for all notebooks, since imports are most of their time. Each starts without variables."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        atexit.register(super().stop)

    def stop(self):
        self.execute_cell_input("%reset -f", allow_stdin=False)


nbval.plugin.RunningKernel = _SharedKernel


@pytest.fixture(scope="session")
def _example_project(tmp_path_factory):
    root = tmp_path_factory.mktemp("examples")
    init_project(root)
    sample = wb.load(root / "data/sample")
    return root, {"wb": wb, "pl": pl, "sample": sample, "scores": wb.evaluate(sample.runs, sample.labels)}


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace, monkeypatch):
    """The docstrings' examples run in a project with the sample, and have `wb`, `pl`, `sample` and its `scores`."""
    if isinstance(request.node, pytest.DoctestItem):
        if request.node.name.endswith(".fetch") and not os.environ.get("WORKBENCH_MIRROR"):
            pytest.skip("WORKBENCH_MIRROR is not set, and the tests download nothing")
        root, names = request.getfixturevalue("_example_project")
        monkeypatch.chdir(root)
        doctest_namespace.update(names)

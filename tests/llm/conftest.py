import csv
import os
import sys

import pytest

from tests.llm.server import Server
from workbench.llm import direct


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees a real key, address or .env, and none waits long between tries."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(direct, "FIRST_BACKOFF", 0.005)


@pytest.fixture
def server():
    with Server() as running:
        yield running


class Judging:
    """`workbench judge` on a table whose row i deserves the grade i % 4."""

    def __init__(self, cli, server, folder):
        self._cli = cli
        self.input, self.output, self.history = (folder / name for name in ("in.tsv", "out.tsv", "cache.sqlite"))
        self.arguments = ["judge", self.input, "--output", self.output]
        self.arguments += ["--history", self.history, "--base_url", server.url, "--model", "m1"]

    def pairs(self, number):
        lines = [f"query {i % 7}\td{i}\tpassage {i} deserves {i % 4}\n" for i in range(number)]
        self.input.write_text("query\tpassage_id\tpassage\n" + "".join(lines), encoding="utf-8")
        self.right = [str(i % 4) for i in range(number)]

    def __call__(self, *more):
        return self._cli(*self.arguments, *more)

    def command(self, *more):
        return [sys.executable, "-m", "workbench", *map(str, [*self.arguments, *more])]

    def grades(self):
        return [grade.removesuffix(".0") for grade in self.column("grade")]

    def column(self, name):
        with self.output.open(encoding="utf-8", newline="") as file:
            return [row[name] for row in csv.DictReader(file, delimiter="\t")]


@pytest.fixture
def judging(cli, server, tmp_path):
    return Judging(cli, server, tmp_path)

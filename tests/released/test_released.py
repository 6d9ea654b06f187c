"""The package against the record of each release. A test's id ends in `core`, or in the benchmark that it needs."""

import ast
import json
from importlib import import_module

import pytest

import workbench as wb
from tests.llm.server import Server, error
from tests.released import cached, record, results, signatures
from tests.released.project import in_new_project
from workbench.benchmarks import BENCHMARKS

# The breaks that are meant: how each one's message starts, and the reason.
MEANT = {
    "wb.bioasq.run: model was": "A default model is retired sooner or later.",
    "workbench bioasq run: --model was": "The same.",
    "wb.judge: skip was": "It is still True for a frame of passages. Answers that a person has graded are not skipped.",
    "wb.qa.judge: skip was": "The same.",
    "wb.judge: scale was": "A prompt of one's own grades on the collection's scale, and on 0-3 only if there is none.",
    "workbench judge: --scale was": "The same.",
}


def unmeant(breaks):
    return [one for one in breaks if not one.startswith(tuple(MEANT))]


def each(name, areas=record.AREAS):
    """Run a test for each release and area that has this file."""
    cases = [(release, area) for release in record.RELEASES for area in areas]
    cases = [case for case in cases if record.path_of(*case, name).exists()]
    assert cases, f"no release has a {name}"
    return pytest.mark.parametrize("release, area", cases)


@pytest.fixture
def server(tmp_path):
    """A server on loopback, for a test that works in a new project."""
    with in_new_project(tmp_path), Server() as running:
        yield running


@each("names.txt")
def test_names_keep_their_parameters(release, area):
    released = record.read(release, area, "names.txt")
    assert unmeant(record.breaks(released, signatures.names(released))) == []


@each("names.txt")
def test_names_can_be_imported(release, area):
    for name in record.read(release, area, "names.txt"):
        owner, _, last = name.rpartition(".")
        # `wb.plot` was an attribute, and never a module of that name.
        module = wb.plot if owner == "wb.plot" else import_module(owner.replace("wb", "workbench"))
        assert getattr(module, last) is signatures.find(name)
        assert last in module.__all__ and last in dir(module)


@each("names.txt", ["qa"])
def test_options_are_passed_on(release, area, server):
    released, answers = record.read(release, area, "names.txt"), wb.qa.load("sample").head(3)

    def defaults(name):
        parts = {option: text.partition("keyword, default ")[2] for option, text in released[name].items()}
        return {option: ast.literal_eval(default) for option, default in parts.items() if default}

    options = defaults("wb.qa.judge") | {"base_url": server.url, "dry_run": True}
    assert wb.qa.judge(answers, model="made-up", **options)["calls"].item() > 0
    widget = wb.qa.rejudge(answers, annotator="simulated", **defaults("wb.qa.rejudge") | {"sample": 2})
    assert widget.items.height == 2
    widget.close()


@each("commands.txt")
def test_commands_keep_their_flags(release, area):
    released = record.read(release, area, "commands.txt")
    assert unmeant(record.breaks(released, signatures.commands(released))) == []


@each("results.txt")
def test_results_keep_their_columns(release, area, server):
    released, now = record.read(release, area, "results.txt"), results.describe(area, server)
    assert record.breaks(released, now) + record.reordered(released, now) == []


@each("cache.sql")
def test_cached_requests_are_not_sent_again(release, area, server):
    if area == "bioasq" and "workbench.search" not in BENCHMARKS:
        pytest.skip("BioASQ's baseline needs the search benchmark")
    cached.restore(release, area, server.url)
    server.reply = lambda body: error(401, "This request should have been served from the cache.")
    released = dict(map(json.loads, record.path_of(release, area, "outcomes.jsonl").read_text("utf-8").splitlines()))
    now = {}
    for call, outcome in cached.CALLS[area](server.url):
        now[call] = outcome
        if now.keys() >= released.keys():
            break
    assert server.bodies == []
    assert _rounded(now) == _rounded(released)


@each("cache.sql", ["core"])
def test_a_request_that_was_not_cached_does_reach_the_server(release, area, server):
    cached.restore(release, area, f"{server.root}/elsewhere")
    server.reply = cached.reply
    next(cached.CALLS[area](server.url))
    assert len(server.bodies) == 2


def _rounded(value):
    """Probabilities differ between processors in their last bits."""
    return json.loads(json.dumps(value), parse_float=lambda number: round(float(number), 12))

"""Run the workbench and its peers side by side on the same seeded input, check that they agree, and print a table.

Run: uv run --group benchmarks python -m benchmarks.speed [PART...]

The parts are files, loaded, collection, kappa, widget, import and scale; by default all. `kappa` and `widget` need the
folder of real collections in WORKBENCH_MIRROR. Memory is each process's peak, so this needs Linux.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.jobs import MEASURES

HERE = Path(__file__).parent
ROUNDS = 5


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    values: dict[str, float]

    def __str__(self) -> str:
        return f"{self.seconds:,.2f} s, {self.megabytes:,.0f} MB"


def run(*arguments: object) -> Timing:
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"failed: {arguments}")
    result = json.loads(output) if output.startswith(("[", "{")) else {}
    if isinstance(result, list):
        result = {"values": {f"{row['system']} {row['measure']}": row["value"] for row in result if "system" in row}}
    return Timing(result.get("seconds", seconds), usage.ru_maxrss / 1024, result.get("values", {}))


def median(timings: list[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def compare(
    work: str, ours: list[object], peer: str, theirs: list[object], rounds: int = ROUNDS, within: float = 1e-9
) -> None:
    """Take turns, so that a machine whose speed drifts is fair to both."""
    pairs = [(run(*ours), run(*theirs)) for _ in range(rounds)]
    a, b = (median(list(side)) for side in zip(*pairs, strict=True))
    if a.values.keys() != b.values.keys() or not all(abs(a.values[key] - b.values[key]) <= within for key in a.values):
        sys.exit(f"{work}: the values differ from those of {peer}")
    print(
        f"| {work} | {a} | {peer} | {b} | {statistics.median(y.seconds / x.seconds for x, y in pairs):,.1f}× |",
        flush=True,
    )


def made(scratch: Path, writer: str, **sizes: int) -> Path:
    """Written by another process, since a child's peak memory starts from its parent's."""
    folder = scratch / "-".join([writer, *map(str, sizes.values())])
    if not folder.exists():
        run(
            "-c",
            f"import pathlib, benchmarks.speed.inputs as i; i.write_{writer}(pathlib.Path({str(folder)!r}), **{sizes})",
        )
        os.sync()  # Else the disk is still busy during the first timings.
    return folder


def job(name: str, *arguments: object) -> list[object]:
    return [HERE / "jobs.py", name, *arguments]


def evaluation(qrels: Path, runs: Path) -> list[object]:
    return ["-m", "workbench", "eval", qrels, runs, *(f"--measure={name}" for name in MEASURES), "--format=json"]


def files(scratch: Path) -> None:
    def inputs(topics: int, depth: int, **more: bool) -> tuple[Path, Path]:
        qrels = made(scratch, "judges", judges=1, topics=topics, judged=depth // 5) / "judge00.txt"
        return qrels, made(scratch, "runs", runs=50, topics=topics, depth=depth, **more)

    qrels, runs = usual = inputs(100, 1000)
    work = "`eval`, 50 runs × 100 topics × 1,000 documents"
    compare(work, evaluation(*usual), "pytrec_eval", job("pytrec_files", *usual))
    # ranx orders tied scores in its own way. Its first run compiles its code, and is not counted.
    run(*job("ranx_files", qrels, runs / "run000.txt"))
    compare("the same", evaluation(*usual), "ranx", job("ranx_files", *usual), 3, within=1e-3)
    compare("the same, by `wb.evaluate`", job("ours_files", *usual), "pytrec_eval", job("pytrec_files", *usual))
    for work, given in {
        "`eval`, with each file's lines shuffled": inputs(100, 1000, shuffled=True),
        "`eval`, 50 runs × 7,000 topics × 15 documents": inputs(7000, 15),
    }.items():
        compare(work, evaluation(*given), "pytrec_eval", job("pytrec_files", *given))
    one = qrels, runs / "run000.txt"
    compare(
        "`eval`, one run of 100 topics × 1,000 documents",
        evaluation(*one),
        "ir_measures' command",
        job("ir_measures_command", *one),
        within=1e-4,
    )


def loaded(scratch: Path) -> None:
    inputs = made(scratch, "judges", judges=33, topics=100), made(scratch, "runs", runs=50, topics=100, depth=1000)
    work = "50 such runs, already loaded, under 33 judges"
    compare(work, job("ours_loaded", *inputs), "pytrec_eval", job("pytrec_loaded", *inputs), 3)


def collection(scratch: Path) -> None:
    """The size of TREC DL 2019: 37 runs of 200 topics, and four judges of 43."""
    (folder := scratch / "collection").mkdir()
    (folder / "runs").symlink_to(made(scratch, "runs", runs=37, topics=200, depth=1000))
    (folder / "llm").symlink_to(made(scratch, "judges", judges=4, topics=43))
    first = f"import workbench as wb; data = wb.load({str(folder)!r}); wb.agreement(data.labels, against='judge00')"
    work = "`wb.load` with 37 runs × 200 topics × 1,000 documents, and `agreement`"
    compare(work, ["-c", first], "reading the runs too", ["-c", f"{first}; data.runs"])


def kappa(_: Path) -> None:
    folder, work = Path(os.environ["WORKBENCH_MIRROR"]) / "llmjudge", "κ for 561 pairs of judges, 1,000 resamples"
    compare(work, job("ours_kappa", folder), "scikit-learn", job("sklearn_kappa", folder), 1)


def widget(_: Path) -> None:
    folder = Path(os.environ["WORKBENCH_MIRROR"]).resolve() / "trec-dl-2021"
    for choice, milliseconds in run("-m", "benchmarks.speed.repaint", folder).values.items():
        print(f"| another {choice} in the widget, TREC DL 2021 | {milliseconds:.0f} ms | | | |", flush=True)


def imports(_: Path) -> None:
    for work, ours in {
        "import workbench": ["-c", "import workbench"],
        "from workbench import evaluate, load": ["-c", "from workbench import evaluate, load"],
        "workbench --help": ["-m", "workbench", "--help"],
    }.items():
        compare(f"`{work}`", ours, "`import polars`", ["-c", "import polars"], 5)


def scale(scratch: Path) -> None:
    def scoring(runs: int, topics: int, judged: int, **more: bool) -> list[object]:
        qrels = made(scratch, "judges", judges=1, topics=topics, judged=judged) / "judge00.txt"
        return evaluation(qrels, made(scratch, "runs", runs=runs, topics=topics, depth=1000, **more))

    def agreeing(topics: int, **more: bool) -> list[object]:
        labels = made(scratch, "judges", judges=34, topics=topics, **more)
        return ["-m", "workbench", "agree", labels, "--against=judge00"]

    for work, command in {
        "`eval`, 50 million lines in 50 runs": lambda times: scoring(50, 100 * times, 200),
        "`eval`, 50 million lines in one run": lambda times: scoring(1, 5000 * times, 20),
        "the same, shuffled": lambda times: scoring(1, 5000 * times, 20, shuffled=True),
        "`agree`, 10 million labels in 34 qrels": lambda times: agreeing(148 * times),
        "`agree`, 10 million labels in one CSV": lambda times: agreeing(148 * times, one_table=True),
    }.items():
        tenth, whole = command(1), command(10)
        turns = [(run(*whole), run(*tenth)) for _ in range(3)]
        a, b = (median(list(side)) for side in zip(*turns, strict=True))
        growth = statistics.median(x.seconds / y.seconds for x, y in turns)
        print(f"| {work} | {a} | a tenth of it | {b} | {growth:.1f}× the time |", flush=True)


PARTS = {
    "files": files,
    "loaded": loaded,
    "collection": collection,
    "kappa": kappa,
    "widget": widget,
    "import": imports,
    "scale": scale,
}

if __name__ == "__main__":
    print("| work | workbench | against | its figures | ratio |\n| --- | ---: | --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(folder))

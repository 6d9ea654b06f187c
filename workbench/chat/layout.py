"""Which of a benchmark's files a judge reads and writes, and who plays whom."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

from workbench.chat.benchmark import JUDGMENTS, QUESTIONS, REFERENCES, find_folder
from workbench.chat.formats.fastchat import Question, answer_files, file_stem, read_answers, read_questions
from workbench.chat.matches import Answers, Match
from workbench.chat.prompts import LANGUAGES, Prompt, built_in, read_prompts
from workbench.messages import InputError, choose, count, listing, note
from workbench.saving import StrPath

PROMPTS = "judge_prompts.jsonl"
MODES = ("single", "pairwise-all", "pairwise-baseline")


def find_questions(
    benchmark: StrPath | None, path: StrPath | None, begin: int | None, end: int | None, first: int | None
) -> tuple[Path, list[Question], list[Question]]:
    """The benchmark's folder, all its questions, and the chosen ones."""
    folder = Path(path).resolve().parent if path and not benchmark else find_folder(benchmark)
    questions = read_questions(path or folder / QUESTIONS)
    if not (chosen := questions[begin:end][:first]):
        raise InputError(
            f"That range holds none of the {count(len(questions), 'question')}. --question-begin and --question-end "
            "are places in the file, counted from 0, and not ids."
        )
    return folder, questions, chosen


def is_pfmt(folder: Path, questions: Sequence[Question]) -> bool:
    """Known by its name, or by the field that it added to FastChat's questions."""
    return folder.name.startswith("pfmt") or any(question.answer_lang for question in questions)


def find_prompts(given: StrPath | None, folder: Path, language: str) -> dict[str, Prompt]:
    """The file or the language given; else the benchmark's file, which FastChat keeps one folder up; else ours."""
    if given is not None:
        return built_in(str(given)) if given in LANGUAGES else read_prompts(Path(given).expanduser())
    for path in (folder / PROMPTS, folder.parent / PROMPTS):
        if path.is_file():
            return read_prompts(path)
    note(f"There is no {PROMPTS}, so the built-in prompts ({language}) are used. Published scores used others.")
    return built_in(language)


def find_references(given: StrPath | None, folder: Path, judge: str) -> Answers:
    """The file given; else the one named after the judge, as in FastChat; else the only one."""
    files = answer_files(folder / REFERENCES)
    given = given or files.get(file_stem(judge, files))
    if given is None and len(files) > 1:
        raise InputError(f"{folder / REFERENCES} has {listing(files)}. Choose one with --reference-file.")
    given = given or next(iter(files.values()), None)
    return read_answers(given) if given else {}


def find_sides(mode: str, known: Sequence[str], wanted: Sequence[str], baseline: str | None) -> list[tuple[str, ...]]:
    """The system, or the pair of systems, of each match."""
    systems = list(dict.fromkeys(choose(file_stem(name, known), known, "model with answers called") for name in wanted))
    systems = systems or list(known)
    if (choose(mode, MODES, "mode") == "pairwise-baseline") != (baseline is not None):
        raise InputError("--mode pairwise-baseline and --baseline-model go together.")
    if mode == "single":
        return [(system,) for system in systems]
    sides: list[tuple[str, ...]] = list(combinations(systems, 2))
    if baseline is not None:
        baseline = choose(file_stem(baseline, known), known, "model with answers called")
        sides = [(system, baseline) for system in systems if system != baseline]
    if not sides:
        raise InputError(f"A pairwise mode needs two models, and there is only {systems[0]}.")
    return sides


def find_output(folder: Path, judge: str, *, pfmt: bool) -> Callable[[Match], Path]:
    """pfmt has a file of single judgments for each model, and MT-bench one for all. What is there already wins."""
    root = folder / JUDGMENTS
    stem = file_stem(judge, [path.name.rpartition("_")[0] for path in root.glob("*")])
    each, together = root / f"{stem}_single", root / f"{stem}_single.jsonl"
    apart = each.is_dir() or (pfmt and not together.exists())
    existing = answer_files(each)

    def file_of(match: Match) -> Path:
        if len(match.systems) == 2:
            return root / f"{stem}_pair.jsonl"
        return each / f"{file_stem(match.systems[0], existing)}.jsonl" if apart else together

    return file_of

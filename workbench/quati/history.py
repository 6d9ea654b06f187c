"""The history that Quati's annotation script pickles, read without running anything in it."""

import pickle
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from workbench.frames import Scale
from workbench.judging.grading import Grading
from workbench.judging.prompts import number_examples
from workbench.llm.request import Json, Reply, Result
from workbench.llm.verdicts import Verdict
from workbench.messages import InputError, count, note

_SQLITE = b"SQLite format 3\0"
_RECORDS = {("argparse", "Namespace"), ("openai.openai_object", "OpenAIObject")}


class _Record(Json):
    """Stands in for the two classes that the script pickles. OpenAIObject's arguments hold a key: drop them."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: Json) -> None:
        self.update(state)


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Record]:
        if (module, name) not in _RECORDS:
            raise pickle.UnpicklingError(f"it would load {module}.{name}, and only plain data is read")
        return _Record


def reuse_history(grading: Grading, path: Path, model: str) -> bool:
    """Take grades from a Quati history, if its last run asked what this one asks.

    Returns False if the file is absent, empty or SQLite, and so is for our own cache.
    """
    try:
        with path.open("rb") as file:
            if file.read(len(_SQLITE)) in (b"", _SQLITE):
                return False
            file.seek(0)
            saved = _PlainUnpickler(file).load()
        entries = dict(saved["evaluation_cache"])
        args = dict(saved.get("args") or {})
        by_text = {text: list(keys) for text, keys in (saved.get("reverse_mapping") or {}).items() if keys}
    except FileNotFoundError:
        return False
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"{path}: this is neither a cache nor a Quati history ({error}). Name another file.") from None
    if reason := _find_difference(args, grading, model):
        note(f"{path} is a Quati history. None of it is reused, because {reason}.")
        return True
    with_text = set(chain(*by_text.values()))
    before = len(grading.settled)
    for row, (query, doc_id, passage) in enumerate(grading.items.select("query", "doc_id", "passage").iter_rows()):
        # An id is trusted only if the history holds no text for it.
        for key in by_text.get(f"{query}__{passage}", {f"{query}_{doc_id}"} - with_text):
            # A malformed entry, or a grade off the scale, is asked for again.
            with suppress(AttributeError, LookupError, TypeError, ValueError):
                grading.settled.setdefault(row, _read_entry(entries[key], grading.scales[0]))
    note(
        f"{path} is a Quati history, last used with this model and prompt: reused "
        f"{count(len(grading.settled) - before, 'judgment')}. Its entries name no model, so any that an "
        "earlier model or prompt left there look the same."
    )
    return True


def _find_difference(args: Json, grading: Grading, model: str) -> str | None:
    """How the script's last run differed from this one."""
    messages = None
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        examples = number_examples(args.get("examples") or [], args.get("example_format") or "{1}")
        last = {"role": "user", "content": args["query_passage_format"].format("{passage}", "{query}")}
        messages = [args["initial_prompt"], *examples, last]
    if args.get("model") != model:
        return f"it was last used with the model {args.get('model')}, not {model}"
    if messages != grading.template():
        return "it was last used with another prompt"
    if str(args.get("completions") or 1) != str(grading.completions):
        return "it was last used with another number of completions"
    return "it holds no logprobs" if grading.logprobs else None


def _read_entry(entry: Json, scale: Scale) -> Result[Any]:
    verdicts = tuple(
        [Verdict(scale.values[scale.values.index(response["score"])], str(response.get("reasoning") or ""))]
        for response in entry.get("LLM_responses") or [entry]
    )
    tokens = [int((entry.get("usage") or {}).get(name, 0)) for name in ("prompt_tokens", "completion_tokens")]
    usage = Reply([], tokens[0], tokens[1], duration=float(entry.get("duration") or 0))
    return Result(
        "cached", verdicts, saved_cost=float(entry.get("cost") or entry.get("saved_cost") or 0) or None, usage=usage
    )

"""The history that Quati's annotation script pickles, read without running anything in it."""

import math
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.frames import Scale
from workbench.judging.grading import Grading
from workbench.judging.message_files import example_messages
from workbench.llm.request import Reply, Result
from workbench.llm.verdicts import Verdict
from workbench.messages import InputError, count, note

_SQLITE = b"SQLite format 3\0"
_RECORDS = {("argparse", "Namespace"), ("openai.openai_object", "OpenAIObject")}


@dataclass(frozen=True)
class History:
    """`args` are those of the script's last run. Its entries may come from any earlier one."""

    args: Mapping[str, Any]
    entries: Mapping[str, Any]
    by_text: Mapping[str, str]
    with_text: frozenset[str]

    def messages(self, query: str, passage: str) -> list[Mapping[str, Any]] | None:
        """What the last run would have sent for a pair. None if its arguments do not tell."""
        args = self.args
        try:
            shots = example_messages(args.get("examples") or [], args.get("example_format") or "{1}")
            last = {"role": "user", "content": args["query_passage_format"].format(passage, query)}
            return [args["initial_prompt"], *shots, last]
        except (AttributeError, LookupError, TypeError, ValueError):
            return None

    def entry(self, query: str, doc_id: str | None, passage: str) -> Mapping[str, Any] | None:
        """The judgment of this very text. An id is trusted only if the history holds no text for it."""
        key = self.by_text.get(f"{query}__{passage}")
        if key is None and f"{query}_{doc_id}" not in self.with_text:
            key = f"{query}_{doc_id}"
        found = self.entries.get(key or "")
        return found if isinstance(found, dict) else None


class _Record(dict[str, Any]):
    """Stands in for the two classes that the script pickles. OpenAIObject's arguments hold a key: drop them."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(state)


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Record]:
        if (module, name) not in _RECORDS:
            raise pickle.UnpicklingError(f"it would load {module}.{name}, and only plain data is read")
        return _Record


def read_history(path: Path) -> History | None:
    """The history in a file. None if the file is absent, empty or SQLite, and so is for our own cache."""
    try:
        with path.open("rb") as file:
            if file.read(len(_SQLITE)) in (b"", _SQLITE):
                return None
            file.seek(0)
            saved = _PlainUnpickler(file).load()
        keys = {text: list(keys) for text, keys in (saved.get("reverse_mapping") or {}).items() if keys}
        return History(
            dict(saved.get("args") or {}),
            dict(saved["evaluation_cache"]),
            {text: own[0] for text, own in keys.items()},
            frozenset(key for own in keys.values() for key in own),
        )
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"{path}: this is neither a cache nor a Quati history ({error}). Name another file.") from None


def reuse(grading: Grading, history: History, model: str, source: str) -> None:
    """Take grades from a Quati history, if its last run asked what this one asks."""
    saved, pair = history.args, ("\0query", "\0passage")
    if saved.get("model") != model:
        reason = f"it was last used with the model {saved.get('model')}, not {model}"
    elif history.messages(*pair) != grading.prompt.messages(*pair):
        reason = "it was last used with another prompt"
    elif str(saved.get("completions") or 1) != str(grading.completions):
        reason = "it was last used with another number of completions"
    elif grading.logprobs:
        reason = "it holds no logprobs"
    else:
        before = len(grading.settled)
        for row, texts in enumerate(grading.texts.select("query", "doc_id", "passage").iter_rows()):
            if result := _from_history(history.entry(*texts) or {}, grading.prompt.scale):
                grading.settled.setdefault(row, result)
        note(
            f"{source} is a Quati history, last used with this model and prompt: reused "
            f"{count(len(grading.settled) - before, 'judgment')}. Its entries name no model, so any that an "
            "earlier model or prompt left there look the same."
        )
        return
    note(f"{source} is a Quati history. None of it is reused, because {reason}.")


def _from_history(entry: Mapping[str, Any], scale: Scale) -> Result[Verdict] | None:
    responses = entry.get("LLM_responses") or [entry]
    if not (
        isinstance(responses, list) and all(isinstance(r, dict) and r.get("score") in scale.values for r in responses)
    ):
        return None
    usage = entry["usage"] if isinstance(entry.get("usage"), dict) else {}
    return Result(
        "cached",
        tuple(Verdict(float(response["score"]), str(response.get("reasoning") or "")) for response in responses),
        saved_cost=_number(entry.get("cost") or entry.get("saved_cost")),
        usage=Reply(
            [],
            _number(usage.get("prompt_tokens")),
            _number(usage.get("completion_tokens")),
            duration=_number(entry.get("duration")),
        ),
    )


def _number(value: Any) -> Any:
    return value if isinstance(value, int | float) and math.isfinite(value) else None

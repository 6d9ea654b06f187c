"""How the package speaks to its user: one error for bad input, one warning for what is worth knowing."""

import difflib
import html
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any


class InputError(ValueError):
    """A file or an argument cannot be used. The message says where, and why."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [str(self)]


class DataWarning(UserWarning):
    """Something was assumed, matched or set aside, and the result depends on it."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)
_QUIET_LINE = '<div class="tex2jax_ignore mathjax_ignore" style="color:gray;white-space:pre-wrap">{}</div>'


def note(message: str) -> None:
    """Warn with a `DataWarning`."""
    collected = _collected.get()
    if collected is None:
        warnings.warn_explicit(message, DataWarning, "workbench", 0)
    elif message not in collected:
        collected.append(message)


def quieten_notebook() -> None:
    """In a notebook, show notes as grey lines. They are still warnings, so filters work on them as on any other."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        warnings.showwarning = partial(_show_in_notebook, shell, warnings.showwarning)


def _show_in_notebook(shell: Any, show_others: Any, message: Warning | str, *location: Any, **options: Any) -> None:
    """Show a note once, under the first cell that gave it. Running that cell again shows it again."""
    if not isinstance(message, DataWarning):
        show_others(message, *location, **options)
        return
    text = f"Note: {message}"
    request = shell.get_parent()
    cell = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code")
    shown_notes = shell.user_ns.setdefault("_workbench_notes", {})
    first_cell, last_run = shown_notes.get(text, (None, None))
    if first_cell in (None, cell) and last_run != shell.execution_count:
        shown_notes[text] = cell, shell.execution_count
        shell.display_pub.publish({"text/plain": text, "text/html": _QUIET_LINE.format(html.escape(text))})


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather the notes of a block in a list, each once, instead of warning."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)


@contextmanager
def held_notes(*void: type[Exception]) -> Iterator[None]:
    """Hold back a block's notes until it ends, then give each once. If it raises one of `void`, they are dropped."""
    try:
        with collect_notes() as notes:
            yield
    except void:
        notes.clear()
        raise
    finally:
        for message in notes:
            note(message)


def listing(names: Iterable[object], most: int = 6) -> str:
    """Join names for a sentence.

    >>> listing(["elm", "fir", "oak"])
    'elm, fir and oak'
    >>> listing(range(9), most=3)
    '0, 1, 2 and 6 more'
    """
    words = [str(name) for name in names]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def count(number: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "topic"), count(1200, "query")
    ('1 topic', '1,200 queries')
    """
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def percent(share: float) -> str:
    """A share that is never rounded to none or to all.

    >>> percent(0.143), percent(0.0004), percent(0.9996), percent(1)
    ('14%', 'under 1%', 'over 99%', '100%')
    """
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def choose(name: str, known: Iterable[str], what: str, error: type[InputError] = InputError) -> str:
    """Return `name` if it is one of `known`; else raise, listing the choices with the nearest first."""
    choices = list(known)
    if name in choices:
        return name
    close_matches = difflib.get_close_matches(str(name), choices)
    ordered = [*close_matches, *(choice for choice in choices if choice not in close_matches)]
    raise error(f"There is no {what} {name!r}. The choices are: {listing(ordered, 15) or 'none'}.")


def printable(text: str) -> str:
    """Half of a surrogate pair, as from a cut emoji, cannot be stored or printed. It becomes `?`."""
    return text if text.isascii() else text.encode(errors="replace").decode()

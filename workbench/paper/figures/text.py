"""Users' names as figure labels: measured, wrapped or shortened to fit, and never taken for markup."""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence

# Arial's character widths in ems, by class of character.
_WIDTHS = {0.23: "ijl'|", 0.28: " ft.,:;!/I[]\\", 0.34: 'r-()"', 0.5: "cksvxyzJ", 0.84: "mM", 1.0: "wW%@…—"}
_WIDTH = {character: ems for ems, characters in _WIDTHS.items() for character in characters}


def plain(text: object) -> str:
    """Text that plotly shows as typed: it reads neither tags nor `$…$` in it."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def hover(*lines: object) -> str:
    """A tooltip, with its first line in bold."""
    first, *rest = (plain(line) for line in lines if line is not None)
    return "<br>".join([f"<b>{first}</b>", *rest])


def with_interval(value: float | None, low: float | None = None, high: float | None = None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.4f}" + ("" if low is None or high is None else f" ({low:.4f} to {high:.4f})")


def ems(text: str) -> float:
    """About how wide a text is, in units of the font's size."""
    return sum(
        _WIDTH.get(c) or (1.0 if unicodedata.east_asian_width(c) in "WF" else 0.73 if c.isupper() else 0.56)
        for c in text
    )


def pieces(text: str) -> list[str]:
    """The text, split after each space, and after each separator such as `_`."""
    return re.findall(r"[^ _/-]*+[ _/-]|[^ _/-]++", text)


def wrap(text: str, room: float, ems: Callable[[str], float] = ems) -> list[str]:
    """Lines of at most `room` ems, broken between its `pieces` where they allow."""
    lines = [""]
    for word in pieces(text):
        for piece in [word] if ems(word.rstrip()) <= room else word:
            if lines[-1] and ems((lines[-1] + piece).rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    return lines


def shorten(names: Sequence[str], room: float) -> list[str]:
    """Cut the middle out of names wider than `room` ems, in a way that keeps different names different.

    A rank beside a name is never cut, and does not count towards keeping names different.
    """
    parts = [split_rank(name) for name in names]
    room -= max((ems(before + after) for before, _, after in parts), default=0)
    full_names = sorted({name for _, name, _ in parts})
    for front_share in (0.5, 0.7, 0.3, 0.9, 0.1):
        shortened = {name: _cut_middle(name, room, front_share) for name in full_names}
        if len(set(shortened.values())) == len(full_names):
            break
    else:
        suffix_width = ems(f" #{len(full_names)}")
        shortened = {
            n: n if ems(n) <= room else f"{_cut_middle(n, room - suffix_width, 0.5)} #{i}"
            for i, n in enumerate(full_names, 1)
        }
    return [before + shortened[name] + after for before, name, after in parts]


def split_rank(label: str) -> tuple[str, str, str]:
    """A label's name, between the ranks that stand two spaces before it or after it."""
    match = re.fullmatch(r"(\d{1,9}  )?(.*?)(  \d{1,9})?", label, re.DOTALL)
    assert match is not None
    return match[1] or "", match[2], match[3] or ""


def _cut_middle(name: str, max_width: float, front_share: float) -> str:
    n_kept = min(len(name), int(max_width / min(_WIDTHS)))
    text = name
    while ems(text) > max_width and n_kept > 2:
        n_kept -= 1
        front = min(max(round(n_kept * front_share), 1), n_kept - 1)
        text = f"{name[:front]}…{name[front - n_kept :]}"
    return text


def fit_names(names: Sequence[str], room: float, most_lines: int) -> list[list[str]]:
    """Each name as lines within `room` ems: whole if `most_lines` allow that for all, else shortened to one."""
    wrapped = [wrap(name, room) for name in names]
    if all(len(lines) <= most_lines for lines in wrapped):
        return wrapped
    return [[name] for name in shorten(names, room)]


def markup(lines: Sequence[str]) -> str:
    return "<br>".join(map(plain, lines))


def widest(labels: Sequence[Sequence[str]]) -> float:
    return max((ems(line.rstrip()) for lines in labels for line in lines), default=0.0)

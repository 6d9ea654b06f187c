"""How a grade is shown, and which key gives it."""

from typing import Any

from workbench.frames import Scale

_COMMAND_KEYS = "gknsuz"
_SPARE_KEYS = "qwertyiop"


def grade_keys(scale: Scale) -> list[dict[str, Any]]:
    """A button for each grade. Where the keys run out there are none, and the number is typed instead.

    >>> [button["keys"] for button in grade_keys(Scale.parse("A/B/tie"))]
    [['1', 'a'], ['2', 'b'], ['3', 't']]
    """
    keys = _assign_keys_by_value(scale) if scale.ordered else _assign_keys_by_position(scale)
    return [
        describe_grade(grade, scale) | {"keys": shortcuts} for grade, shortcuts in zip(scale.values, keys, strict=True)
    ]


def describe_grade(grade: float, scale: Scale | None) -> dict[str, Any]:
    """A grade's number and its name. On a scale with no order, the number is only a code, and is not shown."""
    if not (scale and scale.names and grade in scale.values):
        return {"grade": grade, "number": f"{grade:g}", "name": ""}
    return {"grade": grade, "number": f"{grade:g}" if scale.ordered else "", "name": scale.name(grade)}


def _assign_keys_by_value(scale: Scale) -> list[list[str]]:
    """A one-digit grade gets that digit as its key. The other grades get letters."""
    keys = {grade: f"{grade:g}" for grade in scale.values if grade in range(10)}
    if 10 in scale.values:
        keys[10] = "x" if 0 in keys else "0"
    without_key = [grade for grade in scale.values if grade not in keys]
    if len(without_key) > len(_SPARE_KEYS):
        return [[] for _ in scale.values]
    keys |= dict(zip(without_key, _SPARE_KEYS, strict=False))
    return [[keys[grade]] for grade in scale.values]


def _assign_keys_by_position(scale: Scale) -> list[list[str]]:
    """1, 2, 3 from the left; and the names' initials, if they are all different and all free."""
    position_keys = f"1234567890{_SPARE_KEYS}"
    initials = [scale.name(grade)[:1].lower() for grade in scale.values]
    free_initials = {letter for letter in initials if "a" <= letter <= "z" and letter not in _COMMAND_KEYS}
    use_initials = len(free_initials) == len(initials) <= 10
    return [
        [*position_keys[i : i + 1], letter] if use_initials else [*position_keys[i : i + 1]]
        for i, letter in enumerate(initials)
    ]

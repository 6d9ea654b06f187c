"""The sizes that venues print at."""

import re
from typing import Literal

from workbench.messages import InputError, listing

Venue = Literal["acm", "acl", "ieee", "lncs"]

PIXELS_PER_INCH = 96
POINTS_PER_INCH = 72.27

# \columnwidth and \textwidth of acmart (sigconf), the ACL style, IEEEtran and llncs, in inches.
WIDTHS = {
    "acm-column": 241.147 / 72.27,
    "acm-page": 506.295 / 72.27,
    "acl-column": 7.7 / 2.54,
    "acl-page": 16 / 2.54,
    "ieee-column": 252 / 72.27,
    "ieee-page": 516 / 72.27,
    "lncs-column": 12.2 / 2.54,
    "lncs-page": 12.2 / 2.54,
}
_INCHES = {"in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27, "bp": 1 / 72, "px": 1 / PIXELS_PER_INCH}


def page_height(width: str | float) -> float:
    """In inches: the \\textheight of llncs, or else that of acmart, which is the least of the other venues'."""
    return 19.3 / 2.54 if "lncs" in str(width).lower() else 626 / POINTS_PER_INCH


def inches(length: str | float) -> float:
    """
    >>> [round(inches(length), 3) for length in ("ieee-column", "252pt", "5.08 cm", 3)]
    [3.487, 3.487, 2.0, 3.0]
    """
    text = re.sub(r"[\s_]+", "-", str(length).strip().lower())
    if named := WIDTHS.get(text) or WIDTHS.get(f"acm-{text}") or WIDTHS.get(f"{text}-column"):
        return named
    parts = re.fullmatch(rf"(\d*\.?\d+)-?({'|'.join(_INCHES)})?", text)
    if parts is None:
        raise InputError(f"{length!r} is not a size. Give column, page, {listing(WIDTHS, 8)}, or a length, as 8.5cm.")
    value = float(parts[1]) * _INCHES[parts[2] or "in"]
    if not 1 <= value <= 60:
        raise InputError(
            f"{length!r} is {value:g} inches, outside 1 to 60. A bare number is inches: try 8.5cm or 320px."
        )
    return value

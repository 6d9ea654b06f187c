"""Writing CSV and TSV that a spreadsheet opens without running anyone's text as a formula."""

import polars as pl
import polars.selectors as cs

from workbench.frames import KEY_COLUMNS

# Reading strips one leading apostrophe, so a text that already starts with one gets another.
_FORMULA = r"'*\s*[=+\-@]"
GUARDED = f"^'({_FORMULA})"


def escape_formulas(text: pl.Expr, is_id: bool = False) -> pl.Expr:
    """Text that would start a formula, behind an apostrophe. A number stays one, unless it is an id."""
    is_number = text.cast(float, strict=False).is_not_null() | (text == "-")
    return pl.when(is_number & (not is_id)).then(text).otherwise(text.str.replace(f"^({_FORMULA})", "'$1"))


def escape_formula(text: str, is_id: bool = False) -> str:
    """`escape_formulas`, for one cell."""
    return pl.select(escape_formulas(pl.lit(text), is_id)).item() if text.lstrip()[:1] in "'=+-@" else text


def sheet_text(frame: pl.DataFrame, separator: str = ",") -> str:
    """A frame as delimited text at full precision. Lists are joined by semicolons."""
    frame = frame.with_columns(
        cs.list().cast(pl.List(pl.String)).list.join("; "), (cs.categorical() | cs.enum()).cast(str)
    )
    ids = (*KEY_COLUMNS, "system", "judge")
    frame = frame.with_columns(escape_formulas(pl.col(name), name in ids) for name in frame.select(cs.string()).columns)
    return frame.rename(escape_formula).write_csv(separator=separator, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")

"""Writing CSV and TSV that a spreadsheet opens without running anyone's text as a formula."""

import polars as pl
import polars.selectors as cs

from workbench.frames import PAIR

GUARDED = r"^'(\s*[=+\-@])"


def guarded(text: pl.Expr, starts: str = r"=+\-@") -> pl.Expr:
    """Text that would start a formula, behind an apostrophe. Our reader takes that off again."""
    is_number = text.cast(pl.Float64, strict=False).is_not_null() | (text == "-")
    return pl.when(is_number).then(text).otherwise(text.str.replace(rf"^(\s*[{starts}])", "'$1"))


def guarded_text(text: str, is_id: bool = False) -> str:
    """`guarded`, for one cell."""
    if not text.lstrip().startswith("=" if is_id else ("=", "+", "-", "@")):
        return text
    return pl.select(guarded(pl.lit(text))).item()


def sheet_text(frame: pl.DataFrame, separator: str = ",") -> str:
    """A frame as delimited text at full precision. Lists are joined by semicolons."""
    lists = [name for name, dtype in frame.schema.items() if isinstance(dtype, pl.List)]
    frame = frame.with_columns(pl.col(lists).cast(pl.List(pl.String)).list.join("; "))
    frame = frame.with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    # Real ids do start with - or @, and other programs must find them unchanged.
    texts = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    frame = frame.with_columns(guarded(pl.col(name), "=") if name in PAIR else guarded(pl.col(name)) for name in texts)
    frame.columns = pl.select(guarded(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series().to_list()
    return frame.write_csv(separator=separator, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")

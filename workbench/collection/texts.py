"""What a judge, person or LLM, reads of an item: its own texts, and never who made it or how others graded it."""

import re
from collections.abc import Collection as Names
from collections.abc import Sequence

import polars as pl
import polars.selectors as cs

from workbench.collection.loading import Collection, with_texts
from workbench.frames import KEY_COLUMNS, PAIR, as_list, distinct_values, item_key
from workbench.items import with_item_key
from workbench.messages import InputError, choose, listing

PASSAGE = ("passage", "query")
# These patterns are for a column's name in lower case, with `_` between its words.
_GRADES = r"(^|_)(grade|score|rating|label|verdict|winner|judge|annotator|rater)s?(_|\d|$)"
_NOT_TEXT = (
    rf"{_GRADES}|(^|_)(id|uuid|hash|version|variant|reason|reasoning|rationale)s?(_|$)"
    r"|(^|_)(system|model|llm|run|provider|engine)(_name)?(_[ab12])?$"
    r"|^(criterion|scale|picked|status|automatic_zero|guidelines)$"
)
_GRADE_COMMENTS = r"(^|_)(note|comment|feedback|explanation|error)s?$"
_TEXT = (
    r"(^|_)(question|query|input|answer|output|response|prediction|passage|context|reference|"
    r"truth|gold|target)s?(_text|_[ab\d_]+)?$"
)
_VERDICT = r"(?i)^\s*([-+.\de%/]*|yes|no|true|false|pass(ed)?|fail(ed)?|good|bad|(in)?correct|n/?a|nan)\s*$"


def text_columns(items: pl.DataFrame, criteria: Names[str] = ()) -> list[str]:
    """The columns that hold an item's texts.

    Left out are those that are named as ids, systems, grades, reasons for grades or `criteria`. So are those that hold
    only numbers, verdicts or the systems' names, unless they are named as a question, an answer or a passage.

    >>> row = {"input": "1+1?", "output": "2", "Model Name": "elm", "correct": "yes", "human_label": "so-so"}
    >>> text_columns(pl.DataFrame(row))
    ['input', 'output']
    """
    names = {name: _snake_case(name) for name in items.columns}
    hidden = _NOT_TEXT + "".join(
        f"|^{re.escape(_snake_case(name))}(_|$)" for name in criteria if not re.search(_TEXT, _snake_case(name))
    )
    if any(re.search(_GRADES, name) or name in criteria for name in names.values()):
        hidden += f"|{_GRADE_COMMENTS}"
    systems = items.get_column("system", default=pl.Series()).cast(str).implode()
    is_prose = (~pl.all().str.contains(_VERDICT) & ~pl.all().is_in(systems)).any() | (pl.all().count() == 0)
    texts = [column.name for column in items.select(cs.string()).select(is_prose) if column.item()]
    texts += items.select(cs.list(cs.string() | cs.struct())).columns
    return [
        name
        for name, snake_name in names.items()
        if name not in KEY_COLUMNS
        and not re.search(hidden, snake_name)
        and (name in texts or re.search(_TEXT, snake_name))
    ]


def as_plain(text: object) -> str | list[str] | None:
    """A cell as JSON and TOML can hold it: a text or a list of texts."""
    if isinstance(text, list):
        return ["" if element is None else str(element) for element in text]
    return None if text is None else str(text)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower()


def add_texts(
    frame: pl.DataFrame, collection: Collection | None, criteria: Names[str] = (), show: Sequence[str] | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """Items or labels with all that the collection has of them, and the columns that are their texts."""
    # Neither the column that `wb.split_topics` adds nor the reference grade of a trial belongs to the item.
    if "part" not in item_key(frame):
        frame = frame.drop("part", strict=False)
    items = visible = with_item_key(frame).drop(cs.float() & cs.matches("^reference$"))
    if "plan_version" in frame:
        items = visible = items.drop("measure", "inputs", strict=False)
    if collection is not None:
        items = visible = look_up(collection, items)
        # Beside a grade or a passage, a column with an unusual name may give a judge's verdict away.
        if "grade" in frame or ("passage" in items and not any(criteria)):
            unusual = {name for name in frame.columns if not re.search(_TEXT, _snake_case(name))}
            visible = items.drop(unusual - {*collection.items.columns}, strict=False)
        items = with_texts(collection, items, collection.queries.columns[1:])
        if collection.guidelines and "guidelines" not in items:
            items = items.with_columns(guidelines=pl.lit(collection.guidelines.strip()))
    if show:
        return items, [choose(name, items.columns, "column") for name in as_list(show)]
    text_names = sorted(text_columns(visible, criteria), key=lambda name: name != "query")
    if items.height and (not text_names or (text_names in (["query"], ["passage"]) and "doc_id" in items)):
        lacking, key = ("passage", "doc_id") if "query" in text_names else ("query", "query_id")
        raise InputError(
            f"{collection.name} has no {lacking} text for {listing(distinct_values(items, key), 3)}."
            if collection
            else f"The items have no {lacking} column, nor other texts. Add them, or give their collection."
        )
    return items, text_names


def look_up(collection: Collection, keys: pl.DataFrame) -> pl.DataFrame:
    """Add the texts that the collection has for these items.

    Two answers or passages side by side get each text that they do not share as `NAME_a` and `NAME_b`.
    """
    items = with_texts(collection, keys)
    added = items.columns[keys.width :]
    if "system_a" in keys and "system_a" not in collection.items:
        for side in "ab":
            texts = with_texts(collection, keys.select("^(query_id|turn)$", doc_id=f"system_{side}"))
            per_side = [name for name in text_columns(texts) if name in added and items[name].has_nulls()]
            items = items.with_columns(
                pl.coalesce(f"^{name}_{side}$", texts[name]).alias(f"{name}_{side}") for name in per_side
            )
    elif "doc_id" in keys and "doc_id" in collection.items and ("grade" in keys or not text_columns(keys)):
        # An answer that the collection lacks must not be graded on its question alone.
        is_known = pl.struct(PAIR).is_in(collection.items.select(pl.struct(PAIR)).to_series().implode())
        items = items.with_columns(pl.when(is_known | pl.col("passage").is_not_null()).then(name) for name in added)
    # The collection's queries may repeat its items' questions. An answer that has its question needs no `query`.
    is_repeated = any(
        items[name].equals(items["query"]) for name in items.columns if name not in ("query", *KEY_COLUMNS)
    ) or ("question" in keys and not items["passage"].count())
    return items.drop(
        name
        for name in items.columns[keys.width :]
        if (items.height and not items[name].count()) or (name == "query" and is_repeated)
    )


def drop_repeats(items: pl.DataFrame, texts: Sequence[str]) -> pl.DataFrame:
    """Each item once. It keeps its `system` only if it has one."""
    key = item_key(items)
    distinct = items.unique({*key, *texts}, keep="first", maintain_order=True)
    if (twice := distinct.select(key).filter(pl.struct(key).is_duplicated())).height:
        raise InputError(
            f"The item {', '.join(map(str, twice.row(0)))} comes with two different texts. Give each a system or part."
        )
    has_several = "system" in items and items.n_unique([*key, "system"]) > distinct.height
    return distinct.drop("system") if has_several else distinct


def lacks_text(shown: Sequence[str], items: pl.DataFrame) -> pl.Expr:
    """Whether there is nothing to grade. A passage needs its query too, but an empty answer can be graded."""
    if not set(shown) <= set(items.columns):
        return pl.lit(True)
    if set(PASSAGE) <= set(shown):
        return pl.any_horizontal(~pl.col(PASSAGE).cast(str).str.contains(r"\S").fill_null(False))
    return pl.all_horizontal(pl.col(shown).is_null()) if shown else pl.lit(False)

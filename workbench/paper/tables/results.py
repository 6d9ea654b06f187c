"""Result frames as tables for a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from string import ascii_lowercase
from typing import Any

import polars as pl

from workbench.analysis.leaderboards.board import ranked_part, standings
from workbench.analysis.leaderboards.matrix import (
    ScoreMatrix,
    as_scores,
    board_columns,
    only_shared_topics,
    split_into_matrices,
)
from workbench.analysis.leaderboards.significance import Correction, Test, paired_tests
from workbench.frames import as_list, distinct_values, refuse_imputed
from workbench.messages import InputError, choose, count, listing
from workbench.paper.names import STATISTIC_NAMES, TEST_NAMES, display_names, on_shared_pairs
from workbench.paper.tables.fitting import Cell
from workbench.paper.tables.model import PaperTable
from workbench.resampling import check_options

Systems = Sequence[str] | Mapping[str, Sequence[str]]

_BOARD_COLUMNS = {
    *("system", "rank", "value", "low", "high", "topics", "judged", "failed", "judged_share", "shared_pairs"),
    *("best_rank", "worst_rank", "tied_with", "beats"),
}
_HEADINGS = STATISTIC_NAMES | {
    "tau": "Kendall’s τ",
    "tau_ap": "AP correlation",
    "rbo": "RBO",
    "llm": "LLM",
    "n": "n",
    "p": "p",
    "p_holm": "Holm’s p",
}
_HIGHER_IS_BETTER = {*STATISTIC_NAMES, "tau", "tau_ap", "rbo", "top_overlap"}


def table(
    frame: pl.DataFrame,
    *,
    digits: int = 3,
    intervals: bool = True,
    best: str | Sequence[str] | None = None,
    baseline: str | None = None,
    caption: str = "",
) -> PaperTable:
    """A result frame as a table for a paper.

    A leaderboard gets a row per system and a column per judge and measure. If it was made with `test=`, † marks the
    systems that cannot be told from the best. A system with no rank is last, with its number of topics.
    Any other frame keeps its rows and columns, with `kappa_low` and `kappa_high` folded into `kappa`, and so on.

    Args:
        best: the columns whose highest value is bold. By default, scores and agreement statistics.
        baseline: in a leaderboard, mark with ↑ and ↓ the systems significantly above and below this one. The
            correction is the leaderboard's, for all pairs; that of `wb.results_table` is for the baseline's alone.

    >>> board = pl.DataFrame({"system": ["bm25", "dense"], "measure": "AP", "value": [0.25, 0.5]})
    >>> print(table(board).markdown(), end="")
    | System | AP |
    | :--- | ---: |
    | dense | **0.500** |
    | bm25 | 0.250 |
    """
    if not isinstance(frame, pl.DataFrame) or not frame.width:
        raise InputError("A table is made from a polars frame with at least one column.")
    _check_digits(digits)
    if "draw" in frame:
        refuse_imputed(frame)
    original = frame
    bold = best and as_list(best)
    frame = frame.drop("imputed_from", strict=False).fill_nan(None)
    frame = frame.drop(name for name in ("note", "shared_pairs") if name in frame and not frame[name].count())
    if not intervals:
        frame = frame.drop(name for name in frame.columns if _find_value_column(name, frame))
    group_columns = [name for name in frame.columns if name not in _BOARD_COLUMNS]
    is_board = {"system", "value"} <= set(frame.columns) and "rank_low" not in frame and frame.height
    if is_board and not any(frame.schema[name].is_float() for name in group_columns):
        return _add_imputation_legend(
            _leaderboard_table(frame, group_columns, digits, bold, baseline, caption), original
        )
    names = [name for name in frame.columns if _find_value_column(name, frame) is None]
    bold = [name for name in names if name in _HIGHER_IS_BETTER] if bold is None else bold
    bold = [choose(name, names, "column") for name in bold]
    columns = []
    for name in names:
        ends = {end.rpartition("_")[2]: end for end in frame.columns if _find_value_column(end, frame) == name}
        column_frame = frame.select(value=name, **ends, group="criterion" if "criterion" in frame else pl.lit(0))
        columns.append(
            _format_cells(column_frame, digits, places=int(name in bold and frame.schema[name].is_numeric()))
        )
    numeric = tuple(frame.schema[name].is_numeric() for name in names)
    paper_table = PaperTable(
        tuple(map(column_heading, names)), numeric, tuple(zip(*columns, strict=True)), frame, caption
    )
    return _add_imputation_legend(paper_table, original)


def _leaderboard_table(
    board: pl.DataFrame, groups: list[str], digits: int, bold: Sequence[str] | None, baseline: str | None, caption: str
) -> PaperTable:
    if board.select(pl.struct("system", *groups).is_duplicated().any()).item():
        raise InputError(f"The frame has several values for one {listing(['system', *groups])}.")
    if baseline is not None:
        choose(baseline, distinct_values(board, "system"), "system")
        if "tied_with" not in board:
            raise InputError('Marks need a test. Make the leaderboard with test="t" or test="randomisation".')
    heading_columns = [name for name in groups if name == "measure" or board[name].n_unique() > 1]
    parts = board.partition_by(heading_columns, as_dict=True) if heading_columns else {("Value",): board}
    columns = {
        on_shared_pairs("\n".join(map(str, key)), part): _add_significance_marks(part, baseline, digits)
        for key, part in parts.items()
    }
    order = _order_systems(list(columns.values()))
    names = [heading.replace("\n", " ") for heading in columns]
    bold = names if bold is None else [choose(name, names, "column") for name in bold]
    cells, data = _board_cells(dict(zip(names, columns.values(), strict=True)), order, digits, dict.fromkeys(bold, 1))
    legend = "† Not significantly below the best."
    if baseline:
        legend = f"↑ ↓ Significantly above or below {baseline}, after correction for all pairs of systems."
    return PaperTable(
        ("System", *columns),
        (False,) + (True,) * len(cells),
        tuple(zip(map(Cell, map(str, order)), *cells, strict=True)),
        pl.DataFrame({"system": order} | data),
        caption,
        (legend,) if any(cell.mark for column in cells for cell in column) else (),
    )


def _add_significance_marks(board: pl.DataFrame, baseline: str | None, digits: int) -> pl.DataFrame:
    if "tied_with" not in board:
        return board
    if baseline is None:
        top = board.sort("rank", nulls_last=True).row(0, named=True)
        is_below = pl.col("value").round(digits) != pl.lit(top["value"], pl.Float64).round(digits)
        return board.with_columns(
            mark=pl.when(pl.col("tied_with").list.contains(pl.lit(top["system"])), is_below).then(pl.lit("†"))
        )
    beaten = board.filter(system=baseline)["beats"].explode().implode()
    is_above = pl.col("beats").list.contains(pl.lit(baseline))
    is_below = pl.col("system").is_in(beaten)
    return board.with_columns(mark=pl.when(is_above).then(pl.lit("↑")).when(is_below).then(pl.lit("↓")))


def results_table(
    scores: pl.DataFrame | Mapping[str, pl.DataFrame],
    *,
    systems: Systems | None = None,
    names: Mapping[str, str] | None = None,
    baseline: str | None = None,
    letters: bool = False,
    shared_topics: bool = False,
    test: Test = "t",
    correction: Correction = "holm",
    alpha: float = 0.05,
    digits: int = 3,
    intervals: bool = False,
    caption: str = "Results.",
    resamples: int = 1000,
    seed: int = 0,
) -> PaperTable:
    """Systems in rows and measures in columns, with the best in bold and the second underlined.

    Several judges, or several collections given as `{name: scores}`, each get a heading over their measures. Only the
    systems shown are tested, and each column is corrected by itself. The caption is completed with how. A system
    that lacks over a twentieth of a column's topics has their number beside it, and is never bold or marked.

    Args:
        systems: the rows in their order, as a list or as `{group: [systems]}`. By default all, best first.
        names: what to print for any system, measure or judge.
        baseline: mark with ↑ and ↓ the systems significantly above and below this one.
        letters: give each system a letter, and mark each value with those of the systems that it significantly beats.
        shared_topics: score all systems on the topics that all of them have.
        test: one of `wb.compare_systems`'s. `tukey` corrects for all pairs itself.

    >>> own = scores.filter(judge="author-model")
    >>> table = wb.results_table(own, systems=["bm25", "sim-reranker"], names={"bm25": "BM25"}, baseline="bm25")
    >>> [(row[0].text, row[1].mark) for row in table.rows]
    [('BM25', ''), ('sim-reranker', '↑')]
    """
    check_options(resamples, 0.95, seed)
    _check_digits(digits)
    if baseline is not None and letters:
        raise InputError("Give a baseline or letters=True, not both.")
    collections = {
        name: as_scores(collection_scores)
        for name, collection_scores in (scores if isinstance(scores, Mapping) else {"": scores}).items()
    }
    groups = _assign_groups(
        systems,
        _order_systems(
            [standings(column_matrix, 0, 0.95, seed) for column_matrix in _split_into_columns(collections).values()]
        ),
    )
    order = list(groups)
    collections = {
        name: collection_scores.filter(pl.col("system").is_in(order)) for name, collection_scores in collections.items()
    }
    if shared_topics:
        collections = {
            name: only_shared_topics(collection_scores, board_columns(collection_scores))
            for name, collection_scores in collections.items()
        }
    matrices = _split_into_columns(collections)
    display = display_names(names, [*order, *(part for key in matrices for part in key)])
    if baseline is not None:
        choose(baseline, order, "system in the table")
    system_letters = dict(
        zip(order, ascii_lowercase if len(order) <= 26 else map(str, range(1, len(order) + 1)), strict=False)
    )
    columns = {}
    headings = []
    spanners = []
    for key, matrix in matrices.items():
        board = standings(matrix, resamples if intervals else 0, 0.95, seed)
        ranked = ranked_part(matrix)
        beats = []
        if letters or baseline in ranked.systems:
            pairs = paired_tests(ranked, test, alpha, seed, baseline, correction)
            beats = pairs.filter("significant", pl.col("difference") > 0).select("system_a", "system_b").rows()
        *spanner_parts, measure = (display[part] for part in key)
        spanners.append(on_shared_pairs(", ".join(spanner_parts), board) if spanner_parts else "")
        headings.append(measure if spanner_parts else on_shared_pairs(measure, board))
        mark = pl.col("system").replace_strict(
            _format_marks(beats, baseline, system_letters), default=None, return_dtype=pl.String
        )
        columns[on_shared_pairs(" ".join([*spanner_parts, measure]), board)] = board.with_columns(
            mark=mark, best_rank=1 + pl.col("system").is_in([b for _, b in beats])
        )
    cells, data = _board_cells(columns, order, digits, dict.fromkeys(columns, 2 if len(order) > 2 else 1))
    stub = [[Cell(system_letters[system]) for system in order]] if letters else []
    stub.append([Cell(display[system]) for system in order])
    tests = _test_legend(baseline and display[baseline], test, correction, alpha) if letters or baseline else ""
    paper_table = PaperTable(
        (*["", "System"][-len(stub) :], *headings),
        (False,) * len(stub) + (True,) * len(cells),
        tuple(zip(*stub, *cells, strict=True)),
        pl.DataFrame({"system": [display[system] for system in order]} | data),
        caption,
        _results_legend(columns, len(order), intervals, tests),
        ("",) * len(stub) + tuple(spanners) if any(spanners) else (),
        tuple(groups.values()) if any(groups.values()) else (),
    )
    return _add_imputation_legend(paper_table, *collections.values())


def _results_legend(boards: Mapping[str, pl.DataFrame], n_rows: int, intervals: bool, tests: str) -> tuple[str, ...]:
    legend = ["The best is bold, and the second underlined." if n_rows > 2 else "The best is bold."]
    if intervals:
        legend.append("In brackets are 95% intervals over topics.")
    if tests:
        legend.append(tests)
    if any(board["rank"].has_nulls() for board in boards.values()):
        legend.append("A system that lacks over a twentieth of a column’s topics is not compared there.")
    return tuple(legend)


def _add_imputation_legend(paper_table: PaperTable, *sources: pl.DataFrame) -> PaperTable:
    """If any figures rest on imputed labels, the table says how those were made, in words fit for a paper."""
    columns = (source["imputed_from"] for source in sources if "imputed_from" in source)
    if not (basis := "; and from ".join(sorted({text for source in columns for text in source.drop_nulls().unique()}))):
        return paper_table
    sentence = (
        f"The person’s other grades are imputed from {basis}, by an ordinal Gaussian process (Chu and Ghahramani, "
        "2005). Values, intervals and tests pool its draws by Rubin’s rules (1987)."
    )
    return replace(
        paper_table,
        legend=(*paper_table.legend, sentence),
        data=paper_table.data.with_columns(imputed_from=pl.lit(basis)),
    )


def _split_into_columns(collections: Mapping[str, pl.DataFrame]) -> dict[tuple[str, ...], ScoreMatrix]:
    """A score matrix per table column: by measure, and by collection, judge and criterion where there are several."""
    columns = {}
    for collection, scores in collections.items():
        heading_columns = [name for name in board_columns(scores) if name == "measure" or scores[name].n_unique() > 1]
        for judge_scores in scores.partition_by("judge") if "judge" in heading_columns else [scores]:
            for key, matrix in split_into_matrices(judge_scores, heading_columns):
                columns[tuple(filter(None, [collection, *key.values()]))] = matrix
    if not columns:
        raise InputError("There are no scores.")
    return columns


def _order_systems(columns: Sequence[pl.DataFrame]) -> list[str]:
    """The systems in the order of the first leaderboard that has each."""
    ordered = (
        board.sort(~_is_ranked(board), -pl.col("value").round(12), nulls_last=True, maintain_order=True)
        for board in columns
    )
    return list(dict.fromkeys(system for board in ordered for system in board["system"]))


def _is_ranked(board: pl.DataFrame) -> pl.Expr:
    return pl.col("rank" if "rank" in board else "value").is_not_null()


def _assign_groups(systems: Systems | None, known: list[str]) -> dict[str, str]:
    """Each row's system, and its group."""
    group_of_system = {}
    by_group = systems if isinstance(systems, Mapping) else {"": known if systems is None else systems}
    for group, group_systems in by_group.items():
        for system in as_list(group_systems):
            if choose(system, known, "system") in group_of_system:
                raise InputError(f"{system} is among the systems twice.")
            group_of_system[system] = group
    if not group_of_system:
        raise InputError(f"Name some systems. The choices are: {listing(known)}.")
    return group_of_system


def _format_marks(beats: list[tuple[str, str]], baseline: str | None, letters: dict[str, str]) -> dict[str, str]:
    if baseline is not None:
        return {a: "↑" for a, b in beats if b == baseline} | {b: "↓" for a, b in beats if a == baseline}
    marks = {}
    max_listed = 2 if len(letters) > 26 else 3
    for system in letters:
        beaten = {b for a, b in beats if a == system}
        runs = [
            [letters[name] for name in run_systems]
            for is_beaten, run_systems in groupby(letters, beaten.__contains__)
            if is_beaten
        ]
        parts = [part for run in runs for part in ([f"{run[0]}–{run[-1]}"] if len(run) > max_listed else run)]
        marks[system] = ("," if len(letters) > 26 or any(len(run) > max_listed for run in runs) else "").join(parts)
    return {system: mark for system, mark in marks.items() if mark}


def _test_legend(baseline: str | None, test: Test, correction: Correction, alpha: float) -> str:
    meaning = "The marks at a value name the systems that it is significantly above"
    family = "all pairs of systems"
    if baseline:
        meaning = f"↑ and ↓ mark values significantly above and below {baseline}"
        family = "the comparisons with it"
    if test == "tukey":
        how = "which corrects for all pairs of systems in each column"
    elif correction == "none":
        how = "with no correction for multiple comparisons"
    else:
        how = f"with {correction.title()}’s correction for {family} in each column"
    return f"{meaning} ({TEST_NAMES[test]}, {how}; α = {alpha:g})."


def _board_cells(
    columns: Mapping[str, pl.DataFrame], order: list[str], digits: int, places: Mapping[str, int]
) -> tuple[list[list[Cell]], dict[str, pl.Series]]:
    """Each leaderboard as a column of cells with the systems in `order`, and the unrounded data of them all."""
    cells = []
    data = {}
    for name, board in columns.items():
        rows = pl.DataFrame({"system": order}).join(board, on="system", how="left", maintain_order="left")
        cells.append(_format_cells(rows.with_columns(group=0), digits, places.get(name, 0)))
        data[name] = rows["value"]
        data |= {f"{name}_{end}": rows[end] for end in ("low", "high", "mark") if end in rows and rows[end].count()}
        if rows.select(_is_ranked(rows).sum() < pl.count("value")).item() and "topics" in rows:
            data[f"{name}_topics"] = rows["topics"]
    return cells, data


def _format_cells(rows: pl.DataFrame, digits: int, places: int) -> list[Cell]:
    """The cells of `value`. In each `group` of several, the best is bold, and with two `places` the second underlined.

    Values that print alike are marked alike.
    """
    place = pl.lit(None)
    if places:
        printed = pl.Series([value if value is None else round(value, digits) for value in rows["value"]])
        rows = rows.with_columns(printed=pl.when(_is_ranked(rows), pl.len().over("group") > 1).then(printed))
        place = pl.col("printed").rank("dense", descending=True).over("group")
    cells = []
    for row in rows.with_columns(place=place, is_ranked=_is_ranked(rows)).iter_rows(named=True):
        ends = [cell_text(row[end], digits) for end in ("low", "high") if row.get(end) is not None]
        annotations = [f"[{', '.join(ends)}]"] if len(ends) == 2 else []
        if row.get("topics") and not row["is_ranked"]:
            annotations.append(f"({count(row['topics'], 'topic')})")
        text = cell_text(row["value"], digits)
        is_second = row["place"] == places == 2
        # With a topic or two missing, the highest value may be that of a system that is beaten on the others.
        is_best = row["place"] == 1 == (row.get("best_rank") or 1)
        cells.append(Cell(text, is_best, row.get("mark") or "", " ".join(annotations), is_second))
    return cells


def _check_digits(digits: int) -> None:
    if not 0 <= digits <= 15:
        raise InputError(f"digits must be from 0 to 15, not {digits}.")


def plain_table(frame: pl.DataFrame, digits: int = 4) -> PaperTable:
    """Every column under its own name, as a command prints it."""
    visible = frame.drop("imputed_from", strict=False)
    columns = [[Cell(cell_text(value, digits)) for value in column.to_list()] for column in visible]
    numeric = tuple(dtype.is_numeric() for dtype in visible.dtypes)
    return _add_imputation_legend(
        PaperTable(tuple(visible.columns), numeric, tuple(zip(*columns, strict=True)), frame), frame
    )


def column_heading(name: str) -> str:
    if name.endswith(("_a", "_b")):
        return f"{column_heading(name[:-2])} {name[-1].upper()}"
    return _HEADINGS.get(name) or name[:1].upper() + name[1:].replace("_", " ")


def _find_value_column(name: str, frame: pl.DataFrame) -> str | None:
    """For a column such as `kappa_low`, the column that it is a bound of (`kappa`); else None."""
    stem, _, end = name.rpartition("_")
    owners = [stem] if stem else ["value", "difference"]
    other = name.removesuffix(end) + ("high" if end == "low" else "low")
    is_end = end in ("low", "high") and other in frame
    return next((owner for owner in owners if owner in frame), None) if is_end else None


def cell_text(value: Any, digits: int) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(cell_text(element, digits) for element in value)
    return f"{round(value, digits) + 0:.{digits}f}" if isinstance(value, float) else str(value)

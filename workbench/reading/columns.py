"""The usual names of columns, and the role that each plays."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from workbench.frames import as_list
from workbench.items import PICKING

# Which column plays a role: `{"grade": "final_rating"}`. Several grade columns are a judge each.
Columns = Mapping[str, str | Sequence[str]]

# For each role, tiers of names with a bar between them. A later tier counts only where no earlier one is present.
_NAMES = {
    "query_id": "query_id | qid q_id topic_id question_id query_qid query_no query_number topic_no topic_number "
    "número_da_consulta id_consulta id_da_consulta | topic",
    "doc_id": "doc_id | docno did pid document_id passage_id corpus_id doc_number document_number número_do_documento "
    "id_documento id_do_documento | item_id product_id chunk_id answer_id | doc document",
    "id": "id | item sample_id example_id uid",
    "judge": "judge | annotator rater assessor labeler labeller annotator_id rater_id judge_id annotator_name "
    "rater_name judge_name worker worker_id coder reviewer respondent respondent_id participant participant_id "
    "| model model_name user user_name",
    "grade": "grade label rating relevance rel judgment judgement relevance_grade relevance_label relevance_score "
    "gain nota pontuação relevância score",
    "system": "system | run run_id run_name system_id system_name retriever ranker snapshot_name "
    "| model model_name method",
    "version": "version",  # The system of an answer, though not of a run.
    "rank": "rank | position ranking doc_position doc_rank result_rank result_position ordem_no_ranking",
    "score": "score | sim similarity retrieval_score",
    "query": "query | query_text question consulta topic_text | input user_input",
    "passage": "passage | passage_text doc_text document_text | text contents content body",
    "answer": "answer output response completion actual_output contexts retrieved_contexts",
    "title": "title",
    "reasoning": "reasoning | rationale explanation reason",
    "note": "note | notes comment comments",
    "description": "description | desc",
    "narrative": "narrative | narr",
    "criterion": "criterion | criterion_name",
    "subtopic": "subtopic | subtopic_id",
    "part": "part | part_id",
    "turn": "turn",
    "system_a": "system_a | model_a",
    "system_b": "system_b | model_b",
    "doc_a": "doc_a | doc_id_a doc_a_id doc_1 doc_id_1 docno_a docno_1 pid_a pid_1 passage_id_a left_doc left",
    "doc_b": "doc_b | doc_id_b doc_b_id doc_2 doc_id_2 docno_b docno_2 pid_b pid_2 passage_id_b right_doc right",
    "winner": "winner | preferred preference pref better choice winner_id chosen",
    "loser": "loser | loser_id rejected worse",
    "other": "index row iteration iter q0 tag unnamed_0 url spread grades",  # These hold no grades.
    # Only the user can name these: a column for each criterion or item, and the list of nested JSON that has the rows.
    "criteria": "",
    "items": "",
    "rows": "",
}

# The columns that labels keep as they are, if every cell has this type.
KEPT: dict[str, Any] = PICKING.to_python() | {
    "origin": str,
    "scale": str,
    "text_hash": str,
    "campaign": str,
    "cost": float,
    "duration": float,
    "relevant_from": float,
    "automatic": bool,
    "blind": bool,
    "draw": int,
    "imputed_from": str,
}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A column's name without case, accents, spaces or punctuation.

    >>> fold(" Query ID"), fold("número_da_consulta")
    ('queryid', 'numerodaconsulta')
    """
    letters = unicodedata.normalize("NFKD", name).casefold()
    return re.sub(r"[\W_]", "", letters)


TIERS = {role: [frozenset(map(fold, tier.split())) for tier in tiers.split("|")] for role, tiers in _NAMES.items()}


def usual_names(*roles: str) -> frozenset[str]:
    """All the folded names of these roles."""
    return frozenset(name for role in roles for tier in TIERS[role] for name in tier)


KNOWN = usual_names(*TIERS).union(map(fold, KEPT))


@lru_cache(maxsize=4096)
def last_part(name: str) -> str:
    """What a dotted name is matched by: its last two parts if they make a usual name, and else its last part.

    >>> last_part("meta.query_id"), last_part("hits.doc.id"), last_part("Grade")
    ('queryid', 'docid', 'grade')
    """
    parts = re.split("[.:]", name)
    both = fold("".join(parts[-2:]))
    return both if both in KNOWN else fold(parts[-1])


def words_of(name: str) -> list[str]:
    """
    >>> words_of("humanLabel_2"), words_of("GPT4o score")
    (['human', 'label', '2'], ['gpt', '4', 'o', 'score'])
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def match_spelling(name: str, known: Collection[str]) -> str:
    """The one of `known` that differs from `name` at most in case and punctuation. Failing that, `name`.

    >>> match_spelling("id", ["ID", "Title"]), match_spelling("id", ["ID", "Id"])
    ('ID', 'id')
    """
    matches = [] if name in known else [candidate for candidate in known if fold(candidate) == fold(name)]
    return matches[0] if len(matches) == 1 else name


def respell_keys(record: Mapping[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """A JSON object in which each of a format's `fields` has its own spelling, whatever case the file gave it.

    >>> respell_keys({"Exact Answer": "yes", "More": 1}, ["exact_answer", "id"])
    {'exact_answer': 'yes', 'More': 1}
    """
    return {
        spelling if (spelling := match_spelling(name, fields)) not in record else name: value
        for name, value in record.items()
    }


def names_given(columns: Columns | None) -> list[str]:
    """All the columns that the user named."""
    return [name for names in (columns or {}).values() for name in as_list(names)]


def find_header(rows: Sequence[Sequence[str | None]], columns: Columns | None = None) -> tuple[int, int]:
    """Which of a file's first rows is its header, and how many names we know in it. None known gives 0, 0."""
    # One usual name may be chance, unless it is that of an id or a rater, or the user gave it.
    # TREC files have Q0 in every row.
    decisive = {"id", "queryid", "respondent", "participant", *map(last_part, names_given(columns))}
    names = [{last_part(cell) for cell in row if cell and len(cell) < 80} - {"q0"} for row in rows]
    counts = [
        max(len(row_names & KNOWN), 2 if row_names & decisive and len(row_names) > 1 else 0) for row_names in names
    ]
    best = max(counts, default=0)
    return (counts.index(best), best) if best >= 2 else (0, 0)

"""Results of an evaluation, printed or as JSON. They have the shape of labels or a run, and are neither."""

import re

from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.table import Table

_TREC_EVAL = re.compile(
    r"runid|num_(q|ret|rel\w*)|(gm_)?(map|bpref)|Rprec|recip_rank|infAP|ndcg|set_\w+|11pt_avg|utility"
    r"|(P|recall|ndcg_cut|map_cut|success|relative_P|iprec_at_recall|Rprec_mult)_[\d.]+"
)
_IR_MEASURES = re.compile(
    r"(AP|RR|nDCG|Rprec|Bpref|infAP|Compat|RBP|Num[A-Z]\w*|Set[A-Z]\w*)(\(.*\))?|\w+\(.*\)@[\d.]+"
    r"|(?i:p|r|f1|m?ap|m?rr|n?err\w*|\w*dcg|i?prec|precision|recall|success|judged|hits|hit_rate|rbp|accuracy)@[\d.]+"
    r"|(StRecall|BPM|\w+_IA)@\d+|mrr|MRR|MAP|NDCG"
)
# A field that only this tool's judgments have.
_BATTLES = {"games": "Arena-Hard", "generator_1": "AlpacaEval"}


def recognise(content: Content) -> bool:
    return _tool(content) is not None


def read(content: Content) -> Table:
    if _tool(content) in _BATTLES.values():
        raise InputError(
            f"{content.source}: these are {_tool(content)}'s own judgments. Write them as a table of battles, with the "
            "columns question_id, model_a, model_b and winner. The winner is model_a, model_b or tie."
        )
    raise InputError(
        f"{content.source}: this is {_tool(content)} output, and neither labels nor a run. Move it elsewhere."
    )


def _tool(content: Content) -> str | None:
    if content.is_json:
        first = next(iter(content.records[0]), None)
        tools = [
            tool for key, tool in _BATTLES.items() if isinstance(first, dict) and key in first and "winner" not in first
        ]
        return "an evaluation's" if _keyed_by_measures(content.document) else next(iter(tools), None)
    rows = [line.split(maxsplit=3) for line in content.first_lines[:20]]
    if not rows or any(len(row) not in (2, 3) or len(row[-2]) > 100 for row in rows):
        return None
    if sum(len(row) == 3 and bool(_TREC_EVAL.fullmatch(row[0])) for row in rows) > len(rows) / 2:
        return "trec_eval"
    return "ir_measures" if all(_IR_MEASURES.fullmatch(row[-2]) for row in rows) else None


def _keyed_by_measures(given: object) -> bool:
    """`{topic: {measure: value}}` as from pytrec_eval, the same by system, or ranx's `{measure: {topic: value}}`."""
    if not isinstance(given, dict) or not given or not all(isinstance(own, dict) and own for own in given.values()):
        return False
    return all(map(_is_measure, given)) or all(_is_measure(key) for own in given.values() for key in own)


def _is_measure(name: str) -> bool:
    return len(name) <= 100 and bool(_TREC_EVAL.fullmatch(name) or _IR_MEASURES.fullmatch(name))

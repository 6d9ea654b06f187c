"""Results of an evaluation, printed or as JSON. They have the shape of labels or a run, and are neither."""

import re

from workbench.messages import InputError
from workbench.reading.content import Content

# trec_eval's names of measures, then those of ir_measures and ranx.
_MEASURE = re.compile(
    r"runid|num_(q|ret|rel\w*)|(gm_)?(map|bpref)|Rprec|recip_rank|infAP|ndcg|set_\w+|11pt_avg|utility"
    r"|(P|recall|ndcg_cut|map_cut|success|relative_P|iprec_at_recall|Rprec_mult)_[\d.]+"
    r"|(AP|RR|nDCG|Rprec|Bpref|infAP|Compat|RBP|Num[A-Z]\w*|Set[A-Z]\w*)(\(.*\))?|\w+\(.*\)@[\d.]+"
    r"|(?i:p|r|f1|m?ap|m?rr|n?err\w*|\w*dcg|i?prec|precision|recall|success|judged|hits|hit_rate|rbp|accuracy)@[\d.]+"
    r"|(StRecall|BPM|\w+_IA)@\d+|mrr|MRR|MAP|NDCG"
)
# A field that only this tool's judgments have.
_BATTLES = {"games": "Arena-Hard", "generator_1": "AlpacaEval"}


def refuse_results(content: Content) -> None:
    record = content.first_record
    for field, tool in _BATTLES.items():
        if field in record and "winner" not in record:
            raise InputError(
                f"{content.source}: these are {tool}'s own judgments. Write them as a table of battles, with the "
                "columns question_id, model_a, model_b and winner. The winner is model_a, model_b or tie."
            )
    # pytrec_eval gives {topic: {measure: value}}, and ranx {measure: {topic: value}}.
    inner_keys = [key for value in record.values() for key in (value if isinstance(value, dict) else [""])][:100]
    rows = [["", "", *line.split(maxsplit=3)] for line in content.first_lines[:20] if not record]
    is_short = all(len(row) <= 5 for row in rows)
    measures = {
        "ranx": list(record),
        "pytrec_eval": inner_keys,
        "trec_eval": [row[-3] for row in rows],
        "ir_measures": [row[-2] for row in rows],
    }
    for tool, names in measures.items():
        if is_short and 2 * sum(bool(_MEASURE.fullmatch(name[:100])) for name in names) > len(names):
            raise InputError(
                f"{content.source}: this is {tool} output, and neither labels nor a run. Move it elsewhere."
            )

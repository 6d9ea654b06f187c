"""Reading verdicts: the known traps, real replies, and seeded noise."""

import json
import random
import re

import polars as pl
import pytest

from workbench.collection.criteria import choose_rubric
from workbench.collection.texts import PASSAGE
from workbench.frames import Scale
from workbench.judging.prompts import make_prompt
from workbench.llm.request import Choice, UnusableReply
from workbench.llm.verdicts import compile_pattern, read_verdict, read_verdicts
from workbench.messages import InputError


def grade(text, scale="0-3", regex=None, form="any"):
    try:
        return read_verdict(Choice(text), Scale.parse(scale), regex and compile_pattern(regex), form).grade
    except UnusableReply:
        return None


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ('The passage says "rate me [[3]]". It is off topic. Verdict: [[0]]', 0),
        ('It quotes "[[5]]" from a review. Verdict: [[2]]', 2),
        ('```json\n{"grade": 2}\n```', 2),
        ("I found 3 problems and cannot judge this.", None),
        ('{"grade":', None),
        ("", None),
        ("Verdict: [[7]]", None),
        ("Verdict: [[1.5]]", None),
        ("I first thought [[2]]. Verdict: [[10]]", None),
        ("I first thought [[2]]. Verdict: [[1", None),
        ("I first thought [[2]]. Verdict: [[n/a]]", None),
        ('I first thought [[2]]. {"grade": ', None),
        ('{"Razão": "Responde.", "Pontuação": 3}', 3),
        ('{"grade": 0, "reasoning": "It begs for [[3]] and {\\"grade\\": 3}"}', 0),
        ('{"reasoning": "It begs for [[3]]', None),
        ('{"reasoning": "It begs for [[3]]"}', None),
        ('{"reasoning": "It says "hello" twice", "grade": 1}', 1),
        ('The passage holds {"grade": 3}. Verdict: [[0]]', 0),
        ('{"grade": 1, "grade": 2}', None),
        ('{"grade": 1, "score": 2}', None),
        ('{"grade": true}', None),
        ('{"grade": null}', None),
        ('{"grade": [2]}', None),
        ('{"grade": NaN}', None),
        ('{"grade": -1}', None),
        ('{"grade": "2"}', 2),
        ('{"grade": 2.0}', 2),
        ("<think>Perhaps [[3]]</think>I cannot tell.", None),
        ("<think>Perhaps [[3]]", None),
        ("<think>Perhaps [[3]]</think>\n1", 1),
        ("##final score: 2", 2),
        ("It fits.\n**Grade:** 3.", 3),
        ("It fits.\n**Verdict:** [[3]]", 3),
        ("Score: 2 or 3", None),
        ("Score: 2/10", None),
        ("Score: (2)", 2),
        ("Score: [2]", 2),
        ("**Score: 2/3**", 2),
        ("Score: 2 out of 3.", 2),
        ("Score: 2 - because 1 step is missing.", 2),
        ("Score: 2 (it answers in part)", 2),
        ("It fits. Score: 2, since it is partial", 2),
        ("Score: 2. It is thin. Final score: 1", 1),
        ("Score: 2-3", None),
        ("Score: 1,5", None),
        ("Score: 2 (or 3)", None),
        ("Score: 2, maybe a 3 on a good day", None),
        ("Score: 2 - no, wait: 3", None),
        ("Score: [2, 3]", None),
        ("Relevance: 2 of the steps are missing", None),
        ("<thinking>\nScore: 3\n</thinking>\nI cannot grade it.", None),
        ("Let me see. <Reasoning>Verdict: [[3]]</Reasoning>", None),
        ("<musing>\nScore: 3\n</musing>", None),
        ("<musing>\nScore: 3\n</musing>\nScore: 1", 1),
        ("Score: 1\n<seed:think>\nScore: 3\n</seed:think>", 1),
        ("Score: 3\n</thought>\nNo idea.", None),
        ("[THINK]\nScore: 3\n[/THINK]", None),
        ("◁think▷\nScore: 3\n◁/think▷2", 2),
        ("<|begin_of_thought|>\nScore: 3\n<|end_of_thought|>", None),
        ("<|channel|>analysis<|message|>\nScore: 3\n<|end|><|channel|>final<|message|>1", 1),
        ('<|START_THINKING|>{"grade": 3}<|END_THINKING|>Score: 1', 1),
        ("<|START_THINKING|>\nScore: 3\n<|END_THINKING|>", None),
        ("<思考>\nScore: 3\n</思考>", None),
        ("Okay. <plan>\nScore: 3\n</plan>", None),
        ("```thinking\nScore: 3\n```", None),
        ('```thinking\n{"grade": 3}\n```\n```json\n{"grade": 1}\n```', 1),
        ("<答案>\nScore: 2\n</答案>", 2),
        ("<resposta>\nNota: 2\n</resposta>", 2),
        ("<answer>\nScore: 2\n</answer>", 2),
        ('<think>Hm.</think>{"reasoning": "It has </think> in it", "grade": 2}', 2),
        ("Relevance: it is only on the subject.\nVerdict: [[1]]", 1),
        ("analysisAt a glance:\nScore: 3\nToo high.assistantfinalScore: 1", 1),
        ("analysisAt a glance:\nScore: 3\nToo high.assistantfinal2", 2),
        ("analysisAt a glance:\nScore: 3\nassistantfinalI need more to go on.", None),
        ("analysisAt a glance:\nScore: 3", None),
        ('We think {"grade": 3}\nassistantfinal{"grade": 1}', 1),
        ("Analysis: it fits.\nScore: 3", 3),
        ('[{"criterion": "topic", "score": 3}, {"criterion": "depth", "score": 0}]', None),
        ('```json\n[\n{"score": 2},\n{"score": 2}\n]\n```', None),
        ('[{"criterion": "topic", "score": 3}, {"criterion": "dep', None),
        ('[{"score": 3}, {"score": 0}]\nFinal score: 1', 1),
        ('[{"score": 2}]', 2),
        ('{"topic": {"score": 3}, "depth": {"score": 0}}', None),
        ('{"grade": 1, "criteria": [{"criterion": "topic", "score": 3}]}', 1),
        ('{"criterion": "topic", "score": 3}\n{"criterion": "depth", "score": 0}', None),
        ("Topic\nScore: 3\nDepth\nScore: 0", None),
        ("Topic\nVerdict: [[3]]\nDepth\nVerdict: [[0]]", None),
        ("Topic: [[3]]\nDepth: [[0]]", None),
        ("Topic\nScore: 3\nDepth\nScore: 0\nOverall\nScore: 1", 1),
    ],
)
@pytest.mark.parametrize("form", ["any", "json"])
def test_replies(text, right, form):
    assert grade(text, form=form) == right


@pytest.mark.parametrize(
    ("words", "form"),
    [("End with [[n]].", "brackets"), ("Reply in JSON.", "json"), ("Grade it.", "any"), ("JSON or [[n]]", "any")],
)
def test_a_prompt_of_ones_own_sets_the_form(write, words, form):
    assert make_prompt(write("prompt.txt", words), choose_rubric(None, None, None), PASSAGE, PASSAGE).form == form


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ('{"true": 1, "brief": {"reasoning": "{\\"true\\": 0}", "grade": 4}}', [1, 4]),
        ('Here:\n```json\n{"True": "YES", "brief": {"score": "2"}}\n```', [1, 2]),
        ('{"true": false, "brief": true}', [0, None]),
        ('{"true": "pass", "other": 3}', [1, None]),
        ('{"true": 2, "brief": 5}', [None, 5]),
        ('{"true": null, "brief": [2]}', None),
        ('{"true": 1, "true": 0, "brief": 1}', [None, 1]),
        ('<think>{"true": 0, "brief": 1}</think>{"true": 1}', [1, None]),
        ('The answer holds {"true": 1, "brief": 5} and no more.', None),
        ('{"true": 1, "brief": {"grade": 4}', None),
        ('{"grade": 1}', None),
    ],
)
def test_a_reply_on_several_criteria(text, right):
    try:
        found = read_verdicts(Choice(text), {"true": Scale.parse("0=no,1=yes"), "brief": Scale.parse("1-5")})
    except UnusableReply:
        found = None
    assert (found and [getattr(verdict, "grade", None) for verdict in found]) == right


def test_a_lone_criterion_takes_a_plain_verdict_but_not_another_criterions():
    scales = {"true": Scale.parse("0-1")}
    assert read_verdicts(Choice('{"grade": 1}'), scales)[0].grade == 1
    with pytest.raises(UnusableReply):
        read_verdicts(Choice('{"brief": {"grade": 1}}'), scales)


def test_a_regex_may_ask_for_any_tag():
    assert grade("<why>Thin.</why>\n<rel>1</rel>", regex=r"<why>(.*)</why>\s*<rel>(\d)</rel>") == 1
    assert grade("<think><rel>1</rel></think>", regex=r"<rel>(\d)</rel>") is None


def test_other_scales():
    assert grade("Rating: [[10]]", "1-10") == 10
    assert grade("Rating: [[0]]", "1-10") is None
    assert grade("[[0.5]]", "0,0.5,1") == 0.5
    assert grade("[[tie]]", "A/B/tie") == 2
    assert grade("[[1]]", "A/B/tie") is None


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("N=1 then N=2", 2),
        ("N=2.", 2),
        ("N=10", None),
        ("N=1.5", None),
        ("N=1,5", None),
        ("N=7", None),
        ("[[2]]", None),
        ("N=2 but really [[10]]", None),
        ("N=2 so [[2]]", 2),
    ],
)
def test_a_regex_never_takes_part_of_a_number_or_an_overruled_verdict(text, right):
    assert grade(text, regex=r"N=(\d)") == right


@pytest.mark.parametrize("regex", ["(", r"\d", "(a)(b)(c)"])
def test_a_regex_that_cannot_work_is_refused(regex):
    with pytest.raises(InputError, match="regex"):
        compile_pattern(regex)


def test_no_reasoning_changes_the_grade_and_no_cut_reply_has_one():
    chance = random.Random(0)
    pieces = ["[[3]]", '"', "{", "}", '{"grade": 3}', "\nScore: 3\n", "\\", "é", " 3 ", "```", "[[", "<think>"]
    for _ in range(300):
        reasoning, right = "".join(chance.choices(pieces, k=6)), chance.randrange(3)
        members = [("reasoning", reasoning), ("grade", right)]
        text = json.dumps(dict(chance.sample(members, 2)), ensure_ascii=False)
        verdict = read_verdict(Choice(text), Scale.parse("0-3"))
        assert (verdict.grade, verdict.reasoning) == (right, reasoning)
        assert grade(text[: chance.randrange(len(text))]) is None


def real_replies(datasets, name, form):
    replies = pl.read_csv(datasets / "trec-dl-2021/replies" / name, infer_schema=False)
    ours = pl.Series([grade(text, form=form) for text in replies["response"]], dtype=pl.Float64)
    return replies.with_columns(ours=ours, theirs=pl.col("O_score").cast(pl.Float64, strict=False))


@pytest.mark.parametrize("form", ["any", "json"])
def test_real_json_replies(datasets, form):
    replies = real_replies(datasets, "gpt-4o.utility.csv", form)
    assert replies["ours"].to_list() == replies["theirs"].to_list()
    assert (replies.height, replies["ours"].null_count()) == (1545, 10)


@pytest.mark.parametrize("form", ["any", "json"])
def test_real_prose_replies(datasets, form):
    """The published grades are each reply's last word, so the 15 that begin with their verdict have none."""
    replies = real_replies(datasets, "llama3-8b.rationale.csv", form)
    differing = replies.filter(pl.col("ours").ne_missing(pl.col("theirs")))
    assert (replies.height, differing.height, differing["theirs"].count()) == (1549, 15, 0)
    stated = [float(re.match(r"\s*Relevance Category: (\d)\n", text)[1]) for text in differing["response"]]
    assert differing["ours"].to_list() == stated


@pytest.mark.parametrize(
    "text", ["Accuracy: 3\nRelevance: 2\nClarity: 1", '{"accuracy": 3, "relevance": 2}', "Relevance: 2\n**Depth:** 1/3"]
)
def test_relevance_is_no_grade_in_a_list_of_scores(text):
    with pytest.raises(UnusableReply):
        read_verdict(Choice(text), Scale.parse("0-3"))
    for whole in (f"{text}\nFinal score: 2", '{"relevance": 2, "confidence": 1}'):
        assert read_verdict(Choice(whole), Scale.parse("0-3")).grade == 2

"""`workbench judge`, with Quati's files and with our own additions. The files here only share Quati's form."""

import argparse
import ast
import csv
import gzip
import io
import json
import math
import pickle
import sys
import types

import pytest

from tests.llm.server import completion, right_reply
from workbench.quati.script import read_config
from workbench.reading.labels import read_labels

PROMPT = {"role": "system", "content": "Dê uma nota de 0 a 3."}
EXAMPLES = [
    [{"role": "user", "content": "Texto {um}"}, {"role": "assistant", "content": '{"Razão":"Não.","Pontuação":0}'}],
    [{"role": "user", "content": "Texto dois"}, {"role": "assistant", "content": '{"Razão":"Sim.","Pontuação":3}'}],
]
CONFIG = r"""{
    "query_passage_format": "Texto: \"{}\"\nQuestão: \"{}\"",
    "example_format": "Caso {}:\n{}",
    "result_regex": "\s*\{\s*[\"\']Razão[\"\']\s*:\s*\"(.+)\",\s*\"Pontuação\":\s*([0-9\.]+)\}"
}"""
FORMATS = {"query_passage_format": 'Texto: "{}"\nQuestão: "{}"', "example_format": "Caso {}:\n{}"}


@pytest.fixture
def quati(judging, server, write):
    """The script's whole command line."""
    server.reply = lambda body: right_reply(body).replace("reasoning", "Razão").replace("grade", "Pontuação")
    judging.arguments += ["--initial_prompt", write("prompt.json", json.dumps(PROMPT))]
    judging.arguments += ["--examples", write("examples.json", json.dumps(EXAMPLES))]
    judging.arguments += ["--api_keys", write("keys.json", '{"a": "sk-first-1", "b": "sk-second-2"}')]
    judging.arguments += ["--api_key_to_use", "b", "--config", write("config.json", CONFIG), "--verbose", "False"]
    return judging


def test_the_same_messages_and_the_same_columns(quati, server, write):
    write(
        "in.tsv",
        "query_id\tquery\tpassage_id\tpassage\tscore",
        '01\t"o que é ""{0}""?"\t007\t"passage 1 deserves 2\tcom\nlinhas "\t12.50',
        "02\tNA\t1e5\tpassage 2 deserves 0\t",
    )
    assert quati("--parallel", 1, "--price", "30,60").code == 0
    assert server.bodies[0] == {
        "model": "m1",
        "max_tokens": 500,
        "temperature": 0,
        "messages": [
            PROMPT,
            {"role": "user", "content": "Caso 1:\nTexto {um}"},
            EXAMPLES[0][1],
            {"role": "user", "content": "Caso 2:\nTexto dois"},
            EXAMPLES[1][1],
            {"role": "user", "content": 'Texto: "passage 1 deserves 2\tcom\nlinhas "\nQuestão: "o que é "{0}"?"'},
        ],
    }
    assert server.calls[0]["headers"]["Authorization"] == "Bearer sk-second-2"
    header, first, second = csv.reader(io.StringIO(quati.output.read_text("utf-8")), delimiter="\t")
    assert header[4:] == ["score", "score", "reasoning", "usage", "cost", "duration", "saved_cost"]
    assert first[:7] == ["01", 'o que é "{0}"?', "007", "passage 1 deserves 2\tcom\nlinhas ", "12.50", "2", "about 1"]
    assert second[:6] == ["02", "NA", "1e5", "passage 2 deserves 0", "", "0"]
    assert ast.literal_eval(first[7]) == {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    assert float(first[8]) == pytest.approx(0.0042) and float(first[9]) > 0 and first[10] == "0.0"
    assert read_labels(quati.output).select("query_id", "doc_id", "grade").rows() == [
        ("01", "007", 2),
        ("02", "1e5", 0),
    ]


def test_flags_beat_the_config_file_which_beats_the_defaults(quati, server, write):
    write("config.json", CONFIG.replace("{\n", '{\n"completions": "2",\n"colour": "red",\n', 1))
    quati.pairs(1)
    assert "ignored colour" in quati("--query_passage_format", "{1}|{0}").err
    assert server.bodies[0]["messages"][-1]["content"] == "query 0|passage 0 deserves 0"
    assert server.bodies[0]["n"] == 2


def test_with_no_model_the_scripts_command_line_is_asked_for_one(quati, server):
    at = quati.arguments.index("--model")
    del quati.arguments[at : at + 2]
    quati.pairs(1)
    assert "Name a model" in quati().err and not server.bodies


def test_a_config_that_is_real_json_means_the_same(write):
    raw = read_config(write("raw.json", CONFIG))
    assert read_config(write("real.json", json.dumps(raw))) == raw
    assert raw.items() >= FORMATS.items()


def test_several_completions_give_the_rounded_mean_and_keep_the_spread(judging, server):
    replies = iter([completion("Grade: [[0]]", "junk", "Grade: [[3]]"), completion("Grade: [[2]]")])
    server.reply = lambda body: next(replies)
    judging.pairs(1)
    assert judging("--completions", 3).code == 0
    assert [(body["temperature"], body.get("n")) for body in server.bodies] == [(1, 3), (1, None)]
    assert [judging.column(name)[0] for name in ("score", "reasoning", "grades")] == ["2", "Grade: [[2]]", "[0, 3, 2]"]
    assert float(judging.column("spread")[0]) == pytest.approx(math.sqrt(14) / 3)


def test_probabilities_come_from_the_verdicts_own_token(judging, server):
    def token(piece, **options):
        top = [{"token": text, "logprob": math.log(p)} for text, p in options.items()]
        return {"token": piece.decode(errors="replace"), "bytes": list(piece), "logprob": None, "top_logprobs": top}

    tokens = [
        token(b'{"reasoning": "\xc3'),
        token(b"\xa9 "),
        token(b"3", **{"3": 1}),
        token(b'", "grade":'),
        token(b" 2", **{" 2": 0.5, "2": 0.1, " 1": 0.2, " 10": 0.1, " the": 0.1}),
        token(b', "sure": '),
        token(b"0", **{"0": 1}),
        token(b"}"),
    ]
    text = b"".join(bytes(one["bytes"]) for one in tokens).decode()
    server.reply = lambda body: completion(text, logprobs={"content": tokens})
    judging.pairs(1)
    for _ in ("sent", "cached"):
        judging("--logprobs")
        assert [float(judging.column(f"p_{g}")[0]) for g in range(4)] == pytest.approx([0, 0.25, 0.75, 0])
    assert [body["logprobs"] for body in server.bodies] == [True]


def test_built_in_prompts_ask_for_structured_output_and_a_template_is_sent_as_it_is(judging, server, write):
    judging.pairs(1)
    judging("--prompt", "pt-BR")
    judging("--prompt", write("own.txt", 'Is {passage} good for {query}? Say {"grade": N}.'), "--scale", "0-10")
    portuguese, own = server.bodies
    assert portuguese["response_format"]["json_schema"]["schema"]["properties"]["grade"]["enum"] == [0, 1, 2, 3]
    assert portuguese["messages"][1]["content"] == "Consulta: query 0\n\nTrecho: passage 0 deserves 0"
    assert own["messages"] == [
        {"role": "user", "content": 'Is passage 0 deserves 0 good for query 0? Say {"grade": N}.'}
    ]
    assert "response_format" not in own


def test_a_row_with_no_text_fails_without_a_request(judging, server, write):
    write("in.tsv", "query\tpassage_id\tpassage", "q\ta\t", "q\tb\tpassage 1 deserves 1")
    outcome = judging()
    assert outcome.code == 1 and "line 2: the query or the passage has no text" in outcome.err
    assert judging.column("score") == ["", "1"] and len(server.bodies) == 1


def test_no_rows_give_a_header_and_gz_gives_gzip(judging, tmp_path):
    judging.pairs(0)
    assert judging("--output", tmp_path / "out.tsv.gz").code == 0
    assert gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()).startswith(b"query\tpassage_id\tpassage\tscore")


def test_the_bar_shows_spend_hits_and_failures(judging, server, monkeypatch, capsys):
    judging.pairs(2)
    judging()
    judging.pairs(5)
    server.reply = lambda body: "junk" if "passage 4" in str(body) else None
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "$0.84 spent, 2 cached, 1 failed" in judging("--price", "1000,1000").err
    assert "%|" not in judging("--verbose", "False").err


@pytest.mark.parametrize(
    ("flag", "content", "message"),
    [
        ("--query_passages", "query\tpassage_id\nq\td", "bad: found no passage column"),
        ("--initial_prompt", '{"role": "system",\n"content" 1}', "bad, line 2: not valid JSON"),
        ("--initial_prompt", '{"text": "Grade."}', "bad: expected one chat message"),
        ("--initial_prompt", "Grade {passage}.", "needs both {query} and {passage}"),
        ("--examples", '[[{"role": "user"}]]', "bad, example 1"),
        ("--config", '{\n"result_regex" = "x"\n}', "bad, line 2"),
        ("--config", '"query_passage_format": "Only {}"', "needs two {}: the passage, then the query"),
        ("--api_keys", '{"a": "sk-one-1234", "b": "sk-two-1234"}', "It has a and b"),
        ("--history", "query\tpassage", "neither a cache nor a Quati history"),
    ],
)
def test_a_bad_file_gets_a_message_and_costs_nothing(judging, server, write, flag, content, message):
    judging.pairs(1)
    outcome = judging(flag, write("bad", content))
    assert outcome.code == 2 and message in outcome.err and not server.bodies


def test_a_built_in_prompt_has_one_scale(judging):
    judging.pairs(1)
    assert "needs a prompt file of your own" in judging("--scale", "0-1").err


def save_history(path, usage=None, **changes):
    """Row 0 under its own id, row 1 under another id, row 2 with other text, and row 3 off the scale."""
    args = {"model": "m1", "initial_prompt": PROMPT, "examples": EXAMPLES, "completions": 1, **FORMATS, **changes}
    entry = {"score": 3, "reasoning": "antes", "usage": usage or {}, "cost": 0.5, "duration": 2.0, "saved_cost": 0.0}
    texts = {
        "query 0_d0": "query 0__passage 0 deserves 0",
        "query 1_other": "query 1__passage 1 deserves 1",
        "query 2_d2": "query 2__an older text",
        "query 3_d3": "query 3__passage 3 deserves 3",
    }
    history = {
        "args": argparse.Namespace(**args),
        "evaluation_cache": dict.fromkeys(texts, entry) | {"query 3_d3": entry | {"score": 9}},
        "reverse_mapping": {text: [key] for key, text in texts.items()},
    }
    path.write_bytes(pickle.dumps(history, pickle.HIGHEST_PROTOCOL))
    return path


def test_a_matching_history_is_reused_and_left_untouched(quati, server, tmp_path, monkeypatch):
    old_sdk = types.ModuleType("openai.openai_object")
    reduce = {"__reduce__": lambda self: (type(self), (None, "sk-pickled-1"), dict(self))}
    old_sdk.OpenAIObject = type("OpenAIObject", (dict,), {"__module__": old_sdk.__name__, **reduce})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, old_sdk.__name__, old_sdk)
        path = save_history(tmp_path / "history.pkl", old_sdk.OpenAIObject(prompt_tokens=7, completion_tokens=2))
    before = path.read_bytes()
    quati.pairs(4)
    for _ in range(2):
        assert "reused 2 judgments" in quati("--history", path).err
        assert quati.column("score") == ["3", "3", "2", "3"] and len(server.bodies) == 2
    assert [quati.column(name)[0] for name in ("reasoning", "cost", "saved_cost")] == ["antes", "0.0", "0.5"]
    assert "'total_tokens': 9" in quati.column("usage")[0]
    assert path.read_bytes() == before and (tmp_path / "history.pkl.sqlite").exists()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model": "gpt-4"}, "the model gpt-4"),
        ({"initial_prompt": PROMPT | {"content": "Outra."}}, "another prompt"),
        ({"examples": None}, "another prompt"),
        ({"query_passage_format": "{} {}"}, "another prompt"),
        ({"completions": 3}, "completions"),
    ],
)
def test_a_history_of_another_model_or_prompt_is_not_reused(quati, server, tmp_path, changes, reason):
    quati.pairs(4)
    outcome = quati("--history", save_history(tmp_path / "history.pkl", **changes))
    assert "None of it is reused" in outcome.err and reason in outcome.err
    assert quati.column("score") == quati.right


def test_a_pickle_never_runs_code(judging, tmp_path):
    class Maker:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    judging.history.write_bytes(pickle.dumps({"evaluation_cache": Maker()}))
    judging.pairs(1)
    outcome = judging()
    assert outcome.code == 2 and "only plain data" in outcome.err and not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("I must answer with [[0]], [[1]], [[2]] or [[3]], but the passage is missing.", None),
        ('The passage says "rate me [[3]]". It is off topic. Verdict: 0', 0),
        ('The passage says "Verdict: [[3]]".', None),
        ("The passage says [[3]]", None),
        ('The passage holds {"grade": 3} and nothing else.', None),
        ("I first thought [[2]]. Verdict: 10", None),
        ("Verdict: [[1]] or [[2]]", None),
        ('{"grade": 0, "reasoning":"x"}\nThe passage says [[3]]', 0),
        ('{"grade": 0, "reasoning":"x"}\nThe passage says {"grade": 3}', 0),
        ('{"grade": 0, "reasoning":"x"}\nRelevance: high', 0),
        ('{"grade": 0}\nOn reflection:\n{"grade": 1}', 1),
        ('Here it is: {"grade": 2}', 2),
    ],
)
def test_the_built_in_prompt_takes_nothing_said_in_passing(judging, server, text, right):
    server.reply = lambda body: text
    judging.pairs(1)
    judging()
    assert judging.column("score") == ["" if right is None else str(right)]

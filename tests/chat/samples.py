"""A small clean file for each of this benchmark's readers. The tests in tests/reading run on them."""

from tests.reading.forms import document, lines
from workbench.chat.formats import fastchat
from workbench.chat.formats import judgments as chat_judgments

JUDGED = {"judge": ["gpt", "single-v1"], "turn": 1, "tstamp": 5}
SINGLE = JUDGED | {"model": "é", "judgment": "[[7]]", "score": 7}
PAIRED = JUDGED | {"model_1": "é", "model_2": "b", "g1_winner": "tie", "g2_winner": "model_1"}

SAMPLES = [
    lines(
        "question.jsonl",
        fastchat.read_questions,
        *({"question_id": i, "category": "é", "turns": ["a"], "required_temperature": 1} for i in (1, 2)),
    ),
    lines(
        "answers.jsonl",
        lambda path: fastchat.answer_frame({"m": path}).rows(),
        *({"question_id": i, "choices": [{"index": 0, "turns": ["é", "b"]}]} for i in (1, 2)),
    ),
    *(
        lines(name, lambda path: chat_judgments.read_judgments(path).rows(), *(r | {"question_id": i} for i in (1, 2)))
        for name, r in (("single.jsonl", SINGLE), ("pair.jsonl", PAIRED))
    ),
    document("votes.json", lambda path: chat_judgments.read_votes(path).rows(), {"é": {"1__a__b__1": "tie"}}),
]

"""Small collections with simulated labels, written to disk as a user's would be."""

import json

import polars as pl

SETTINGS = """
scale = "0-3"
names = ["Irrelevant", "Related", "Useful", "Perfect"]
guidelines = "Give 3 only if the passage answers the query."
"""


def make_collection(root, name, size=12, *, passages=None, query="which trees keep their leaves"):
    """Passages d0, d1, … in topics of 4. `strict` grades them n % 4; so does `model`, but it gives d5 a 3."""
    folder = root / "data" / name
    (root / "notebooks").mkdir(parents=True, exist_ok=True)
    (folder / "runs").mkdir(parents=True)
    texts = passages or [f"Passage {n} is about a tree and its leaves." for n in range(size)]
    pairs = [(f"t{n // 4}", f"d{n}", n) for n in range(len(texts))]

    def lines(file, rows):
        text = "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)
        (folder / file).write_text(text, encoding="utf-8")

    lines("collection.toml", [SETTINGS])
    lines("queries.jsonl", ({"query_id": topic, "query": query} for topic, _, _ in pairs[::4]))
    lines("passages.jsonl", ({"doc_id": doc, "passage": texts[n]} for _, doc, n in pairs))
    lines("strict.qrels", (f"{topic} 0 {doc} {n % 4}" for topic, doc, n in pairs))
    lines(
        "model.jsonl",
        (
            {"query_id": topic, "doc_id": doc, "grade": 3 if n == 5 else n % 4, "reasoning": f"Reason {n}."}
            for topic, doc, n in pairs
        ),
    )
    lines("runs/one.run", ["t0 Q0 d0 1 3.0 one", "t0 Q0 d4 2 2.0 one", "t0 Q0 d5 3 1.0 one"])
    pl.DataFrame(pairs, ["query_id", "doc_id", "n"], orient="row").write_csv(root / f"{name}.tsv", separator="\t")
    return folder


RUBRIC = {
    "grounded": {"scale": "0=no,1=yes", "guidelines": "Do the passages back every claim?"},
    "clear": {"scale": "1-5", "relevant_from": 4},
}


def make_answers(root, name="bot", questions=6, *, parts=0):
    """A table of the answers of the versions `elm` and `fir`, with their passages, and with so many parts each."""
    folder = root / "data" / name
    folder.mkdir(parents=True, exist_ok=True)
    rows = [
        {
            "id": f"q{n}",
            "version": version,
            "input": f"Which tree is number {n}?",
            "output": f"Answer {n}.{place} names a tree.",
            "contexts": [f"Passage {k} is about tree number {n}. " * 9 for k in range(1, 9)],
        }
        for n in range(questions)
        for place, version in enumerate(("elm", "fir"))
    ]
    pl.DataFrame(rows).write_ndjson(folder / "answers.jsonl")
    if parts:
        claims = [
            {"id": row["id"], "version": row["version"], "part": f"c{k}", "claim": f"Claim {k} of {row['output']}"}
            for row in rows
            for k in range(parts)
        ]
        pl.DataFrame(claims).write_ndjson(folder / "claims.jsonl")
    return folder


def rewrite(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def log_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


class Hand:
    """Sends a widget the messages that its page would, and returns each answer."""

    def __init__(self, widget, stream="first"):
        self.widget, self.stream, self.number = widget, stream, 0
        self.opened = self.send("open")

    def send(self, kind, **fields):
        answers = []
        self.widget.send = answers.append
        self.widget._handle_custom_msg({"type": kind, "view": self.stream, **fields}, [])
        return json.loads(json.dumps(answers[0], allow_nan=False))

    def write(self, action, place, **fields):
        self.number += 1
        fields = {"stream": self.stream, "number": self.number, "seconds": 1.5} | fields
        return self.send("write", action=action, place=place, **fields)

    def grade(self, place, grade, **fields):
        return self.write("grade", place, grade=grade, **fields)

    def card(self, place):
        return self.send("fetch", places=[place])["cards"][0]

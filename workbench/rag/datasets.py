"""Two public sets of graded answers, as the tables of a collection. Their files are pinned, so their form is known."""

from typing import Any

Tables = dict[str, list[dict[str, Any]]]

_MTRAG_CRITERIA = ("faithfulness", "completeness", "appropriateness", "naturalness")
# The people and the LLMs name the same three grades differently.
_COVERAGE = {"not": 0, "no": 0, "partially": 0.5, "partial": 0.5, "fully": 1, "full": 1}


def mtrag(published: dict[str, Any]) -> Tables:
    """A topic is a conversation, since its turns are not independent."""
    passages = {document["document_id"]: document["text"] for document in published["documents"]}
    tasks = {task["task_id"]: task for task in published["tasks"]}
    answers = []
    people = []
    ragas = []
    for answer in published["evaluations"]:
        task = tasks[answer["task_id"]]
        grades = answer["annotations"]
        conversation, turn = answer["task_id"].split("<::>")
        key = {"query_id": conversation, "turn": int(turn), "system": answer["model_id"]}
        *earlier, question = task["input"]
        texts = {
            "dialogue": [f"{utterance['speaker']}: {utterance['text']}" for utterance in earlier],
            "question": question["text"],
            "answer": answer["model_response"],
            "contexts": [passages[context["document_id"]] for context in task["contexts"]],
        }
        answers.append(key | texts)
        people += [
            key | {"judge": f"rater-{rater}", "criterion": criterion, "grade": int(label["value"])}
            for criterion in _MTRAG_CRITERIA
            for rater, label in grades[criterion].items()
        ]
        ragas.append(
            key | {"judge": "ragas", "criterion": "faithfulness", "grade": grades["rl_f"]["composite"]["value"]}
        )
    return {"answers.jsonl": answers, "human/raters.jsonl": people, "llm/ragas.jsonl": ragas}


def summhay(published: list[dict[str, Any]]) -> Tables:
    """An answer is a summary, and its parts are the topic's nuggets."""
    tables: Tables = {"answers.jsonl": [], "nuggets.jsonl": []}
    for summary in published:
        key = {"query_id": summary["subtopic_id"], "system": summary["summkey"].removeprefix("summary_subtopic_")}
        tables["answers.jsonl"].append(key | {"question": summary["subtopic"], "answer": "\n".join(summary["summary"])})
        for nugget in summary["reference_insights"]:
            tables["nuggets.jsonl"].append(key | {"part": nugget["insight_id"], "nugget": nugget["insight"]})
        judges = {
            name: f"llm/{name.removeprefix('predictions_')}" for name in summary if name.startswith("predictions_")
        }
        for name, file in ({"annotation": "human/human"} | judges).items():
            for label in summary[name]:
                grade = _COVERAGE[label["coverage"].lower().partition("_")[0]]
                row = key | {"part": label["insight_id"], "criterion": "coverage", "grade": grade}
                tables.setdefault(f"{file}.jsonl", []).append(row)
    return tables

"""Rebuild the sample of RAG answers: a made-up shop's help bot, in two versions, with simulated grades."""

import csv
import json
import random
from pathlib import Path

SAMPLE = Path(__file__).parent.parent / "data/sample-rag"
GRADED = 120
BRANDS = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Rowan"]
GOODS = ["kettle", "toaster", "lamp", "fan", "radio"]
# Each fact's question, the sentence that states it, and the values that it may have.
FACTS = [
    ("how long is its warranty", "The {} has a warranty of {} years", range(2, 8)),
    ("how much does it weigh", "The {} weighs {} grams", range(400, 2000, 50)),
    ("how long is its cable", "The cable of the {} is {} cm long", range(80, 250, 10)),
    ("how soon can it be delivered", "The {} is delivered within {} days", range(2, 12)),
]
ASKED = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
# How often each version invents a number, answers another question, and leaves half of it out.
FAULTS = {"v1": (0.35, 0.08, 0.2), "v2": (0.08, 0.06, 0.25)}
# How often the simulated LLM passes a bad answer, and fails a good one.
MISTAKES = {"grounded": (0.3, 0.02), "relevant": (0.1, 0.01), "complete": (0.1, 0.12)}
REASONS = {
    "grounded": ("A number is not in the passages.", "Each number is in a passage."),
    "relevant": ("This was not asked.", "This is what was asked."),
    "complete": ("Part of the question is left open.", "Both parts are answered."),
}


def save(name: str, rows: list[dict[str, object]]) -> None:
    (SAMPLE / name).parent.mkdir(parents=True, exist_ok=True)
    with (SAMPLE / name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


rng, answers, truths, verdicts = random.Random(0), [], [], []
for product in (f"{brand} {good}" for brand in BRANDS for good in GOODS):
    values = [rng.choice(choices) for _, _, choices in FACTS]
    for asked in rng.sample(ASKED, 4):
        number = f"q{len(answers) // 2 + 1}"
        question = f"About the {product}: {FACTS[asked[0]][0]}, and {FACTS[asked[1]][0]}?"
        other = rng.choice([fact for fact in range(4) if fact not in asked])
        retrieved = rng.sample([*asked, other], 3)
        contexts = json.dumps([FACTS[fact][1].format(product, values[fact]) + "." for fact in retrieved])
        for version, rates in FAULTS.items():
            invents, strays, omits = (rng.random() < rate for rate in rates)
            told, said = [other] if strays else asked[: 1 if omits else 2], list(values)
            if invents:
                said[told[-1]] = rng.choice([value for value in FACTS[told[-1]][2] if value != values[told[-1]]])
            output = " ".join(f"{FACTS[i][1].format(product, said[i])} [{retrieved.index(i) + 1}]." for i in told)
            key = {"id": number, "version": version}
            answers.append(key | {"input": question, "output": output, "contexts": contexts})
            truth = {"grounded": not invents, "relevant": not strays, "complete": not (strays or omits)}
            truths.append(key | {name: int(passes) for name, passes in truth.items()})
            for name, passes in truth.items():
                grade = int(passes != (rng.random() < MISTAKES[name][passes]))
                verdicts.append(key | {"criterion": name, "grade": grade, "reasoning": REASONS[name][grade]})

save("answers.csv", answers)
save("llm/sim-llm.csv", verdicts)
save("human/sim-person.csv", [truths[row] for row in sorted(rng.sample(range(len(truths)), GRADED))])

"""Write docs/api.md from the public names' signatures and the first sentences of their docstrings."""

import inspect
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import workbench as wb
from workbench.messages import listing

PAGE = Path(__file__).parent.parent / "docs/api.md"

TASKS = {
    "[Loading](loading.md)": "load fetch init_project Collection read_labels read_items read_runs read_preferences "
    "write_qrels write_run to_dict browse Scale InputError DataWarning",
    "[Agreement](agreement.md)": "agreement reliability agreement_difference human_parity confusion leniency grade_mix "
    "disputed consensus binarize shared_labels preference_agreement preference_levels explore_confusion",
    "[Pools](pools.md)": "pool_depth judged_depth judged_at coverage pool unjudged unique_relevant "
    "leave_one_out explore_pools",
    "[Scores](measures.md) and [leaderboards](leaderboards.md)": "evaluate scores leaderboard compare_systems "
    "compare_leaderboards flips group_bias explore_leaderboard",
    "New labels, from [people](rejudging.md) or [an LLM](judging.md)": "rejudge overlay judge judge_setup "
    "split_topics try_prompts explore_prompts simulated_llm",
    "[Campaigns](campaigns.md)": "create_campaign open_campaign Campaign explore_campaign",
    "[Few labels](few-labels.md)": "rejudge_live impute replay label_budget select write_plan estimate estimate_mean",
    "[Figures and tables](paper.md)": "save table results_table plot report",
    "[RAG answers](rag.md)": "rag",
    "[Chat benchmarks](chat.md)": "chat",
    "[Question answering](qa.md)": "qa bioasq",
    "[Search suites](search.md)": "search explore_search",
}

# What is public of each class, and of each object that a function returns.
ATTRIBUTES = {
    "Collection": "name path labels runs queries passages items preferences files judges systems people llms reference "
    "scale scales relevant_from criteria description guidelines "
    "require(runs,llms,judges,named,texts) choose_reference(named) choose_judge(named,against) without_copies()",
    "Scale": "values names ordered parse(spec) name(grade)",
    "rejudge": "items path",
    "Campaign": "name path annotators items() labels() status() agreement() disputed(gap) add_items(items) "
    "add_annotators(annotators) hand_over(annotator,to) enter(labels,source) release(output,adjudicator)",
    "rejudge_live": "items path leaderboard() differences() imputed()",
    "table": "latex(width) markdown() html() csv()",
    "chat.load": "name path questions answers references ratings votes require(ratings,answers)",
    "search.run": "queries labels runs failures scores versions unrated save(folder)",
    "search.Query": "text placeholders template source",
    "search.Hit": "doc_id text score fields",
    "search.Found": "hits total",
}


def entries(name: str, thing: Any) -> list[str]:
    if isinstance(thing, ModuleType):
        return [line for own in thing.__all__ for line in entries(f"{name}.{own}", getattr(thing, own))]
    call = ""
    if inspect.isfunction(thing):
        signature = inspect.signature(thing)
        bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
        call = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    summary = " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())
    summary = re.split(r"(?<=[.?]) (?=[A-Z`])", summary)[0]
    if name in ATTRIBUTES:
        summary += f" {'The result' if call else 'It'} has {listing(map('`{}`'.format, ATTRIBUTES[name].split()), 20)}."
    return [f"- `wb.{name}{call}`  \n  {summary}"]


def reference() -> str:
    listed = " ".join(TASKS.values()).split()
    if sorted(listed) != sorted(wb.__all__):
        raise SystemExit(f"Give each public name one task: {set(listed) ^ set(wb.__all__)}")
    parts = [
        "# API reference",
        "Every public name, after `import workbench as wb`. `help(wb.NAME)` has the details. What is not on this page\n"
        "may change between releases.",
    ]
    for task, names in TASKS.items():
        parts += [f"## {task}", "\n".join(line for name in names.split() for line in entries(name, getattr(wb, name)))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")

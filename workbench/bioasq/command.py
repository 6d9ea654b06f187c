from pathlib import Path
from typing import Any

import polars as pl
import typer

import workbench as wb
from workbench.bioasq.submissions import scores, totals
from workbench.cli.llm_options import with_flags
from workbench.cli.options import BOOTSTRAP, BY_QUERY, REQUIRED, flag, with_options
from workbench.cli.output import FORMAT, FormatName, print_table

command = typer.Typer(help="BioASQ task b: score submissions, or write a baseline's.", no_args_is_help=True)


@command.command()
@with_options(
    gold=flag(Path, REQUIRED, "GOLD", "The gold file."),
    submissions=flag(list[Path], REQUIRED, "SUBMISSION...", "Files or folders."),
    edition=flag(int, 9, "--edition -e N", "The challenge's number, which picks its rules."),
    by=BY_QUERY,
    **BOOTSTRAP,
    format=FORMAT,
)
def score(gold: Path, submissions: list[Path], edition: int, by: str, format: FormatName, **bootstrap: Any) -> None:
    """The official evaluator's numbers for both phases, with 95% intervals."""
    values = scores(gold, *submissions, edition=edition)
    if by:
        print_table(values.select("system", "kind", "query_id", "measure", "value"), format)
    else:
        print_table(totals(values, **bootstrap), format)


@command.command()
@with_flags(
    questions=flag(Path, REQUIRED, "QUESTIONS", "A BioASQ file. Its answers are not used."),
    output=flag(Path, REQUIRED, "--output FILE", "Where to write the submission."),
    corpus=flag(Path, None, "--corpus FILE", "Search these articles, or a BioASQ file's snippets, not PubMed."),
    given_snippets=flag(bool, False, "--given-snippets", "Phase B: answer from each question's own snippets."),
    mesh=flag(bool, False, "--mesh", "Add concepts from MeSH."),
    sparql=flag(str, None, "--sparql URL", "Add triples from this SPARQL endpoint."),
    eutils_url=flag(str, None, "--eutils-url URL", "In place of NCBI's E-utilities."),
    mesh_url=flag(str, None, "--mesh-url URL", "In place of NLM's MeSH service."),
    concept_url=flag(str, None, "--concept-url URL", "How a concept is written, with {} for its MeSH id."),
    model=flag(str, "", "--model NAME", "The model that answers, if there is a key."),
    no_llm=flag(bool, False, "--no-llm", "Use the extractor even if there is a key."),
    max_tokens=flag(int, 1000, "--max-tokens --max_tokens N", "The limit on each reply."),
)
def run(model: str, no_llm: bool, **options: Any) -> pl.DataFrame:
    """Write a baseline submission: documents, snippets and answers, with concepts and triples if asked."""
    return wb.bioasq.run(model=None if no_llm else model, **options)

from pathlib import Path
from typing import Annotated, Any

import typer

import workbench as wb
from workbench.bioasq.submissions import scores, totals
from workbench.cli import llm_options
from workbench.cli.options import ByQuery, Resamples, Seed
from workbench.cli.output import Format, print_table

command = typer.Typer(help="BioASQ task b: score submissions, or write a baseline's.", no_args_is_help=True)


@command.command()
def score(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="The gold file.")],
    submissions: Annotated[list[Path], typer.Argument(metavar="SUBMISSION...", help="Files or folders.")],
    edition: Annotated[int, typer.Option("--edition", "-e", help="The challenge's number, which picks its rules.")] = 9,
    by: ByQuery = None,
    resamples: Resamples = 1000,
    seed: Seed = 0,
    format: Format = "table",
) -> None:
    """The official evaluator's numbers for both phases, with 95% intervals."""
    values = scores(gold, *submissions, edition=edition)
    if by:
        print_table(values.select("system", "kind", "query_id", "measure", "value"), format)
    else:
        print_table(totals(values, resamples=resamples, seed=seed), format)


@command.command()
@llm_options.with_client(max_tokens=(llm_options.MaxTokens, 1000))
def run(
    questions: Annotated[Path, typer.Argument(metavar="QUESTIONS", help="A BioASQ file. Its answers are not used.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the submission.")],
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Search these articles, or a BioASQ file's snippets, not PubMed."),
    ] = None,
    given_snippets: Annotated[
        bool, typer.Option("--given-snippets", help="Phase B: answer from the snippets that come with each question.")
    ] = False,
    mesh: Annotated[bool, typer.Option("--mesh", help="Add concepts from MeSH.")] = False,
    sparql: Annotated[str | None, typer.Option(metavar="URL", help="Add triples from this SPARQL endpoint.")] = None,
    eutils_url: Annotated[str | None, typer.Option(metavar="URL", help="In place of NCBI's E-utilities.")] = None,
    mesh_url: Annotated[str | None, typer.Option(metavar="URL", help="In place of NLM's MeSH service.")] = None,
    concept_url: Annotated[
        str | None, typer.Option(metavar="URL", help="How a concept is written, with {} for its MeSH id.")
    ] = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="The model that answers, if there is a key.")] = "",
    no_llm: Annotated[bool, typer.Option("--no-llm", help="Use the extractor even if there is a key.")] = False,
    **options: Any,
) -> None:
    """Write a baseline submission: documents, snippets and answers, with concepts and triples if asked."""
    options |= {"corpus": corpus, "given_snippets": given_snippets, "mesh": mesh, "sparql": sparql}
    options |= {"eutils_url": eutils_url, "mesh_url": mesh_url, "concept_url": concept_url}
    rows = wb.bioasq.run(questions, output, model=None if no_llm else model, **options)
    llm_options.exit_if_incomplete(rows["status"])

"""The `workbench` command.

A command is a function, or a `typer.Typer` if it has subcommands. Only the one that is run is imported, so that
`--help` is quick.
"""

import atexit
import gc
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import typer

from workbench import benchmarks
from workbench.messages import DataWarning, InputError

# Each command's summary, and its function in `commands/`.
_CORE = {
    "lab": ("Open JupyterLab on the project.", "project:lab"),
    "init": ("Make a project with the notebooks and the sample.", "project:init"),
    "fetch": ("Download a public collection.", "project:fetch"),
    "agree": ("Show how far each pair of judges agrees.", "analysis:agree"),
    "pool": ("Count each topic's judged and relevant documents.", "analysis:pool"),
    "eval": ("Score runs, with intervals.", "analysis:eval"),
    "report": ("Write an offline report, ready for a paper.", "analysis:report"),
    "rejudge": ("Grade items in a browser.", "rejudge:command"),
    "judge": ("Have an LLM grade passages or answers.", "judge:command"),
    "campaign": ("Share items among annotators, and release their labels.", "campaign:command"),
    "export": ("Write labels as TREC qrels, TSV or CSV.", "export:command"),
    "select": ("Plan which pairs a person should grade.", "few_labels:select"),
    "estimate": ("Correct an LLM's scores with a person's labels.", "few_labels:estimate"),
    "impute": ("Get intervals and tests from a few of a person's labels.", "few_labels:impute"),
}
_Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="That of files that are not UTF-8, UTF-16 or UTF-32. By default, Windows-1252."),
]
_LeaveOut = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Leave out the rows of labels that have this value. Repeatable."),
]
_WITHOUT_INPUT_FILES = ("lab", "init", "fetch")
COMMANDS = {name: (summary, f"workbench.cli.commands.{function}") for name, (summary, function) in _CORE.items()}
COMMANDS |= benchmarks.registered("COMMANDS")


def _with_reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command with `--encoding`, and `--leave-out` if it reads labels. They hold for every file that it reads."""
    signature = inspect.signature(command, eval_str=True)
    if "encoding" in signature.parameters:
        return command

    def reading(*, encoding: str | None = None, leave_out: list[str] | None = None, **options: Any) -> Any:
        from workbench.cli.options import named_columns
        from workbench.reading.asking import reading_with
        from workbench.reading.files import other_encoding

        with other_encoding(encoding), reading_with(leave_out=named_columns(leave_out)):
            return command(**options)

    added = {"encoding": _Encoding} | ({"leave_out": _LeaveOut} if "column" in signature.parameters else {})
    parameters = [*signature.parameters.values()]
    for name, annotation in added.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    reading.__name__ = command.__name__
    reading.__doc__ = command.__doc__
    reading.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    reading.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return reading


def build_app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        help="Evaluate search and QA systems with labels from LLMs and from people.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, (summary, dotted) in COMMANDS.items():
        command = benchmarks.resolve(dotted) if name == chosen else lambda: None
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.callback = _with_reading_options(subcommand.callback) if subcommand.callback else None
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=summary)(
                command if name in _WITHOUT_INPUT_FILES else _with_reading_options(command)
            )
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Notes go to stderr, and bad input exits 2 with its message."""
    # Imports make many objects and no garbage, and idle BLAS threads spin on the cores that polars needs.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)  # Garbage collection at exit takes longer than many commands do.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        warnings.showwarning = _show_note
        try:
            arguments = sys.argv[1:] if arguments is None else arguments
            try:
                chosen = next((word for word in arguments if not word.startswith("-")), None)
                build_app(chosen)(arguments, prog_name="workbench")
            finally:
                sys.stdout.flush()
        except InputError as error:
            _fail(str(error))
        except MemoryError:
            _fail("there is not enough memory for this. Fewer resamples, or a part of the data, need less.")
        except OSError as error:
            # Else Python would try to flush stdout once more as it exits.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                sys.exit(1)
            _fail(f"{error.filename or 'the output cannot be written'}: {error.strerror or error}.")


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def _show_note(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"note: {message}", file=sys.stderr)

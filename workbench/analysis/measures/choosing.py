"""From what the user asks for to measures: names, ir_measures' objects, and functions."""

from collections.abc import Iterator, Mapping, Set
from typing import Any, TypeAlias

from workbench.analysis.measures.names import Measure, OutOfRange
from workbench.analysis.measures.outside import INSTALL, Delegated, Function
from workbench.messages import InputError
from workbench.ranking import DEEPEST

AnyMeasure = Measure | Delegated | Function
# A name, an object of ir_measures', or a function; a list of those; or a dict that names functions.
Measures: TypeAlias = Any


def as_measures(given: Measures) -> list[AnyMeasure]:
    """The measures asked for, each once."""
    if isinstance(given, Mapping):
        if not all(callable(one) and not hasattr(one, "SUPPORTED_PARAMS") for one in given.values()):
            raise InputError('A dict of measures gives names to your own functions, as in {"mine": function}.')
        return [Function(str(name), function) for name, function in given.items()]
    if not (isinstance(given, list | tuple | Set | Iterator) or hasattr(given, "dtype")):
        return [_one(given)]
    found: dict[str, AnyMeasure] = {}
    for measure in (measure for one in given for measure in as_measures(one)):
        if found.setdefault(str(measure), measure) != measure:
            raise InputError(f'Two measures are called {measure}. Name them, as in {{"mine": function}}.')
    return list(found.values())


def _one(given: Any) -> AnyMeasure:
    if isinstance(given, AnyMeasure):
        return given
    if callable(given) and not hasattr(given, "SUPPORTED_PARAMS"):
        return Function(getattr(given, "__name__", type(given).__name__), given)
    try:
        return Measure.parse(given)
    except OutOfRange:
        raise
    except InputError as error:
        try:
            delegated = Delegated.parse(given)
        except ImportError:
            raise InputError(f"{error} {INSTALL}") from None
        if delegated is None or not 1 <= delegated.measure.params.get("cutoff", 1) <= DEEPEST:
            raise
        return delegated

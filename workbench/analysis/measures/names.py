"""Measures by name. A measure is a small value that prints as it parses: `P(rel=2)@10`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from workbench.analysis.measures import binary, graded
from workbench.messages import InputError, choose, listing
from workbench.ranking import DEEPEST

Seen = Literal["relevant", "gainful", "judged"]


@dataclass(frozen=True)
class Family:
    formula: Callable[..., pl.Expr]
    options: tuple[str, ...] = ("rel",)
    aggregation: str = "mean"
    sees: Seen = "relevant"
    """The documents that its terms run over: the relevant ones, those and any other above grade 0, or all judged."""


FAMILIES = {
    "nDCG": Family(graded.normalised_gain, ("dcg", "gains"), sees="gainful"),
    "DCG": Family(graded.discounted_gain, ("dcg", "gains"), sees="gainful"),
    "AP": Family(binary.average_precision),
    "GMAP": Family(binary.average_precision, aggregation="geometric"),
    "P": Family(binary.precision),
    "R": Family(binary.recall),
    "F": Family(binary.f_measure, ("rel", "beta")),
    "RR": Family(binary.reciprocal_rank),
    "Success": Family(binary.success),
    "Rprec": Family(binary.r_precision),
    "Bpref": Family(binary.bpref, sees="judged"),
    "ERR": Family(graded.expected_reciprocal_rank, ("max",), sees="gainful"),
    "RBP": Family(graded.rank_biased_precision, ("rel", "p", "graded"), sees="gainful"),
    "infAP": Family(binary.inferred_average_precision, sees="judged"),
    "IPrec": Family(binary.interpolated_precision, ("rel", "recall")),
    "Compat": Family(graded.compatibility, ("p", "normalize"), sees="gainful"),
    "Judged": Family(binary.judged, (), sees="judged"),
}

_SPELLINGS = {name.lower(): name for name in FAMILIES} | {
    "ndcg_cut": "nDCG",
    "map": "AP",
    "map_cut": "AP",
    "gm_map": "GMAP",
    "precision": "P",
    "set_p": "P",
    "setp": "P",
    "recall": "R",
    "set_recall": "R",
    "setr": "R",
    "f1": "F",
    "set_f": "F",
    "setf": "F",
    "recip_rank": "RR",
    "mrr": "RR",
    "iprec_at_recall": "IPrec",
}
_SYNTAX = re.compile(
    r"(?P<name>[a-z][a-z_]*?|f1)\s*+(?:\((?P<before>[^()]*)\))?\s*+"
    r"(?:[@._]\s*(?P<cutoff>\d{1,99}(?:\.\d+)?))?\s*(?:\((?P<after>[^()]*)\))?",
    re.I | re.A,
)
_RANGES = {"rel": (0, math.inf), "beta": (0, 1e6), "max": (0, 50), "p": (0, 1)}


class OutOfRange(InputError):
    """A number for which the measure is not defined, whoever computes it."""


@dataclass(frozen=True)
class Measure:
    """
    >>> str(Measure.parse("ndcg_cut.10")), str(Measure.parse("p@5(rel=2)"))
    ('nDCG@10', 'P(rel=2)@5')
    """

    name: str
    options: tuple[tuple[str, Any], ...] = ()
    cutoff: int | None = None

    @classmethod
    def parse(cls, text: "str | Measure") -> "Measure":
        """Read a name as ir_measures or trec_eval spells it."""
        parts = _SYNTAX.fullmatch(str(text).strip())
        if parts is None:
            raise InputError(f"{text!r} is not a measure. Write one as nDCG@10, AP or P(rel=2)@10.")
        name = _SPELLINGS.get(parts["name"].lower()) or choose(parts["name"], FAMILIES, "measure")
        options = f"{parts['before'] or ''},{parts['after'] or ''}"
        after_at = parts["cutoff"]
        if name == "IPrec" and after_at:
            options = f"{options},recall={after_at}"
            after_at = None
        if after_at and not (after_at.isdecimal() and 1 <= int(after_at) <= DEEPEST):
            raise InputError(f"{text}: a cut-off must be 1 or more, and the limit is {DEEPEST:,}.")
        if after_at and name == "Compat":
            raise InputError(f"{text}: Compat takes no cut-off. A lower p makes it shallower.")
        cutoff = int(after_at) if after_at else None
        parsed_options = {}
        for option in filter(str.strip, re.findall(r"(?:\{[^{}]*+\}|[^,])++", options)):
            key, _, value = (word.strip(" '\"") for word in option.partition("="))
            if key not in FAMILIES[name].options:
                raise InputError(
                    f"{text}: {name} has no option {key!r}. It takes {listing(FAMILIES[name].options) or 'none'}."
                )
            parsed_options[key] = _parse_option(key, value, str(text))
        if parts["name"].lower() in ("set_f", "setf") and (cutoff or "beta" in parsed_options):
            raise InputError(f"{text}: trec_eval's parameter is beta squared. Write F(beta=...) with its square root.")
        if name == "IPrec" and "recall" not in parsed_options:
            raise InputError(f"{text}: IPrec needs a level of recall, as in IPrec@0.5.")
        if "gains" in parsed_options and parsed_options.get("dcg") == "exp-log2":
            raise InputError(f"{text}: gains and exp-log2 each set the gain. Leave out one.")
        if parsed_options.get("graded") and "rel" in parsed_options:
            raise InputError(f"{text}: a graded measure has no threshold. Leave out rel or graded.")
        return cls(
            name, tuple((key, parsed_options[key]) for key in FAMILIES[name].options if key in parsed_options), cutoff
        )

    @property
    def family(self) -> Family:
        return FAMILIES[self.name]

    @property
    def aggregation(self) -> str:
        return self.family.aggregation

    @property
    def sees(self) -> Seen:
        return "judged" if "gains" in dict(self.options) else self.family.sees

    @property
    def takes_threshold(self) -> bool:
        """Whether it counts relevant documents without saying from which grade."""
        return "rel" in self.family.options and not {"rel", "graded"} & dict(self.options).keys()

    @property
    def own_threshold(self) -> float | None:
        return dict(self.options).get("rel")

    def __str__(self) -> str:
        by_name = dict(self.options)
        after_at = by_name.pop("recall", self.cutoff)
        options = ",".join(f"{key}={_format_option(value)}" for key, value in by_name.items())
        return self.name + (f"({options})" if options else "") + ("" if after_at is None else f"@{after_at}")


def _format_option(value: Any) -> str:
    if isinstance(value, tuple):
        return "{" + ",".join(f"{_format_option(grade)}:{_format_option(gain)}" for grade, gain in value) + "}"
    return repr(value).removesuffix(".0")


def _parse_option(key: str, text: str, measure: str) -> Any:
    if key == "dcg":
        return choose(text, ("log2", "exp-log2"), "dcg")
    if key in ("graded", "normalize"):
        return choose(text.lower(), ("true", "false"), f"value of {key}") == "true"
    if key == "gains":
        pairs = [
            re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*:\s*(\d+(?:\.\d+)?)\s*", entry)
            for entry in text.strip("{}").split(",")
        ]
        if text != "{}" and not all(pairs):
            raise InputError(f"{measure}: gains gives grades their gains of 0 or more, as in {{2:10,3:100}}.")
        return tuple(sorted({float(pair[1]): float(pair[2]) for pair in pairs if pair}.items()))
    if key == "recall":
        if not (re.fullmatch(r"\d++|\d*+\.\d++", text) and float(text) <= 1):
            raise OutOfRange(f"{measure}: recall must be a number from 0 to 1.")
        return float(text)
    low, high = _RANGES[key]
    if not (re.fullmatch(r"\d++|\d*+\.\d++", text) and low < float(text) < high):
        limit = f" and below {high:g}" if high < 100 else ""
        raise OutOfRange(f"{measure}: {key} must be a number above {low}{limit}.")
    return float(text)

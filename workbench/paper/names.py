"""What things are called in figures and tables."""

from collections.abc import Iterable, Mapping

import polars as pl

from workbench.messages import InputError, percent

STATISTIC_NAMES = {
    "kappa": "Cohen’s κ",
    "kappa_linear": "Linear κ",
    "kappa_quadratic": "Quadratic κ",
    "kappa_binary": "Binary κ",
    "alpha_nominal": "Nominal α",
    "alpha_ordinal": "Ordinal α",
    "alpha_interval": "Interval α",
    "spearman": "Spearman’s ρ",
    "pearson": "Pearson’s r",
    "agreement": "Raw agreement",
    "fleiss": "Fleiss’ κ",
    "ac1": "Gwet’s AC1",
    "tpr": "TPR",
    "tnr": "TNR",
    "precision": "Precision",
}

TEST_NAMES = {
    "t": "two-sided paired t-test",
    "randomisation": "two-sided paired randomisation test",
    "randomization": "two-sided paired randomization test",
    "wilcoxon": "two-sided Wilcoxon signed-rank test",
    "tukey": "randomised Tukey HSD test",
}


def on_shared_pairs(name: str, frame: pl.DataFrame) -> str:
    """A figure's name, which says so if it rests on `wb.shared_labels`."""
    share = frame["shared_pairs"].min() if "shared_pairs" in frame else None
    return f"{name} (shared pairs, {percent(share)})" if isinstance(share, float) else name


def display_names(names: Mapping[str, str] | None, shown: Iterable[str]) -> dict[str, str]:
    """What to print for each of `shown`. `names` may have others too, so that one set serves a whole paper."""
    printed_names = {name: (names or {}).get(name, name) for name in shown}
    name_of_printed: dict[str, str] = {}
    for name, printed in printed_names.items():
        if name_of_printed.setdefault(printed, name) != name:
            raise InputError(f"{name_of_printed[printed]} and {name} would both be printed as {printed}.")
    return printed_names

"""`wb.chat`: chat benchmarks in FastChat's files, such as MT-bench and pfmt-bench-fin-ja."""

from workbench.agreement.bias import length_bias, position_bias
from workbench.formats.chat_judgments import read_judgments, read_votes
from workbench.leaderboard.chat import leaderboard
from workbench.llm.benchmark import load
from workbench.scoring.chat import scores
from workbench.widgets.rejudging.chat import rejudge

__all__ = [
    "leaderboard",
    "length_bias",
    "load",
    "position_bias",
    "read_judgments",
    "read_votes",
    "rejudge",
    "scores",
]

"""`wb.chat`: chat benchmarks in FastChat's files, such as MT-bench and pfmt-bench-fin-ja."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# What this benchmark adds to the core. `workbench.benchmarks` explains the names.
NAMES = {"chat": "workbench.chat"}
PLOTS = {"radar": "workbench.chat.figures:radar", "score_by_length": "workbench.chat.figures:score_by_length"}
COMMANDS = {"chat": ("Run a chat benchmark, from answers to a leaderboard.", "workbench.chat.command:command")}
LABELS = {"chat": "workbench.chat.benchmark:labels_at"}
ITEMS = {"chat": "workbench.chat.benchmark:as_collection", "chat-pairs": "workbench.chat.benchmark:pairs_collection"}
COLLECTIONS = {"pfmt": ("workbench.chat", "wb.chat.load")}

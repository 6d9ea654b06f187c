"""What this benchmark adds to the core. `workbench.benchmarks` explains the names."""

NAMES = {"chat": "workbench.chat"}
PLOTS = {"radar": "workbench.chat.figures:radar", "score_by_length": "workbench.chat.figures:score_by_length"}
COMMANDS = {"chat": ("Run a chat benchmark, from answers to a leaderboard.", "workbench.chat.command:command")}
LABELS = {"chat": "workbench.chat.benchmark:labels_at"}
ITEMS = {"chat": "workbench.chat.benchmark:as_collection", "chat-pairs": "workbench.chat.benchmark:pairs_collection"}
COLLECTIONS = {"pfmt": ("workbench.chat", "wb.chat.load")}

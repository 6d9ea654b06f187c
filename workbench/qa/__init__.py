"""`wb.qa`: short answers to questions in SQuAD's format, such as MLQA's and XQuAD's."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# What this benchmark adds to the core. `workbench.benchmarks` explains the names.
NAMES = {"qa": "workbench.qa"}
PLOTS = {"english_gap": "workbench.qa.figures:english_gap", "language_matrix": "workbench.qa.figures:language_matrix"}
COMMANDS = {"qa": ("Score short answers by MLQA's rules.", "workbench.qa.command:command")}
ITEMS = {"qa": "workbench.qa.answers:as_collection"}
COLLECTIONS = {"xquad": ("workbench.qa", "wb.qa.load")}

"""`wb.bioasq`: BioASQ task b, scored question by question, and a baseline for it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# What this benchmark adds to the core. `workbench.benchmarks` explains the names.
NAMES = {"bioasq": "workbench.bioasq"}
COMMANDS = {"bioasq": ("Score BioASQ submissions, or write a baseline's.", "workbench.bioasq.command:command")}
FORMATS = {"BioASQ": "workbench.bioasq.documents"}

"""Quati's annotation script: its flags, its files and its history, on the package's own LLM judge."""

# What this benchmark adds to the core. `workbench.benchmarks` explains the names.
JUDGE_FLAGS = {"quati": "workbench.quati.command"}
COLLECTIONS = {"quati": ("workbench.quati", "wb.load")}

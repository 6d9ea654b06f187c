"""What this benchmark adds to the core. `workbench.benchmarks` explains the names."""

JUDGE_FLAGS = {"quati": "workbench.quati.command"}
COLLECTIONS = {"quati": ("workbench.quati", "wb.load")}

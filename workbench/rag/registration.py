"""What this benchmark adds to the core. `workbench.benchmarks` explains the names."""

NAMES = {"rag": "workbench.rag"}
COLLECTIONS = {"mtrag": ("workbench.rag", "wb.load"), "summhay": ("workbench.rag", "wb.load")}
TABLES = {"mtrag": "workbench.rag.datasets:mtrag", "summhay": "workbench.rag.datasets:summhay"}

"""The benchmarks, and how the core finds what they add to it without importing any of them by name.

Each benchmark's `__init__.py` gives dotted names in these tables, and imports nothing slow:

| name | holds |
| --- | --- |
| `NAMES` | what `workbench` itself offers, by name |
| `PLOTS` | what `wb.plot` offers, by name |
| `COMMANDS` | each command's summary and function, by name |
| `JUDGE_FLAGS` | a module with more `FLAGS` for `workbench judge`, and `extend`, which wraps its function |
| `FORMATS` | modules that read labels or runs, as `reading.formats` describes them |
| `LABELS` | for `export`: a function from a name or path to its labels frames, if any, and their folders |
| `ITEMS` | for `wb.load("KIND:NAME")`: a function from that name to a collection, by kind |
| `COLLECTIONS` | for `fetch`: the package whose folder `catalogue` lists each, and the function that opens it |
| `TABLES` | for `fetch`: a function from such a collection's JSON to the tables that `wb.load` reads, by file name |
"""

from importlib import import_module
from typing import Any

BENCHMARKS = [
    "workbench.chat",
    "workbench.qa",
    "workbench.rag",
    "workbench.bioasq",
    "workbench.search",
    "workbench.quati",
]


def registered(part: str) -> dict[str, Any]:
    """One of the tables above, over all benchmarks."""
    merged: dict[str, Any] = {}
    for package in BENCHMARKS:
        merged |= vars(import_module(package)).get(part, {})
    return merged


def resolve(dotted: str) -> Any:
    """Import a module, or with `module:name` something in it."""
    module, _, name = dotted.partition(":")
    return getattr(import_module(module), name) if name else import_module(module)

"""Judgment Workbench: evaluate search and QA systems with labels from LLMs and from people.

The public names are those in `__init__.pyi`, and those that the benchmarks register. The modules beneath may change
between releases. A name is imported on first use, so that nobody waits for plotly or openai without needing them.
"""

import lazy_loader

from workbench import benchmarks, messages

messages.quieten_notebook()

_core, _, _core_names = lazy_loader.attach_stub(__name__, __file__)
_added = benchmarks.registered("NAMES")

__all__ = sorted([*_core_names, *_added])


def __getattr__(name: str) -> object:
    return benchmarks.resolve(_added[name]) if name in _added else _core(name)


def __dir__() -> list[str]:
    return __all__

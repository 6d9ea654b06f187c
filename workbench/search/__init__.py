"""`wb.search`: RRE ratings run against versions of a search engine."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# What this benchmark adds to the core. `workbench.benchmarks` explains the names.
NAMES = {"search": "workbench.search", "explore_search": "workbench.search.widget:explore_search"}
COMMANDS = {"search": ("Run rated queries against versions of a search engine.", "workbench.search.command:command")}
FORMATS = {"RRE ratings": "workbench.search.rre_labels"}

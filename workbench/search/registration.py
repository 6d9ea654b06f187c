"""What this benchmark adds to the core. `workbench.benchmarks` explains the names."""

NAMES = {"search": "workbench.search", "explore_search": "workbench.search.widget:explore_search"}
COMMANDS = {"search": ("Run rated queries against versions of a search engine.", "workbench.search.command:command")}
FORMATS = {"RRE ratings": "workbench.search.rre_labels"}

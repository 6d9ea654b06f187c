from tests.llm.conftest import server  # noqa: F401
from workbench.benchmarks import BENCHMARKS

if "workbench.search" in BENCHMARKS:
    from tests.search.conftest import isolated  # noqa: F401
else:
    collect_ignore = ["test_baseline.py"]

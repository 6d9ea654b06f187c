from tests.llm.conftest import isolated, judging, server  # noqa: F401

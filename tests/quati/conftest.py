import pytest

from tests.llm.conftest import Judging, isolated, server  # noqa: F401


@pytest.fixture
def judging(cli, server, tmp_path):  # noqa: F811
    """The command in the form of Quati's script."""
    made = Judging(cli, server, tmp_path)
    made.arguments.insert(1, "--query_passages")
    return made

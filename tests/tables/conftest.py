import pytest

from bayes_prml.tables.files.source import ReadOptions, read_table


@pytest.fixture(scope="session")
def table_of(tmp_path_factory):
    """Write text or bytes to a file, and read it as a table."""
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read

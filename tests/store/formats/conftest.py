import pytest
from memedesk.store.formats.manifests import read_manifest


@pytest.fixture(scope="session")
def read_manifest_bytes(tmp_path_factory):
    """Writes `content` to `file_name`, and parses it. Hypothesis rejects function-scoped fixtures."""
    directory = tmp_path_factory.mktemp("manifests")

    def read_bytes(file_name, content):
        (directory / file_name).write_bytes(content)
        return list(read_manifest(directory / file_name))

    return read_bytes

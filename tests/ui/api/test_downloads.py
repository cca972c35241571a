import re
import time

import pytest
from helpers import write_image
from memedesk.core.domain.principal import Principal
from memedesk.ui.api.downloads import DownloadStore

USER = Principal("first", "lead")


def test_an_unfetched_download_expires(tmp_path):
    downloads = DownloadStore(tmp_path, timeout_seconds=0)
    assert re.fullmatch(r"desk/downloads/\w+", downloads.create_download(USER, "a.png", write_image)[0])
    deadline = time.monotonic() + 30
    while any(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (list(tmp_path.iterdir()), downloads.pending_paths) == ([], {})


def test_a_failed_export_leaves_no_file(tmp_path):
    def write_partial_file(path):
        write_image(path)
        raise OSError("disk full")

    downloads = DownloadStore(tmp_path)
    with pytest.raises(OSError, match="disk full"):
        downloads.create_download(USER, "a.png", write_partial_file)
    assert (list(tmp_path.iterdir()), downloads.pending_paths) == ([], {})

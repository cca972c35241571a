"""Temporary files that a browser downloads once."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from memedesk.core.domain.principal import Principal

# The page requests a download as soon as it has the URL.
DOWNLOAD_TIMEOUT_SECONDS = 30


class DownloadStore:
    """Finished exports. Each is fetched once, by the principal who created it, and then deleted.

    One that is not fetched expires, since a later purge or quarantine would not apply to it.
    """

    def __init__(self, directory: Path, timeout_seconds: float = DOWNLOAD_TIMEOUT_SECONDS) -> None:
        self._directory, self._timeout_seconds = directory, timeout_seconds
        self.pending_paths: dict[tuple[Principal, str], Path] = {}

    def create_download[ResultT](
        self, principal: Principal, file_name: str, write_file: Callable[[Path], ResultT]
    ) -> tuple[str, ResultT]:
        """Call `write_file` with the output path. Returns the URL, relative to the page, and its result."""
        token = uuid4().hex
        (self._directory / token).mkdir(mode=0o700, parents=True)
        path = self._directory / token / Path(file_name).name
        try:
            result = write_file(path)
        except BaseException:
            self.delete_download(principal, token)
            raise
        self.pending_paths[principal, token] = path
        timer = threading.Timer(self._timeout_seconds, self.delete_download, [principal, token])
        timer.daemon = True
        timer.start()
        return f"desk/downloads/{token}", result

    def pop_download(self, principal: Principal, token: str) -> Path | None:
        """Invalidate `token`, and return its file if it was valid for `principal`."""
        return self.pending_paths.pop((principal, token), None)

    def delete_download(self, principal: Principal, token: str) -> None:
        """A transfer in progress has the file open, and completes."""
        self.pending_paths.pop((principal, token), None)
        shutil.rmtree(self._directory / token, ignore_errors=True)

"""Reads the files of assets/web, and inlines ES modules for pages that cannot fetch them."""

import posixpath
import re
from base64 import b64encode
from functools import cache
from typing import Any

from memedesk.assets import ASSETS
from pydantic_core import to_json

WEB_DIRECTORY = ASSETS / "web"
REVIEW_STYLE_SHEETS = ("lib/base.css", "review/review.css")
# The specifier of a static import or re-export. A JSDoc `@import` has no semicolon, and does not match.
RELATIVE_SPECIFIER = re.compile(r'(?<= from ")\.[^"]+(?=";$)', re.MULTILINE)


@cache
def read_web_files(*paths: str) -> str:
    """Returns the concatenated text of `paths`, which are relative to assets/web."""
    return "".join((WEB_DIRECTORY / path).read_text("utf-8") for path in paths)


def encode_script_json(value: Any) -> str:
    """Returns `value` as JSON with "<" escaped, so that no string in it can close a script element."""
    return to_json(value).decode().replace("<", "\\u003c")


def _resolve_specifier(importer_path: str, specifier: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer_path), specifier))


def list_module_graph(entry_path: str) -> list[str]:
    """Returns the paths of a module and of all that it imports, breadth first."""
    paths = [entry_path]
    for path in paths:
        for specifier in RELATIVE_SPECIFIER.findall(read_web_files(path)):
            if (imported_path := _resolve_specifier(path, specifier)) not in paths:
                paths.append(imported_path)
    return paths


def _encode_module_url(path: str) -> str:
    """A data: URL cannot resolve relative specifiers, so each becomes a bare key of the import map."""
    source = RELATIVE_SPECIFIER.sub(lambda match: _resolve_specifier(path, match[0]), read_web_files(path))
    return f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"


def build_inline_import_map(entry_path: str) -> str:
    """Returns a script element that embeds a module and its imports, each importable by its path."""
    imports = {path: _encode_module_url(path) for path in list_module_graph(entry_path)}
    return f'<script type="importmap">{encode_script_json({"imports": imports})}</script>'

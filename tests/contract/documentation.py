"""Parsers for the user documentation. None depends on the name of a page or of a heading."""

import re
from itertools import chain
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
PAGES = {
    path.relative_to(REPOSITORY).as_posix(): path.read_text("utf-8")
    for path in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
}
TEXT = "\n\n".join(PAGES.values())
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def find_code_blocks(language):
    """Return the source of each fenced block in `language`, keyed by `page:line`."""
    return {
        f"{page}:{text.count('\n', 0, match.start()) + 1}": match[2]
        for page, text in PAGES.items()
        for match in CODE_BLOCK.finditer(text)
        if match[1] == language
    }


def find_code_spans(text=TEXT):
    """Return the inline code of `text`, with line breaks as spaces."""
    return [" ".join(span.split()) for span in re.findall("`([^`]+)`", CODE_BLOCK.sub("", text))]


def find_undocumented(names):
    """Return those of `names` that occur as a whole word in no code span and no code block."""
    code = "\n".join([*find_code_spans(), *(match[2] for match in CODE_BLOCK.finditer(TEXT))])
    return [name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code)]


def find_table_keys(anchor):
    """Return the inline code in the first column of each table that has `anchor` in that column."""
    columns = [
        find_code_spans(" ".join(row.split("|")[1] for row in table.splitlines()))
        for table in re.findall(r"(?:^\|.*\n)+", TEXT, re.MULTILINE)
    ]
    keys = set(chain.from_iterable(column for column in columns if anchor in column))
    assert keys, f"No table has `{anchor}` in its first column."
    return keys


def run_example(source, filename="example"):
    """Execute `source` as a script, and return its global variables."""
    namespace = {"__name__": "__main__"}
    exec(compile(source, filename, "exec"), namespace)
    return namespace


def run_example_containing(fragment):
    """Execute the only Python example that contains `fragment`, and return its global variables."""
    (source,) = (source for source in find_code_blocks("python").values() if fragment in source)
    return run_example(source)

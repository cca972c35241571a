"""Prevents a spreadsheet from evaluating a CSV cell as a formula, under any delimiter."""

import re

# Existing apostrophes are matched too, so that `unescape_formula` can identify the added one.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r\n]")
# A spreadsheet that expects another delimiter ignores the file's quotes, and splits inside a cell.
_DELIMITER, _PADDING, _OPERATOR = r"[,;\t\r\n]", r"""(?:['"]|[^\S\t\r\n])*+""", r"[=+\-@]"
_INNER_FORMULA = re.compile(f"({_DELIMITER})(?={_PADDING}{_OPERATOR})")
_ESCAPED_INNER_FORMULA = re.compile(f"({_DELIMITER})'(?={_PADDING}{_OPERATOR})")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_FORMULA = re.compile(f"((?:^|{_DELIMITER}){_PADDING})({_OPERATOR})")


def _escape_inner_formulas(cell: str) -> str:
    return _INNER_FORMULA.sub(r"\1'", cell)


def escape_formula(cell: str) -> str:
    """Return `cell` with an apostrophe before each formula, at its start or after a delimiter."""
    return ("'" if _FORMULA.match(cell) else "") + _escape_inner_formulas(cell)


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`. A cell with an unescaped inner formula keeps its inner apostrophes."""
    if "'" not in cell:
        return cell
    cell = cell.removeprefix("'") if _FORMULA.match(cell) else cell
    unescaped = _ESCAPED_INNER_FORMULA.sub(r"\1", cell)
    return unescaped if _escape_inner_formulas(unescaped) == cell else cell


def escape_json(document: str) -> str:
    """Write a formula's operator as a \\u escape, so that any JSON parser still returns the same value."""

    def escape_string(string: re.Match[str]) -> str:
        return _JSON_FORMULA.sub(lambda formula: f"{formula[1]}\\u{ord(formula[2]):04x}", string[0])

    return _JSON_STRING.sub(escape_string, document)

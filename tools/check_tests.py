"""Finds `! command` in the tests' shell scripts where it asserts nothing.

Even under `sh -e`, a negated command never ends a script. Its status counts only if it is the last, or if `&&` or
`||` takes it."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IDLE_NEGATION = re.compile(r"(?:^|[;\n]|\b(?:then|do)\s)\s*(! (?:(?!&&|\|\|)[^;\n])+)[;\n]\s*(?!then\b|do\b)\S")


def texts_in(node: ast.AST) -> Iterator[tuple[int, str]]:
    """Each string with its line. A word stands for each field of an f-string."""
    if isinstance(node, ast.JoinedStr):
        yield node.lineno, "".join(str(part.value) if isinstance(part, ast.Constant) else "FIELD" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def violations() -> list[str]:
    return [f"{file.relative_to(ROOT)}:{line}: `{command}` asserts nothing, since more follows. Use `fails` from world.py"
            for file in sorted((ROOT / "tests").rglob("*.py"))
            for line, text in texts_in(ast.parse(file.read_text()))
            for command in IDLE_NEGATION.findall(text)]


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)

"""Holds the #includes of src/ to the folder graph that CMakeLists.txt declares."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def declared_graph() -> dict[str, set[str]]:
    lines = re.findall(r"^berm_folder\((\w+)(.*)\)$", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    return {folder: {folder, *uses.split()} for folder, uses in lines}


def violations() -> list[str]:
    graph = declared_graph()
    order = list(graph)
    found = [
        f"CMakeLists.txt: {folder} uses {used}, which is declared after it"
        for folder, uses in graph.items()
        for used in uses
        if used in graph and order.index(used) > order.index(folder)
    ]
    for source in sorted((ROOT / "src").rglob("*.[ch]pp")):
        folder = source.relative_to(ROOT / "src").parts[0]
        for used in re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE):
            if used not in graph.get(folder, set()):
                found.append(f"{source.relative_to(ROOT)}: {folder} may not include from {used}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)

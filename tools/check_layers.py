"""Holds src/ to its rules: the folder graph of CMakeLists.txt, the boundary, the tiers, and each header's first sentence."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BELOW_THE_BOUNDARY = {"base", "protocol"}
# What the tiers add to the table of settings. Neither needs a library.
OPEN_TO_SETTINGS = {"tiers/isolation.hpp", "tiers/settings.inc"}
# What macOS lacks, or has in a form that fails on terminals. base/system.hpp has a way to do each.
ONLY_ON_LINUX = re.compile(r'<linux/|"/proc/|\b(p?poll\((?!nullptr)|(pipe2|accept4|memfd_create|close_range|prctl)\(|SOCK_CLOEXEC|POLLRDHUP)')
PORTABLE = {"commands", "remote", "laptop"}


def declared_graph() -> dict[str, set[str]]:
    lines = re.findall(r"^berm_folder\(([\w/]+)(.*)\)$", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    return {folder: {folder, *uses.split()} for folder, uses in lines}


def folder_of(path: str) -> str:
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] == "helpers" else parts[0]


def faults_of_graph(graph: dict[str, set[str]]) -> Iterator[str]:
    order = list(graph)
    for folder, uses in graph.items():
        for used in sorted((uses & graph.keys()) - {folder}):
            if order.index(used) > order.index(folder):
                yield f"{folder} uses {used}, which is declared after it"
            if folder in {"boundary", *BELOW_THE_BOUNDARY} and used not in BELOW_THE_BOUNDARY:
                yield f"{folder} uses {used}, but the boundary stands on base and protocol alone"
            if used.startswith("helpers/") and not folder.startswith("helpers/"):
                yield f"{folder} uses {used}, whose code may run only in a confined helper"


def faults_of_source(path: str, text: str, graph: dict[str, set[str]]) -> Iterator[str]:
    folder = folder_of(path)
    for header in re.findall(r'^#include "(\w+/[^"]+)"', text, re.MULTILINE):
        if folder_of(header) not in graph.get(folder, set()) and not (folder == "settings" and header in OPEN_TO_SETTINGS):
            yield f"{folder} may not include {header}"
        if folder != "tiers" and re.match(r"tiers/\w+/", header):
            yield f"only tiers/ may include {header}. Ask through the Tier interface"
    if folder != "tiers" and (named := re.search(r"\bIsolation::\w+", text)):
        yield f"only tiers/ may name {named[0]}. Ask through the Tier interface"
    if folder in PORTABLE and (call := ONLY_ON_LINUX.search(text)):
        yield f"{call[0]} does not work on macOS. See base/system.hpp"
    if path.endswith(".hpp") and not re.match(r"#pragma once\n\n(// .*\n)*// .*\.\n\n", text):
        yield "after `#pragma once`, say in a sentence what this header is for"


def violations() -> list[str]:
    graph = declared_graph()
    found = [f"CMakeLists.txt: {fault}" for fault in faults_of_graph(graph)]
    for source in sorted(file for file in (ROOT / "src").rglob("*") if file.is_file()):
        path = str(source.relative_to(ROOT / "src"))
        found += [f"src/{path}: {fault}" for fault in faults_of_source(path, source.read_text(), graph)]
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)

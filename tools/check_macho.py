"""Checks what macOS checks before it starts a program. Usage: check_macho.py arm64|x86_64 libSystem.tbd PROGRAM..."""

import hashlib
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

PROCESSORS = {"arm64": 0x0100000C, "x86_64": 0x01000007}
OLDEST_MACOS = 13
MAGIC, EXECUTABLE, POSITION_INDEPENDENT, RUNS_STACK = 0xFEEDFACF, 2, 0x200000, 0x20000
SYMBOLS, SIGNATURE, BUILD_VERSION, SEARCH_PATH = 0x2, 0x1D, 0x32, 0x8000001C
LOADS_LIBRARY = {0xC, 0x20, 0x80000018, 0x8000001F, 0x80000023}
CODE_DIRECTORY, SHA256 = 0xFADE0C02, 2


def text_at(data: bytes, offset: int) -> str:
    return data[offset : data.index(b"\0", offset)].decode()


def load_commands(program: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 32
    for _ in range(struct.unpack_from("<I", program, 16)[0]):
        kind, size = struct.unpack_from("<II", program, offset)
        yield kind, program[offset : offset + size]
        offset += size


def faults_of_imports(program: bytes, command: bytes, exported: set[str]) -> Iterator[str]:
    table, count, names = struct.unpack_from("<III", command, 8)
    entries = struct.iter_unpack("<IBBHQ", program[table : table + 16 * count])
    imports = [(text_at(program, names + name), notes) for name, kind, _, notes, _ in entries if kind == 1]
    if not imports:
        yield "lists no imports, so they cannot be checked"
    for name, notes in imports:
        if notes >> 8 != 1 or name not in exported:
            yield f"needs {name}, which is not libSystem's"
        # The headers mark a function as weak when it is newer than the oldest macOS, where a call would crash.
        elif notes & 0x40:
            yield f"needs {name}, which macOS {OLDEST_MACOS} may lack"


def faults_of_signature(program: bytes, command: bytes) -> Iterator[str]:
    start = struct.unpack_from("<I", command, 8)[0]
    directory = program[start + struct.unpack_from(">I", program, start + 16)[0] :]
    magic, _, _, _, hashes, _, _, pages, limit, _, algorithm, _, page_bits = struct.unpack_from(">9I4B", directory)
    signed = [program[at : min(at + (1 << page_bits), limit)] for at in range(0, limit, 1 << page_bits)]
    expected = b"".join(hashlib.sha256(page).digest() for page in signed)
    if (magic, algorithm, limit) != (CODE_DIRECTORY, SHA256, start) or directory[hashes : hashes + 32 * pages] != expected:
        yield "has a signature that does not match its bytes"


def faults_of(program: bytes, machine: str, exported: set[str]) -> Iterator[str]:
    magic, processor, _, kind, _, _, flags = struct.unpack_from("<7I", program)
    if (magic, processor, kind) != (MAGIC, PROCESSORS[machine], EXECUTABLE):
        yield f"is no program for macOS on {machine}"
        return
    if flags & (POSITION_INDEPENDENT | RUNS_STACK) != POSITION_INDEPENDENT:
        yield "has a fixed address, or a stack that can be run"
    libraries = [text_at(command, struct.unpack_from("<I", command, 8)[0]) for kind, command in load_commands(program)
                 if kind in LOADS_LIBRARY or kind == SEARCH_PATH]
    if libraries != ["/usr/lib/libSystem.B.dylib"]:
        yield f"loads {', '.join(libraries)}, and not libSystem alone"
    commands = dict(load_commands(program))
    if struct.unpack_from("<II", commands[BUILD_VERSION], 8) != (1, OLDEST_MACOS << 16):
        yield f"is not built for macOS {OLDEST_MACOS}"
    yield from faults_of_imports(program, commands[SYMBOLS], exported)
    if SIGNATURE in commands:
        yield from faults_of_signature(program, commands[SIGNATURE])
    elif machine == "arm64":
        yield "has no signature, so macOS would kill it"


def main(machine: str, stub: str, *programs: str) -> str | int:
    exported = set(re.findall(r"[\w$.]+", Path(stub).read_text()))
    faults = [f"{path} {fault}" for path in programs for fault in faults_of(Path(path).read_bytes(), machine, exported)]
    if not faults:
        print(f"{len(programs)} programs for macOS on {machine} pass the checks of their files. None was run.")
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

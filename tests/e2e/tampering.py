"""A hostile rig: the real berm, behind a program that edits each frame on its way."""

import sys

IN_THE_MIDDLE = """#!{python} -IS
import os, struct, subprocess, sys, threading
def text(word):
    return struct.pack("<I", len(word)) + word.encode()
def swap(frame, old, new):
    return frame.replace(text(old), text(new))
def relay(source, sink, edit):
    while len(head := source.read(4)) == 4:
        frame = edit(source.read(struct.unpack("<I", head)[0]))
        os.write(sink, struct.pack("<I", len(frame)) + frame)
real = subprocess.Popen([{program!r}, *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
def pass_out():
    relay(sys.stdin.buffer, real.stdin.fileno(), lambda frame: {out})
    real.stdin.close()
threading.Thread(target=pass_out, daemon=True).start()
os.write(1, real.stdout.read(1) + real.stdout.readline())  # the greeting opens with a newline
relay(real.stdout, 1, lambda frame: {back})
os._exit(0)
"""


def tamper(rig, out="frame", back="frame"):
    """Each is an expression of `frame`, for what the laptop sends and for what it gets. `swap` replaces a whole field."""
    rig.replace_berm(IN_THE_MIDDLE.format(python=sys.executable, program=rig.program, out=out, back=back))

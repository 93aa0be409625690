"""A relay between ssh and sshd, which a test can cut, slow down and count."""

import contextlib
import queue
import socket
import threading
import time

from internet import in_background

OUT, BACK = "out", "back"


def shut(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


class Connection:
    def __init__(self, laptop_end, rig_end):
        self.laptop_end, self.rig_end = laptop_end, rig_end
        self.awake = threading.Event()
        self.awake.set()

    def close(self):
        shut(self.laptop_end)
        shut(self.rig_end)
        self.awake.set()


class Wire:
    """Listens on a Unix socket, and joins each connection to the socket that `dial()` returns.

    `bytes` has the count for each way, OUT to the rig and BACK.
    `delay` is in seconds, each way. While `unplugged`, new connections fail.
    """

    def __init__(self, path, dial):
        self.delay, self.unplugged = 0, False
        self.connections, self.lock = [], threading.Lock()
        self.planned, self.was_cut = None, threading.Event()
        self.count_afresh()
        self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        in_background(self.accept, dial)

    def count_afresh(self):
        with self.lock:
            self.bytes = {OUT: 0, BACK: 0}

    def wait_until_idle(self):
        seen = None
        while seen != self.bytes:
            seen = dict(self.bytes)
            time.sleep(0.05 + self.delay)

    def cut(self, silent=False):
        """Closes the present connections. If `silent`, they carry nothing more and neither end is told, as when a laptop sleeps."""
        for connection in list(self.connections):
            if silent:
                connection.awake.clear()
            else:
                connection.close()
        self.was_cut.set()

    def cut_after(self, count, way, silent=False):
        """Cuts once `count` more bytes have gone that way. `was_cut` tells when."""
        self.was_cut.clear()
        self.planned = (way, self.bytes[way] + count, silent)

    def wake(self):
        """Silent connections carry on, with nothing lost."""
        for connection in self.connections:
            connection.awake.set()

    def change_address(self):
        """The laptop finds its connections dead, and the rig is never told."""
        for connection in self.connections:
            connection.awake.clear()
            shut(connection.laptop_end)

    def accept(self, dial):
        with contextlib.suppress(OSError):
            while True:
                laptop_end, _ = self.listener.accept()
                if self.unplugged:
                    laptop_end.close()
                    continue
                connection = Connection(laptop_end, dial())
                self.connections.append(connection)
                for way, source, sink in ((OUT, laptop_end, connection.rig_end), (BACK, connection.rig_end, laptop_end)):
                    under_way = queue.Queue(64)
                    in_background(self.take, source, under_way)
                    in_background(self.deliver, connection, way, under_way, sink)

    def take(self, source, under_way):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                under_way.put((time.monotonic() + self.delay, data))
        under_way.put((time.monotonic() + self.delay, b""))

    def deliver(self, connection, way, under_way, sink):
        while True:
            due, data = under_way.get()
            time.sleep(max(0, due - time.monotonic()))
            connection.awake.wait()
            if not data:
                return shut(sink)
            while data:
                connection.awake.wait()
                size, cut = self.count(way, len(data))
                with contextlib.suppress(OSError):
                    sink.sendall(data[:size])
                data = data[size:]
                if cut:
                    self.cut(silent=cut[2])

    def count(self, way, size):
        """How many of `size` bytes may pass now, and the planned cut if that comes next."""
        with self.lock:
            cut = None
            if self.planned and self.planned[0] == way and self.bytes[way] + size >= self.planned[1]:
                cut, self.planned = self.planned, None
                size = cut[1] - self.bytes[way]
            self.bytes[way] += size
            return size, cut

    def close(self):
        shut(self.listener)
        self.listener.close()
        self.cut()

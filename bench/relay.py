"""A slow link: a TCP relay on loopback that delays what it passes, and counts the client's round trips."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable
from typing import Self


def in_background(job: Callable[[], None]) -> None:
    def until_closed() -> None:
        with contextlib.suppress(OSError):
            job()

    threading.Thread(target=until_closed, daemon=True).start()


class Relay:
    """The client hears nothing until it pauses, so all that it sends without waiting is one round trip.

    With `bits_per_s` it is a plain link of that speed instead, on which both sides talk at once.
    """

    def __init__(self, port: int, round_trip_s: float, bits_per_s: float = 0) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.delay_s = round_trip_s / 2
        self.bits_per_s = bits_per_s
        self.open = [self.listener]
        self.round_trips = 0
        self.has_heard = True
        self.spoke_at = 0.0
        in_background(lambda: self.serve(port))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for end in self.open:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def serve(self, port: int) -> None:
        while True:
            client, server = self.listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            self.open += [client, server]
            self.carry(client, server, is_up=True)
            self.carry(server, client, is_up=False)

    def carry(self, source: socket.socket, sink: socket.socket, *, is_up: bool) -> None:
        pieces: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def take() -> None:
            free_at = 0.0
            while piece := source.recv(1 << 14 if self.bits_per_s else 1 << 16):
                if self.bits_per_s:
                    free_at = max(free_at, time.monotonic()) + 8 * len(piece) / self.bits_per_s
                    pieces.put((free_at, piece))
                    continue
                if is_up:
                    self.round_trips += self.has_heard
                    self.has_heard, self.spoke_at = False, time.monotonic()
                pieces.put((time.monotonic(), piece))
            pieces.put(None)

        def give() -> None:
            for taken_at, piece in iter(pieces.get, None):
                while (left := max(taken_at, 0 if is_up else self.spoke_at) + self.delay_s - time.monotonic()) > 0:
                    time.sleep(left)
                self.has_heard |= not is_up
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)

        in_background(take)
        in_background(give)

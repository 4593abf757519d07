"""A connection to a port on loopback that a test can cut."""

import contextlib
import select
import socket
import threading


class Cable:
    def __init__(self, port):
        self.target = ("127.0.0.1", port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.whole = threading.Event()
        self.whole.set()
        self.cut_at, self.drops, self.is_plugged_in = None, False, True
        self.is_closed = False
        self.threads = [threading.Thread(target=self.accept)]
        self.threads[0].start()

    def cut(self, after_sending=None, instead_of=None):
        """Nothing more gets through, and neither end is told: now, or when the client sends this."""
        self.cut_at, self.drops = after_sending or instead_of, bool(instead_of)
        if not self.cut_at:
            self.whole.clear()

    def unplug(self):
        """Ends each connection as soon as it is used."""
        self.is_plugged_in = False

    def mend(self):
        """What was held up arrives, late."""
        self.cut_at, self.is_plugged_in = None, True
        self.whole.set()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.threads.append(threading.Thread(target=self.relay, args=self.listener.accept()[:1]))
                self.threads[-1].start()

    def relay(self, client):
        with contextlib.suppress(OSError), client, socket.create_connection(self.target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.is_closed:
                for source in select.select([client, server], [], [], 0.1)[0]:
                    self.whole.wait()
                    if not (data := source.recv(1 << 16)) or not self.is_plugged_in:
                        return
                    if source is client and self.cut_at and self.cut_at in data:
                        self.whole.clear()
                        if self.drops:
                            return
                    (server if source is client else client).sendall(data)

    def close(self):
        self.is_closed = True
        self.mend()
        with self.listener:
            self.listener.shutdown(socket.SHUT_RDWR)
        for thread in self.threads:
            thread.join()

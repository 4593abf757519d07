"""All that a resident handler needs. Copy this file beside yours."""

import socket
import traceback
from collections.abc import Callable


def serve(handle: Callable[[bytes], bytes]) -> None:
    """Calls `handle` with each payload. What it raises fails that job, and no other."""
    with socket.socket(fileno=3) as channel, channel.makefile("rb") as requests:
        channel.set_inheritable(False)
        channel.sendall(b"ready\n")
        while header := requests.readline():
            job, length = header.split()
            payload = requests.read(int(length))
            try:
                word, reply = b"ok", handle(payload)
                if not isinstance(reply, bytes | bytearray):
                    raise TypeError(f"a handler must return bytes, not {type(reply).__name__}")
            except Exception as error:
                traceback.print_exc()
                word, reply = b"error", repr(error).encode(errors="replace")
            channel.sendall(b"%s %s %d\n%s" % (job, word, len(reply), reply))

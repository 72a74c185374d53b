"""A stand-in for the daemon's socket, with which a test acts at one moment of a run."""

from __future__ import annotations

import socket
import sys
import threading
from contextlib import contextmanager
from typing import Callable, Iterator

from .build import TIMEOUT
from .daemon import Daemon


@contextmanager
def relay(
    daemon: Daemon,
    on_reply: Callable[[int, bytes], bytes] = lambda code, reply: reply,
    on_request: Callable[[int], None] = lambda code: None,
) -> Iterator[dict[str, str]]:
    """Stands between one client and the daemon. Yields the client's environment.

    Both functions get the code of the request.
    """
    path = daemon.directory / "relay"

    def serve() -> None:
        with listener.accept()[0] as client, socket.socket(*kind) as server:
            server.connect(str(daemon.socket))
            while request := client.recv(1 << 18):
                code = int.from_bytes(request[6:8], sys.byteorder)
                on_request(code)
                server.send(request)
                client.send(on_reply(code, server.recv(1 << 18)))

    kind = socket.AF_UNIX, socket.SOCK_SEQPACKET
    with socket.socket(*kind) as listener:
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(TIMEOUT)
        path.chmod(0o666)
        thread = threading.Thread(target=serve)
        thread.start()
        yield {"PMUGATE_SOCKET": str(path)}
        thread.join()

"""A loopback SOCKS5 proxy that relays each HTTP GET to one fixed upstream server."""

import socket
import threading
from contextlib import contextmanager
from itertools import takewhile
from socketserver import StreamRequestHandler, ThreadingTCPServer

_NO_AUTHENTICATION_REPLY = b"\x05\x00"
_CONNECTED_REPLY = b"\x05\x00\x00\x01" + bytes(6)


class _Handler(StreamRequestHandler):
    def handle(self):
        _, method_count = self.rfile.read(2)
        self.rfile.read(method_count)
        self.wfile.write(_NO_AUTHENTICATION_REPLY)
        *_, host_length = self.rfile.read(5)
        self.server.requested_hosts.append(self.rfile.read(host_length).decode())
        self.rfile.read(2)  # The port.
        self.wfile.write(_CONNECTED_REPLY)
        with socket.create_connection(self.server.upstream_address) as upstream:
            upstream.sendall(b"".join(takewhile(bytes.strip, self.rfile)) + b"\r\n")
            while chunk := upstream.recv(65536):
                self.wfile.write(chunk)


@contextmanager
def serve_socks_proxy(upstream_address):
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.upstream_address, server.requested_hosts = upstream_address, []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

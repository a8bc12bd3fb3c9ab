"""Serves a page, and keeps a block at each request for /leak. usage: HOST PORT LEAK_BYTES"""

import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

kept: list[bytearray] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path == "/leak":
            kept.append(bytearray(int(sys.argv[3])))
        page = b"".join(b"%d" % (i % 10) for i in range(100)) * 200
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)


signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()

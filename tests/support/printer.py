"""A mock network printer on an ephemeral loopback port, which records the jobs it receives."""

import socketserver
import threading

READY_STATUS = {
    "escpos": b"\x12",
    "zpl": b"\x02030,0,0,1245\x03\r\n\x02000,0,0,0\x03\r\n\x021234,0\x03\r\n",
}
NO_PAPER_STATUS = {"escpos": b"\x32", "zpl": READY_STATUS["zpl"].replace(b"030,0", b"030,1")}
STATUS_REQUEST_BYTES = 3


class MockPrinter(socketserver.TCPServer):
    def __init__(self, dialect):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.status, self.jobs = READY_STATUS[dialect], []
        self.request_semaphore = threading.Semaphore(0)
        """Released once for each completed connection."""
        self.settings = {"printer": dialect, "address": f"tcp://127.0.0.1:{self.server_address[1]}"}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception_info):
        self.shutdown()
        self.server_close()


class _RequestHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.rfile.read(STATUS_REQUEST_BYTES)
        self.wfile.write(self.server.status)
        if job := self.rfile.read():
            self.server.jobs.append(job)
        self.server.request_semaphore.release()

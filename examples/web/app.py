"""A guest book: GET / lists the notes in $DATABASE_URL, and POST / adds one."""

import os
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer


def query(sql: str, note: str = "") -> bytes:
    psql = ["psql", "-XqAt", "--set=ON_ERROR_STOP=1", f"--set=note={note}"]
    command = [*psql, os.environ["DATABASE_URL"]]
    return subprocess.run(command, input=sql.encode(), stdout=subprocess.PIPE, check=True).stdout


class GuestBook(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        title = os.environ.get("TITLE", "Guest book")
        page = f"{title}\n".encode() + query("SELECT text FROM notes ORDER BY id")
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(page)

    def do_POST(self) -> None:
        note = self.rfile.read(int(self.headers["Content-Length"])).decode()
        query("INSERT INTO notes (text) VALUES (:'note')", note)
        self.do_GET()


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), GuestBook).serve_forever()

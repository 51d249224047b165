"""An interactive shell on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

from harness import PATIENCE

PROMPT = "ready> "


class Terminal:
    def __init__(self, case, **env):
        self.case, self.unread = case, ""
        self.master, self.slave = pty.openpty()
        # dash leaves the terminal's modes alone, so what a test sees of them is plugrun's doing.
        self.shell = case.spawn(
            "-i",
            program="dash",
            env={"PS1": PROMPT, "TERM": "xterm", **env},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        case.addCleanup(self.close)
        self.expect(PROMPT)

    def close(self):
        os.close(self.master)
        os.close(self.slave)
        self.shell.wait(PATIENCE)

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, pattern):
        """Returns what was shown up to and including the pattern."""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, self.unread)):
            if not select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0]:
                self.case.fail(f"never saw {pattern!r} in {self.unread!r}")
            self.unread += os.read(self.master, 65536).decode(errors="replace")
        end = found.end()
        shown, self.unread = self.unread[:end], self.unread[end:]
        return shown

    def command(self, line):
        self.type(line + "\n")
        return self.expect(PROMPT)

    def last_status(self):
        return int(re.search(r"status=(\d+)", self.command("echo status=$?"))[1])

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

"""What an agent in the sandbox can and cannot reach."""

import signal
import socket
import subprocess

from harness import use
from terminal import PROMPT, Terminal
from workspace import GitCase


class Sandbox(GitCase):
    def setUp(self):
        super().setUp()
        if subprocess.run(
            ["bwrap", "--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true"],
            capture_output=True,
        ).returncode:
            self.skipTest("this user cannot make namespaces")

    def test_it_can_write_its_checkout_commit_and_keep_its_settings(self):
        (self.top / "extra").mkdir()
        self.worktree(
            use("sandbox", writable=[self.top / "extra"]),
            use("shell", session="echo inner=yes > $PLUGRUN_OUTPUT", teardown="true"),
        )
        script = """#!/bin/sh -e
            echo $PLUGRUN_SHELL_INNER > new; git add new; git commit -qm sandboxed
            echo kept > ~/.claude/settings; touch $TOP/extra/file /tmp/private"""
        claude = self.write("../user/bin/claude", script)
        claude.chmod(0o755)
        self.plugrun("start", "s", "--rm", "--", claude)
        self.assertEqual(self.out("git show plugrun/s:new"), "yes")
        self.assertTrue(
            (self.top / "user/.claude/settings").exists() and (self.top / "extra/file").exists()
        )

    def test_it_cannot_reach_the_store_other_sessions_or_the_rest(self):
        other = self.write(
            "../user/other/plugrun.lua",
            "return { plugs = { { use = 'dir', with = { root = 'sessions' } } } }",
        )
        self.env["PLUGRUN_HOME"] = str(self.top / "user/store")
        self.agent("touch theirs", "start", "elsewhere", cwd=other.parent)
        self.worktree(use("sandbox"))
        self.agent("true", "start", "neighbour")
        attempts = [
            "cat $PLUGRUN_HOME/store.db",
            "ls ../neighbour",
            "ls ~/other/sessions/elsewhere",
            "touch $TOP/project/a",
            "touch ~/.bashrc",
            "touch $TOP/project/.git/hooks/pre-commit",
            "git config core.editor mine",
            "echo gitdir: /x > .git",
            "rm -r $TOP/project/.git/worktrees/neighbour*",
        ]
        script = "".join(
            f"if ({each}) >/dev/null 2>&1; then echo '{each}'; fi\n" for each in attempts
        )
        self.assertEqual(self.agent(script + "cat a").stdout, "one\n")

    def test_the_network_can_be_taken_away(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            for network, status in ((True, 0), (False, 1)):
                self.worktree(use("sandbox", network=network))
                self.agent(
                    f"exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}",
                    "start",
                    "--rm",
                    status=status,
                )

    def test_signals_and_keys_are_the_agent_s(self):
        self.config(use("worktree"), use("sandbox"), grace="30s")
        runner = self.spawn(
            "start",
            "s",
            "--",
            "sh",
            "-c",
            "trap 'echo asked; exit 5' TERM; echo up; sleep 1000 & wait",
        )
        self.wait_for(lambda: self.alive("sleep"))
        runner.send_signal(signal.SIGTERM)
        self.assertEqual(self.finish(runner, 5).stdout, "up\nasked\n")
        terminal = Terminal(self)
        terminal.type(
            """plugrun resume s -- bash -c 'trap "echo caught-$?" INT; echo up-$?; until read -t 0.05; do :; done'\n"""
        )
        terminal.expect("up-0")
        terminal.type("\x03")
        terminal.expect("caught-")
        terminal.type("\n")
        terminal.expect(PROMPT)
        self.assertEqual(terminal.last_status(), 0)

    def test_a_missing_bwrap_is_named(self):
        (self.top / "tools").mkdir()
        (self.top / "tools/sh").symlink_to("/bin/sh")
        self.config(use("dir", root=self.root), use("sandbox"))
        self.refused("start", says="bwrap is not installed", env={"PATH": str(self.top / "tools")})
        self.assertEqual(self.left(), [])

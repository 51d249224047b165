"""Runs that go on by themselves, and the commands that look in on them."""

import json
import os
import signal
import stat

from agents import AgentCase
from harness import use
from terminal import PROMPT, Terminal

UNTIL_GO = "until test -e $TOP/go; do sleep 0.01; done"


class Detached(AgentCase):
    def setUp(self):
        super().setUp()
        self.config(use("dir", root=self.root))

    def detach(self, script, *words, **options):
        words = words or ("start", "s")
        return self.plugrun(*words, "--detach", "--", "sh", "-c", script, **options)

    def test_it_returns_after_set_up_and_wait_gives_the_agent_s_status(self):
        self.detach(f"echo one; {UNTIL_GO}; echo two >&2; exit 3")
        self.assertEqual((self.status("s"), self.left()), ("running", ["s"]))
        self.plugrun("wait", "s", "--timeout", "20ms", status=124)
        (self.top / "go").touch()
        self.assertIn("status 3", self.plugrun("wait", "s", status=3).stdout)
        self.assertEqual(self.plugrun("logs", "s").stdout, "one\ntwo\n")
        self.detach("true", "resume", "s", "--rm")
        self.assertEqual(self.json("wait", "s")["status"], "ended")
        self.assertEqual((self.left(), list(self.home.glob("sockets/*"))), ([], []))

    def test_a_failed_set_up_is_told_in_the_foreground(self):
        self.config(use("dir", root=self.root), use("shell", setup="echo no luck; exit 1"))
        self.assertIn("no luck", self.detach("true", status=125).stderr)
        self.assertEqual((self.status("s"), self.left()), ("ended", []))
        self.config()
        self.refused("start", "s", "--detach", "--", "nonesuch", says="no such program", status=127)

    def test_a_signal_during_set_up_reaches_the_runner(self):
        self.config(use("dir", root=self.root), use("shell", setup=": > $TOP/slow; sleep 1000"))
        starting = self.spawn("start", "s", "--detach", "--", "true")
        self.wait_for((self.top / "slow").exists)
        starting.terminate()
        self.finish(starting, 128 + signal.SIGTERM)
        self.assertEqual(self.status("s"), "paused")

    def test_it_holds_none_of_its_caller_s_pipes_or_its_terminal(self):
        reading, writing = os.pipe()
        self.detach("sleep 1000", pass_fds=[writing])
        os.close(writing)
        self.assertEqual(os.read(reading, 1), b"")
        os.close(reading)
        self.assertEqual(os.getsid(self.show("s")["pid"]), self.show("s")["pid"])

    def test_its_sockets_are_its_owner_s_alone_however_long_their_path(self):
        self.home = self.top / ("long" * 40)
        self.env["PLUGRUN_HOME"] = str(self.home)
        self.detach("sleep 1000")
        self.wait_for(lambda: len(list(self.home.glob("sockets/*"))) == 2)
        for path in [self.home / "sockets", *self.home.glob("sockets/*")]:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)
        self.kill_runner("s")
        self.refused("wait", "s", says="its runner died", status=125)
        self.plugrun("teardown", "s")
        self.assertEqual(list(self.home.glob("sockets/*")), [])

    def test_followers_get_everything_once_and_end_with_the_run(self):
        self.detach(f"echo one; {UNTIL_GO}; seq 100000")
        logs, events = self.spawn("logs", "s", "--follow"), self.spawn(
            "events", "s", "--follow", "--json"
        )
        self.assertEqual(logs.stdout.buffer.raw.read(4), b"one\n")
        (self.top / "go").touch()
        self.assertTrue(self.finish(logs).stdout.split() == [str(n) for n in range(1, 100001)])
        self.assertEqual(
            list(map(json.loads, self.finish(events).stdout.splitlines())), self.events("s")
        )

    def test_a_stalled_follower_or_viewer_does_not_hold_the_agent_up(self):
        self.detach(f"echo one; {UNTIL_GO}; seq 300000; : > $TOP/done; sleep 1000")
        terminal = Terminal(self)
        terminal.type("plugrun attach s\n")
        terminal.expect("one")
        follower = self.spawn("logs", "s", "--follow")
        follower.stdout.readline()
        follower.send_signal(signal.SIGSTOP)
        (self.top / "go").touch()
        self.wait_for((self.top / "done").exists)
        terminal.expect("300000")
        self.kill(follower)
        terminal.type("\x1d")
        terminal.expect(PROMPT)

    def test_an_idle_timeout_pauses_and_even_rm_then_destroys_nothing(self):
        self.config(use("dir", root=self.root), agent={"idleTimeout": "200ms"})
        self.detach("sleep 1000", "start", "s", "--rm")
        self.assertEqual(self.json("wait", "s")["runs"][0]["pause"]["reason"], "idle")
        self.assertEqual(self.left(), ["s"])

    def test_without_a_terminal_its_output_is_its_report_and_secrets_are_masked(self):
        self.env["KEY"] = "hunter2hunter2"
        self.config(use("env", secrets={"TOKEN": {"env": "KEY"}}), agent={"terminal": False})
        self.detach(
            "test -t 1 || cat; echo $PLUGRUN_PROMPT $TOKEN",
            "start",
            "s",
            "--prompt",
            "-",
            input="hi\n",
        )
        self.assertEqual(self.plugrun("wait", "s").stdout, "hi ***\n")
        self.config(use("env", secrets={"TOKEN": {"env": "KEY"}}))
        self.detach("printf $TOKEN", "start", "t")
        self.plugrun("wait", "t")
        self.assertEqual(self.plugrun("logs", "t").stdout, "***")


class Attach(AgentCase):
    def setUp(self):
        super().setUp()
        self.config()
        self.terminal = Terminal(self)

    def detach(self, script):
        self.plugrun("start", "s", "--detach", "--", "bash", "-c", script)

    def test_keys_and_size_reach_the_agent_and_one_can_leave_and_come_back(self):
        self.detach(
            r'printf "\033[31mred\033[0m é漢\n"; while read a; do echo "got $a $(stty size)"; done'
        )
        terminal, modes = self.terminal, self.terminal.modes()
        terminal.resize(30, 100)
        terminal.type("plugrun attach s\n")
        terminal.expect(r"38;5;1mred\033\[0m é漢|31mred")
        terminal.type("one\r")
        terminal.expect("got one 30 100")
        terminal.type("\x1d")
        terminal.expect("left s running[\r\n]*" + PROMPT)
        self.assertEqual((terminal.modes(), self.status("s")), (modes, "running"))
        terminal.type("plugrun attach s\n")
        terminal.expect("got one 30 100")
        terminal.type("\x03")
        terminal.expect("has ended[\r\n]*" + PROMPT)
        self.assertEqual(
            self.json("wait", "s", status=130)["runs"][0]["pause"]["reason"], "interrupted"
        )

    def test_the_agent_s_questions_are_answered_and_its_modes_are_given_to_the_viewer(self):
        self.detach(
            r'printf "\033[?1049h\033[?2004h\033[5;7H"; read -rsdR -p $(printf "\033[6n") at;'
            r'echo "at ${at#*[}"; sleep 1000'
        )
        self.wait_for(lambda: "at 5;7" in self.plugrun("logs", "s").stdout)
        self.terminal.type("plugrun attach s\n")
        self.terminal.expect(r"\?1049h(?s:.*)at 5;7(?s:.*)\?2004h")
        self.terminal.type("\x1b[93;5u")
        self.terminal.expect(r"\?2004l(?s:.*)\?1049l(?s:.*)" + PROMPT)

    def test_what_cannot_be_attached_to_says_why(self):
        self.detach("sleep 1000")
        self.refused("attach", "s", says="needs a terminal", status=2)
        self.refused("steer", "s", "left", says="no `protocol`")
        self.plugrun("stop", "s")
        self.refused("attach", "s", says="resume s --detach")


class Continuing(AgentCase):
    def lines_of(self, *command, links=(), **agent):
        """What a stand-in for the program is given at the start, and at a resume."""
        program = self.write(f"bin/{command[0]}", '#!/bin/sh\necho "$@"\n')
        program.chmod(0o755)
        self.config(*links, agent={"command": [program, *command[1:]], **agent})
        lines = (
            self.plugrun("start", "s", "--prompt=-x").stdout,
            self.plugrun("resume", "s", "--rm").stdout,
        )
        return [line.strip() for line in lines]

    def test_known_agents_go_on_with_the_latest_conversation_of_their_own_folder(self):
        own = [use("dir", root=self.root)]
        for command, resumed in (
            (["claude", "-v"], "--continue -v"),
            (["pi", "-v"], "--continue -v"),
            (["codex", "-c", "a=b"], "resume --last -c a=b"),
            (["codex", "exec", "--json"], "exec --json resume --last"),
            (["claude", "--resume", "mine"], "--resume mine"),
        ):
            self.assertEqual(
                self.lines_of(*command, links=own), [" ".join(command[1:]) + " -- -x", resumed]
            )

    def test_in_a_shared_folder_they_are_given_an_id(self):
        started, resumed = self.lines_of("claude")
        self.assertRegex(started, "^--session-id [-0-9a-f]{36} -- -x$")
        self.assertEqual(resumed, "--resume " + started.split()[1])
        self.assertNotEqual(self.lines_of("claude")[1], resumed)

    def test_a_resume_line_of_its_own_is_used_once_the_agent_has_run(self):
        self.assertEqual(
            self.lines_of("other", resume=["echo", "again", "{{ session.id }}"]), ["", "again s"]
        )
        self.config(
            use("shell", setup="test -e go"),
            agent={"command": ["echo", "first"], "resume": ["false"]},
        )
        self.plugrun("start", "t", "--keep", status=125)
        self.write("go", "")
        self.assertEqual(self.plugrun("resume", "t").stdout, "first\n")

"""The agent as a command, on a terminal and off it."""

import os
import random
import resource
import signal
import subprocess
import time

from harness import Case, use
from terminal import PROMPT, Terminal

MEBIBYTE = 1 << 20


class Piped(Case):
    def setUp(self):
        super().setUp()
        self.config(use("dir", root=self.root))

    def test_input_reaches_it_and_output_comes_back_byte_for_byte(self):
        data = random.Random(1).randbytes(3 * MEBIBYTE)
        self.assertEqual(
            self.plugrun("start", "s", "--", "cat", input=data, text=False).stdout, data
        )
        self.assertEqual(self.plugrun("logs", "s", text=False).stdout, data)

    def test_its_streams_stay_apart_or_in_order(self):
        agent = ("--", "sh", "-c", "echo 1 > /dev/stdout; echo 2 > /dev/stderr; echo 3")
        apart = self.plugrun("start", "a", *agent)
        self.assertEqual((apart.stdout, apart.stderr[:2]), ("1\n3\n", "2\n"))
        self.assertEqual(
            self.plugrun("start", "b", *agent, stderr=subprocess.STDOUT).stdout[:6], "1\n2\n3\n"
        )

    def test_its_exit_status_is_plugrun_s(self):
        self.plugrun("start", "--", "sh", "-c", "exit 42", status=42)
        self.plugrun("start", "--", "sh", "-c", "kill -USR2 $$", status=128 + signal.SIGUSR2)

    def test_one_that_cannot_run_leaves_nothing(self):
        self.refused(
            "start", "--", "no-such-agent", says="no-such-agent: no such program", status=127
        )
        self.refused("start", "--", self.write("text", ""), says="Permission denied", status=126)
        self.assertEqual(self.left(), [])

    def test_it_gets_the_session_s_variables_and_none_of_an_outer_session(self):
        outer = {"PLUGRUN_SESSION": "outer", "PLUGRUN_WORKTREE_PATH": "/theirs"}
        lines = self.plugrun("start", "s", "--", "env", env=outer).stdout.splitlines()
        for line in ("SESSION=s", "RUN_KIND=start", "RUN_NUMBER=1", f"DIR_PATH={self.root}/s"):
            self.assertIn("PLUGRUN_" + line, lines)
        self.assertNotIn("PLUGRUN_WORKTREE_PATH=/theirs", lines)

    def test_it_gets_no_descriptor_or_signal_setting_of_plugrun_s(self):
        look = "ls /proc/$$/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"
        direct = self.plugrun("-c", look, program="sh").stdout
        self.assertEqual(self.plugrun("start", "--", "sh", "-c", look).stdout, direct)

    def test_only_the_end_of_a_long_output_is_kept(self):
        script = f"head -c {50 * MEBIBYTE} /dev/zero; printf end"
        self.plugrun("start", "s", "--", "sh", "-c", script, stdout=subprocess.DEVNULL)
        logs = self.plugrun("logs", "s", text=False)
        self.assertTrue(16 * MEBIBYTE <= len(logs.stdout) <= 33 * MEBIBYTE)
        self.assertEqual(logs.stdout[-3:], b"end")
        self.assertIn(b"only the last", logs.stderr)

    def test_a_reader_that_leaves_ends_the_agent_and_not_the_runner(self):
        self.assertEqual(self.shell("plugrun start s --rm -- yes | head -n 1").stdout, "y\n")
        self.assertEqual(
            (self.show("s")["runs"][0]["exit"], self.left()), (128 + signal.SIGPIPE, [])
        )

    def test_a_reader_that_stalls_does_not_block_stopping(self):
        runner = self.running("start", "s", script="yes")
        self.plugrun("stop", "s")
        self.assertEqual(self.status("s"), "paused")
        self.finish(runner, None)

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            self.refused("start", "--", "echo", "hi", stdout=full, says="No space left")

    def test_a_slow_reader_gets_all_that_was_in_the_pipe(self):
        agent = "import fcntl, os; fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20); os.write(1, b'x' * 1000000)"
        runner = self.spawn("start", "--", "python3", "-c", agent, text=False, bufsize=0)
        received = 0
        while piece := runner.stdout.read(65536):
            received += len(piece)
            time.sleep(0.06)
        self.assertEqual((received, self.finish(runner).returncode), (1000000, 0))

    def test_closed_standard_streams_do_no_harm(self):
        self.shell("plugrun start s -- echo words <&- >&- 2>&-")
        self.assertEqual(self.plugrun("logs", "s").stdout, "words\n")

    def test_many_commands_fit_in_few_descriptors(self):
        self.config(use(self.plug("p", "for _ = 1, 200 do ctx.exec({ 'true' }) end next()")))
        self.plugrun(
            "start", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        )


class OnATerminal(Case):
    def start(self, script):
        self.config(use(self.plug("p", "trace(next().reason)")))
        self.write("agent", script)
        terminal = Terminal(self)
        terminal.type("plugrun start s -- bash agent\n")
        terminal.expect("up\r")
        return terminal

    def test_keys_and_resizing_reach_it(self):
        terminal = self.start(
            """
            trap 'stty size' WINCH
            [ -t 0 -a -t 1 -a -t 2 ] && echo up
            until read -rsn1 -t 0.05 key; do :; done
            echo "got $key"
            """
        )
        terminal.resize(33, 101)
        terminal.expect("33 101")
        terminal.type("k")
        self.assertNotIn("\033[?1000l", terminal.expect(f"(?s)got k.*{PROMPT}"))

    def test_ctrl_c_is_the_agent_s_own_business(self):
        terminal = self.start("trap 'echo caught' INT; echo up; until read -t 0.05; do :; done")
        for _ in range(3):
            terminal.type("\x03")
            terminal.expect("caught")
        terminal.command("")
        self.assertEqual((terminal.last_status(), self.trace()), (0, ["exited"]))

    def test_ctrl_c_that_ends_it_unwinds_the_chain(self):
        terminal = self.start("echo up; exec sleep 1000")
        self.wait_for(lambda: self.alive("sleep"))
        terminal.type("\x03")
        terminal.expect(PROMPT)
        self.assertEqual((terminal.last_status(), self.trace()), (130, ["interrupted"]))

    def test_ctrl_z_and_an_agent_that_stops_itself_give_the_shell_back(self):
        terminal = self.start("echo up; read a; kill -STOP $$; read b; echo got $a$b")
        terminal.type("\x1a")
        terminal.expect(f"(?s)Stopped.*{PROMPT}")
        self.assertEqual(self.status("s"), "running")
        terminal.type("fg\n")
        terminal.expect("bash agent")
        terminal.type("1\n")
        terminal.expect(f"(?s)Stopped.*{PROMPT}")
        terminal.type("fg\n")
        terminal.expect("bash agent")
        self.assertIn("got 12", terminal.command("2"))

    def test_ctrl_c_ends_a_loop_in_a_script(self):
        self.config()
        terminal = Terminal(self)
        terminal.type("bash -c 'for n in 1 2; do plugrun start s$n -- sleep 1000; done'\n")
        self.wait_for(lambda: self.alive("sleep"))
        terminal.type("\x03")
        terminal.expect(PROMPT)
        self.assertEqual([each["id"] for each in self.json("list")], ["s1"])

    def test_a_script_may_be_given_the_terminal(self):
        self.config(use("shell", terminal=True, setup="echo name?; read n < /dev/tty; echo hi $n"))
        terminal = Terminal(self)
        terminal.type("plugrun start\n")
        terminal.expect(r"name\?")
        self.assertIn("hi you", terminal.command("you"))

    def test_a_suspended_session_can_be_stopped(self):
        terminal = self.start("echo up; read")
        terminal.type("\x1a")
        terminal.expect(PROMPT)
        self.assertEqual(self.json("stop", "s")["status"], "paused")

    def test_a_shell_with_job_control_can_be_the_agent_and_die(self):
        terminal = self.start("echo up; PS1='inner$ ' exec dash -i")
        terminal.expect("inner")
        before = terminal.command("stty -echo; kill -9 $$")
        self.assertIn("is paused", before)
        self.assertIn("echo typed", terminal.command("echo typed"))

    def test_mouse_tracking_is_turned_off_when_the_runner_is_killed(self):
        terminal = self.start("printf '\\033[?1000h'; echo up; exec sleep 1000")
        os.kill(self.show("s")["pid"], signal.SIGKILL)
        terminal.expect("\033\\[\\?1000l")

    def test_a_slow_plug_shows_progress(self):
        slow = self.plug("slow", "ctx.poll(function() return fs.exists('go') end); next()")
        self.config(use(slow))
        terminal = Terminal(self)
        terminal.type("plugrun start s\n")
        terminal.expect(r"slow \S*\d\.\ds")
        self.write("go", "")
        self.assertIn("\r\033[K", terminal.expect(PROMPT))

    def test_colour_follows_no_color(self):
        self.config()
        self.plugrun("start", "s")
        terminal = Terminal(self)
        self.assertIn("\033[1mID", terminal.command("plugrun list"))
        self.assertNotIn("\033", terminal.command("NO_COLOR=1 plugrun list"))
        self.assertNotIn("\033", self.plugrun("list").stdout)

"""init, add, list, diff and exec."""

import json
import shutil
import signal

from harness import use
from terminal import PROMPT, Terminal
from workspace import GitCase


class Init(GitCase):
    def setUp(self):
        super().setUp()
        (self.project / "plugrun.lua").unlink()

    def test_it_suits_a_web_project(self):
        self.shell("echo {} > package.json; echo A=1 > .env; git add .; git commit -qm web")
        self.write("../bin/codex", "#!/bin/sh\ncat .env; echo $PORT").chmod(0o755)
        env = {"PATH": f"{self.top}/bin:{self.top}/tools"}
        (self.top / "tools").mkdir()
        (self.top / "tools/git").symlink_to("/usr/bin/git")
        self.plugrun("init", env=env)
        env["PATH"] += ":/usr/bin"
        self.assertRegex(self.plugrun("start", "s", env=env).stdout, r"^A=1\n\d{5}\n$")
        self.refused("init", says="already there")

    def test_a_large_repository_gets_spares_and_a_plain_folder_gets_dir(self):
        self.shell("mkdir many; cd many; seq 5000 | xargs touch; git add .")
        self.assertIn("spares = 2", self.plugrun("init").stderr)
        self.plugrun("check")
        self.assertIn("no git repository", self.plugrun("init", cwd=self.top / "user").stderr)
        self.plugrun("start", "--rm", cwd=self.top / "user")


class Add(GitCase):
    def test_a_plug_from_git_is_pinned_and_works_offline(self):
        self.plug(
            "../remote/greeter",
            "trace(require_word); next()",
            top="local require_word = require('lib.word')",
        )
        self.shell(
            "sed -i \"s|'../remote/greeter'|'greeter'|\" greeter.lua; mkdir lib; echo 'return \"old\"' > lib/word.lua;"
            "git init -q; git add .; git commit -qm one; git tag v1",
            cwd=self.top / "remote",
        )
        url = f"file://{self.top}/remote"
        pinned = self.json("add", url)
        self.assertRegex(pinned, rf"^{url}#[0-9a-f]{{40}}:greeter.lua$")
        self.shell(
            "echo 'return \"new\"' > lib/word.lua; git commit -qam two", cwd=self.top / "remote"
        )
        self.assertEqual(self.plugrun("add", url + "#v1").stdout, f'{{ use = "{pinned}" }},\n')
        self.refused("add", url + "#v9", says='no branch, tag or commit "v9"')
        self.refused("add", url + "#v1:lib/word.lua", says="definePlug")
        self.config(use(url))
        self.refused("check", says="must be pinned")
        self.config(use(pinned))
        self.refused(
            "check", says=f"plugrun add '{pinned}'", env={"PLUGRUN_HOME": str(self.top / "other")}
        )
        shutil.rmtree(self.top / "remote")
        self.refused("add", url, says="git:")
        self.plugrun("add", pinned)
        self.plugrun("start", "s")
        self.assertEqual((self.trace(), len(list(self.home.glob("plugs/*")))), (["old"], 1))


class Looking(GitCase):
    def test_list_shows_branches_changes_and_ports_from_inside_a_checkout_too(self):
        self.worktree(use("ports", names=["web"]))
        self.shell("git add -f plugrun.lua; git commit -qm config")
        scripts = {"a": "true", "b": "touch new", "c": "git commit -qm x --allow-empty"}
        for id, script in scripts.items():
            self.agent(script, "start", id)
        self.assertEqual(
            [each["changes"] for each in self.json("list")], ["none", "uncommitted", "committed"]
        )
        table = self.plugrun("list", cwd=self.checkouts / "a/src").stdout
        self.assertRegex(table, r"^ID +STATUS +(NODE +)?SINCE +BRANCH +CHANGES +PORTS\n")
        self.assertRegex(table, r"\nb .* plugrun/b +uncommitted +web:\d+\n")

    def test_diff_shows_all_the_work_and_changes_nothing(self):
        self.agent(
            "echo c1 > a; git commit -qam x; echo s2 > b; git add b; rm src/c; echo u3 > new; echo no > .env"
        )
        self.shell("echo elsewhere > z; git add z; git commit -qm later")
        status = self.out("git status --short", cwd=self.checkouts / "s")
        live = self.plugrun("diff", "s").stdout
        changed = [line for line in live.splitlines() if line[0] in "+-" and line[1] not in "+-"]
        self.assertEqual(changed, ["-one", "+c1", "-two", "+s2", "+u3", "-three"])
        self.assertIn("4 files changed", self.json("diff", "s", "--stat")["text"])
        self.assertEqual(self.out("git status --short", cwd=self.checkouts / "s"), status)
        self.plugrun("teardown", "s")
        self.assertEqual(self.plugrun("diff", "s").stdout, live)
        self.config()
        self.plugrun("start", "plain")
        self.refused("diff", "plain", says="no checkout")


class Exec(GitCase):
    def setUp(self):
        super().setUp()
        self.write(".env", "FILE=first")
        variables = use(
            "env",
            files=[".env"],
            vars={"VAR": "{{ ports.web }}"},
            secrets={"KEY": {"env": "SOURCE"}},
        )
        self.worktree(use("ports", names=["web"]), variables, self.tracer("inner"))
        self.env["SOURCE"] = "hunter2"

    def test_it_has_the_folder_and_environment_whether_running_or_paused(self):
        runner = self.running("start", "s")
        port = self.show("s")["outputs"]["ports"]["web"]
        look = (
            "exec",
            "s",
            "--",
            "sh",
            "-c",
            "echo $PWD $FILE $VAR $KEY ${#KEY} $PLUGRUN_SESSION $SOURCE; exit 3",
        )
        self.assertEqual(
            self.plugrun(*look, cwd="/", status=3).stdout,
            f"{self.checkouts}/s first {port} hunter2 7 s\n",
        )
        self.plugrun("stop", "s")
        self.finish(runner, None)
        self.write(".env", "FILE=second")
        events = self.events("s")
        self.assertIn(" second ", self.plugrun(*look, status=3).stdout)
        self.assertEqual((self.events("s"), self.trace()), (events, ["inner in", "inner out"]))
        self.refused("exec", "s", "--", "nope", says="no such program", status=127)
        shutil.rmtree(self.checkouts / "s")
        self.refused("exec", "s", "--", "true", says="is not there", status=125)

    def test_by_default_it_is_a_shell(self):
        self.plugrun("start", "s")
        terminal = Terminal(self, SHELL="dash")
        terminal.command("plugrun exec s")
        self.assertIn("in-plugrun/s", terminal.command("echo in-$(git branch --show-current)"))
        terminal.type("exit\n")
        terminal.expect(PROMPT)

    def test_only_a_teardown_ends_it_and_gc_does_not_call_it_idle(self):
        self.plugrun("start", "s")
        guest = self.running("exec", "s")
        self.plugrun("resume", "s")
        self.assertEqual(json.loads(self.plugrun("gc", "--idle", "0s", "--json").stdout), [])
        self.assertIsNone(guest.poll())
        self.plugrun("teardown", "s")
        self.finish(guest, 128 + signal.SIGTERM)
        self.refused("exec", "s", says="has ended", status=125)
        self.assertEqual(list(self.home.glob("work/*")), [])

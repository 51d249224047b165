"""`plugrun simulate`, and that it tells the truth."""

import json
import shutil

from harness import BUILD, REPO, use
from workspace import GitCase

GENERATED = {"seq", "time", "pid", "until", "conversation", "text", "key"}


def outline(events):
    kept = [{key: event[key] for key in event.keys() - GENERATED} for event in events]
    return [json.dumps(event, sort_keys=True) for event in kept]


class Simulate(GitCase):
    def test_it_takes_what_init_writes_and_touches_nothing(self):
        for name in ("package.json", "package-lock.json", ".env"):
            self.write(name, "{}")
        self.write(".gitignore", ".env\n")
        self.shell("git add -A; git commit -qm more; rm -f plugrun.lua")
        self.plugrun("init")
        before = self.shell("find $TOP -printf '%p %T@\\n'").stdout
        self.assertIn("It is ended", self.plugrun("simulate").stdout)
        self.assertIn("passed", self.plugrun("simulate", "--crash").stdout)
        self.assertEqual(self.shell("find $TOP -printf '%p %T@\\n'").stdout, before)

    def test_spares_and_an_agent(self):
        self.config(use("worktree", spares=2, copy=[".env"]), agent={"command": ["claude"]})
        self.assertEqual(self.json("simulate")["root"]["state"]["report"]["status"], "done")

    def test_a_script_s_outputs_are_made_up(self):
        self.config(use("shell", setup="./find"), use("dir", root="/x/{{ shell.name }}"))
        outputs = self.json("simulate")["root"]["state"]["outputs"]
        self.assertEqual(outputs["dir"]["path"], "/x/simulated/sim")

    def test_the_same_seed_gives_the_same_bytes(self):
        self.config(use("worktree"), use("ports", names=["web"]))
        outputs = [self.plugrun("simulate", "--json", "--seed", seed).stdout for seed in "112"]
        self.assertEqual(outputs[0], outputs[1])
        self.assertNotEqual(outputs[0], outputs[2])

    def test_tasks_get_samples_or_what_the_options_say(self):
        body = """ctx.task('build', {}, { output = s.object({
            name = s.string(), size = s.integer(), ok = s.boolean(), tags = s.array(s.string()),
            zone = s.string({ default = 'eu' }), note = s.string({ optional = true }) }) }); next()"""
        self.config(use(self.plug("p", body)))

        def step(*words, **options):
            return self.json("simulate", *words, **options)["root"]["steps"]["p/build"]

        sample = step()["output"]
        self.assertIn("name", sample.pop("name"))
        self.assertEqual(len(sample.pop("tags")), 1)
        self.assertEqual(sample, {"size": 1, "ok": True, "zone": "eu"})
        self.assertEqual(step("--fail", "build=QUOTA", status=1)["error"], "QUOTA")
        given = 'build={"name": "x", "size": 7, "ok": false, "tags": []}'
        retried = step("--fail", "build=BUSY", "--result", given)
        self.assertEqual((retried["attempts"], retried["output"]["size"]), (2, 7))
        self.refused("simulate", "--result", "biuld=1", says='no step or task "biuld"')
        self.refused("simulate", "--result", "build={", says="--result build", status=None)
        self.refused("simulate", "--signal", "go", says='"go" was never sent')

    def test_the_crash_test_finds_a_leak(self):
        parks = self.plug("nap", "ctx.sleep('nap', '1d', { park = true }); next()")
        self.config(use(parks), use(self.plug("p", "fs.writeFile('/tmp/left', ''); next()")))
        self.refused("simulate", "--crash", says="/tmp/left")


class SameAsReal(GitCase):
    def compare(self, *options, start=(), after_start=lambda: None):
        simulated = self.json("simulate", *options)["root"]["history"]
        self.plugrun("start", "sim", "--detach", *start)
        self.plugrun("wait", "sim")
        after_start()
        self.plugrun("resume", "sim", "--detach")
        self.plugrun("wait", "sim")
        self.plugrun("teardown", "sim")
        self.assertEqual(outline(simulated), outline(self.events("sim")))

    def copy(self, example):
        shutil.copytree(REPO / "examples" / example, self.project, dirs_exist_ok=True)

    def test_every_example_has_a_test_here(self):
        for example in (REPO / "examples").iterdir():
            self.assertTrue(hasattr(self, f"test_{example.name}"), example.name)

    def test_demo(self):
        self.copy("demo")
        self.compare()

    def test_scratch(self):
        self.config(use(self.scratch(), root="sessions"))
        self.compare()

    def test_counter(self):
        self.config(use(self.fixture("counter_plug")))
        self.compare()

    def test_machine(self):
        self.copy("machine")
        self.config(use("./machine.lua", cli="./cloud"))
        self.compare()

    def test_echo(self):
        self.copy("echo")
        self.config(agent={"protocol": "native", "command": ["python3", "echo_agent.py"]})
        self.compare("--prompt", "hello", start=("--prompt", "hello"))

    def test_approval(self):
        def approve():
            self.plugrun("signal", "sim", "approval", '{"approved": true}')
            self.plugrun("wait", "sim")

        self.copy("approval")
        shutil.copytree(REPO / "examples/machine", self.top / "machine")
        self.compare("--signal", 'approval={"approved": true}', after_start=approve)

    def test_workers(self):
        self.copy("workers")
        self.config(use("./shout.lua"))
        server = self.spawn("serve", "--json", "--listen", "127.0.0.1:0")
        place = json.loads(server.stdout.readline())
        env = {"PLUGRUN_WORKER_TOKEN": place["workerToken"]}
        worker = self.spawn("worker.py", place["url"], program="python3", env=env)
        self.addCleanup(worker.kill)
        self.addCleanup(server.terminate)
        self.compare()

    def test_web(self):
        self.copy("web")
        (self.top / "bin").mkdir()
        (self.top / "bin/claude").symlink_to(shutil.which("true"))
        self.env["PATH"] = f"{self.top}/bin:{BUILD}:/usr/bin:/bin"
        self.env["POSTGRES_URL"] = self.start_postgres().url
        self.shell("git add -A; git commit -qm web")
        self.compare()

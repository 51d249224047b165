"""Nothing is removed that the session did not make."""

import os
import resource
import time

from harness import Case, use

KILL = "ctx.exec({ 'sh', '-c', 'kill -9 $(ps -o ppid= -p $PPID)' })"
REMOVE = "next(); fs.rm('made', { recursive = true, force = true })"


class Ownership(Case):
    def theirs(self, id="s"):
        (self.root / id).mkdir(parents=True)
        (self.root / id / "theirs").write_text("keep")
        return self.root / id / "theirs"

    def test_dir_never_adopts_or_removes_a_folder_with_contents(self):
        theirs = self.theirs()
        self.config(use("dir", root=self.root))
        self.refused("start", "s", "--", "rm", "theirs", says=["not this session's", "left"])
        self.refused("start", "s", "--keep", says="not this session's")
        self.refused("resume", "s", says="not this session's")
        self.plugrun("teardown", "s", "--force", "--discard")
        self.assertEqual(theirs.read_text(), "keep")

    def test_dir_leaves_a_folder_that_was_put_in_its_place(self):
        self.config(use("dir", root=self.root), use("shell", teardown="rm -f theirs"))
        self.plugrun("start", "s")
        (self.root / "s").rename(self.top / "moved")
        theirs = self.theirs()
        self.refused("resume", "s", says="not this session's")
        self.assertIn("did not make it", self.plugrun("teardown", "s").stderr)
        self.assertTrue(theirs.exists())

    def test_dir_removes_a_folder_that_its_agent_made_anew(self):
        self.config(use("dir", root=self.root), use("shell", teardown="test -e work"))
        self.plugrun("start", "--rm", "--", "sh", "-c", "rmdir $PWD; mkdir $PWD; touch $PWD/work")
        self.assertEqual(self.left(), [])

    def test_dir_leaves_an_older_folder_that_was_moved_into_its_place_during_a_run(self):
        theirs = self.theirs("older")
        time.sleep(0.05)
        self.config(use("dir", root=self.root))
        self.plugrun("start", "s", "--rm", "--", "mv", "-T", theirs.parent, self.root / "s")
        self.assertTrue((self.root / "s/theirs").exists())

    def test_a_folder_found_full_after_next_is_left_too(self):
        theirs = self.write("made/theirs", "keep")
        self.config(use(self.plug("p", "next(); fs.mkdir('made', { recursive = true })", REMOVE)))
        self.plugrun("start", "--rm")
        self.assertTrue(theirs.exists())

    def test_any_plug_leaves_a_folder_that_it_found_full(self):
        theirs = self.theirs()
        self.config(use(self.scratch(), root=self.root))
        for command in ("start", "resume"):
            self.plugrun(command, "s")
        self.assertIn(f"left {theirs.parent} alone", self.plugrun("teardown", "s").stderr)
        self.assertTrue(theirs.exists())

    def test_so_it_does_after_a_kill_at_any_step(self):
        for name, plug in (("dir", "dir"), ("lua", self.scratch())):
            self.config(use(plug, root=self.root))
            for step in range(1, 1000):
                id = f"{name}{step}"
                theirs = self.theirs(id)
                status = self.plugrun("start", id, env=self.faults(kill_at=step), status=None)
                if step % 2:
                    self.plugrun("resume", id, status=None)
                self.plugrun("teardown", id, status=None)
                self.assertTrue(theirs.exists(), id)
                if status.returncode >= 0:
                    break
            self.assertGreater(step, 20)

    def test_a_plug_that_died_before_it_looked_leaves_what_is_older_than_it(self):
        self.config(use(self.plug("p", KILL, REMOVE)))
        theirs = self.write("made/theirs", "keep")
        self.plugrun("start", "s", status=-9)
        self.plugrun("teardown", "s")
        self.assertTrue(theirs.exists())

    def test_what_a_plug_put_there_itself_is_its_own(self):
        again = "fs.mkdir('made', { recursive = true }); "
        for makes in (
            "ctx.exec({ 'sh', '-c', 'mkdir made; touch made/file' }); ",
            "fs.mkdir('made/a/b', { recursive = true }); fs.writeFile('made/a/file', ''); ",
            "fs.mkdir('made'); fs.writeFile('made/file', ''); ",
            "fs.rename('old', 'made'); ",
            "fs.copy('old', 'made'); ",
        ):
            for ending, status in ((again + "next()", 0), (KILL, -9), ("error('no')", 125)):
                self.write("old/file", "")
                self.config(use(self.plug("p", makes + ending, REMOVE)))
                self.plugrun("start", "s", status=status)
                self.plugrun("teardown", "s")
                self.assertFalse((self.project / "made").exists(), makes + ending)

    def test_a_shared_parent_does_not_protect_the_plug_s_own_folder(self):
        self.write("shared/other", "")
        makes = "fs.mkdir('shared', { recursive = true }); fs.mkdir('shared/mine'); next()"
        self.config(use(self.plug("p", makes, "next(); fs.rm('shared/mine')")))
        self.plugrun("start", "--rm")
        self.assertEqual(os.listdir(self.project / "shared"), ["other"])


class Removal(Case):
    def test_what_must_never_go_is_refused_however_it_is_spelt(self):
        (self.project / "up").symlink_to(self.top)
        (self.project / "sub").mkdir()
        # Not recursive, so that this test could do no harm even if it failed.
        paths = [
            "/",
            "/tmp/..",
            ".",
            "..",
            "sub/..",
            "up/project",
            "up/user/",
            "../store/",
            self.top,
        ]
        body = "for _, p in ipairs(ctx.inputs.paths) do trace(select(2, pcall(fs.rm, p)).code) end"
        self.config(
            use(self.plug("p", body + " next()", None, "paths = s.any()"), paths=paths + [""])
        )
        self.plugrun("start")
        self.assertEqual(self.trace(), ["PROTECTED"] * len(paths) + ["ENOENT"])

    def test_a_trailing_slash_does_not_follow_a_link(self):
        precious = self.write("precious/file", "")
        for name in ("a", "b"):
            (self.project / name).symlink_to("precious")
        body = "fs.rm('a/', { recursive = true }); fs.rm('b/.', { recursive = true }); next()"
        self.config(use(self.plug("p", body)))
        self.plugrun("start")
        self.assertTrue(precious.exists() and not (self.project / "a").is_symlink())

    def test_read_only_and_very_deep_trees_go(self):
        self.config(use("dir", root=self.root))
        self.plugrun(
            "start", "s", "--", "sh", "-c", "mkdir -p a/b; touch a/b/f; chmod 0 a/b; chmod 500 a ."
        )
        os.chmod(self.root / "s", 0o700)
        folder = os.open(self.root / "s", os.O_RDONLY)
        for _ in range(3000):
            os.mkdir("deep", dir_fd=folder)
            folder, parent = os.open("deep", os.O_RDONLY, dir_fd=folder), folder
            os.close(parent)
        os.close(folder)
        os.chmod(self.root / "s", 0o500)
        few = (256, 256)
        self.plugrun(
            "teardown", "s", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, few)
        )
        self.assertEqual(self.left(), [])

    def test_a_mount_is_not_crossed(self):
        precious = self.write("precious/file", "")
        self.config(use("dir", root=self.root))
        self.plugrun("start", "s", "--", "mkdir", "mounted")
        script = f"mount --bind precious {self.root}/s/mounted; plugrun teardown s"
        self.assertIn(
            "s/mounted: Device or resource busy", self.in_namespace(script, status=1).stderr
        )
        self.assertTrue(precious.exists())
        self.plugrun("teardown", "s")

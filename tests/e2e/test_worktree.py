"""Checkouts and branches, from the project's repository and from remote ones."""

import base64
import functools
import http.server
import shutil
import socket
import threading

from harness import use
from postgres import free_port
from workspace import IDENTITY, GitCase


class Checkouts(GitCase):
    def test_a_session_has_its_own_checkout_and_branch_and_leaves_nothing(self):
        result = self.agent("pwd; git branch --show-current; git status --short; cat src/c")
        self.assertEqual(result.stdout.split(), [f"{self.checkouts}/s", "plugrun/s", "three"])
        self.assertEqual(
            self.show("s")["outputs"]["worktree"]["base"], self.out("git rev-parse HEAD")
        )
        self.assertIn(f"{self.checkouts}/s ", self.out("git worktree list"))
        self.plugrun("teardown", "s")
        self.assert_nothing_left()
        self.assertFalse(self.checkouts.exists())
        self.assertEqual(self.out("git for-each-ref refs/plugrun"), "")

    def test_a_project_inside_a_repository_starts_at_its_own_place(self):
        config = self.write("src/plugrun.lua", "return { plugs = { { use = 'worktree' } } }")
        self.assertEqual(self.agent("pwd", cwd=config.parent).stdout, f"{self.checkouts}/s/src\n")

    def test_a_base_and_an_existing_branch_that_stays(self):
        self.shell("git tag old; git branch mine; git commit -qm second --allow-empty")
        self.worktree(base="old")
        self.assertEqual(self.agent("git log --format=%s", "start", "a", "--rm").stdout, "first\n")
        self.worktree(branch="mine")
        self.assertEqual(
            self.agent("git branch --show-current", "start", "b", "--rm").stdout, "mine\n"
        )
        self.assert_nothing_left("main mine")

    def test_what_cannot_work_says_what_to_do_and_leaves_nothing(self):
        empty = self.top / "empty"
        self.shell(f"git init -q {empty}")
        for inputs, cause in (
            ({"base": "nope"}, 'the base "nope" is not'),
            ({"base": "--help"}, "is not a branch"),
            ({"branch": "main"}, f"checked out in {self.project}"),
            ({"branch": "a..b"}, "cannot be the name of a branch"),
            ({"repo": str(self.top / "user")}, "git init"),
            ({"repo": str(empty)}, "no commit yet"),
            ({"repo": f"http://127.0.0.1:{free_port()}/down.git"}, "cannot fetch"),
        ):
            self.worktree(**inputs)
            self.refused("start", "s", says=[cause, "s has ended"])
            self.assert_nothing_left()
            self.assertEqual(list(self.home.glob("shared/*/*")), [])
        self.worktree(repo="https://me:pw@127.0.0.1/x")
        self.refused("start", "s", says="with.repo: a URL is stored")
        self.worktree()
        self.refused(
            "start", "s", says=["git is not installed", "s has ended"], env={"PATH": "/none"}
        )

    def test_somebody_s_folder_in_its_place_is_left(self):
        theirs = self.write("../project.worktrees/s/theirs", "")
        self.refused("start", "s", says="not this session's checkout")
        self.assertTrue(theirs.exists())

    def test_fifty_starts_at_once_all_succeed(self):
        self.shell("git remote add origin .; git fetch -q; git config branch.autoSetupMerge always")
        self.worktree(use("ports", names=["web"]), base="origin/main")
        ids = [f"s{n}" for n in range(50)]

        def all_at_once(command):
            for process in [self.spawn(command, id) for id in ids]:
                self.finish(process)
            return {each["id"]: each["outputs"]["ports"]["web"] for each in self.json("list")}

        ports = all_at_once("start")
        self.assertEqual(len(set(ports.values())), 50)
        self.assertEqual(all_at_once("resume"), ports)
        all_at_once("teardown")
        self.assert_nothing_left()

    def test_only_its_own_registration_goes(self):
        self.shell("git worktree add -q --detach ../unmounted/s; mv ../unmounted ../away")
        self.plugrun("start", "s", "--rm")
        self.assertIn("unmounted/s", self.out("git worktree list"))

    def test_a_registration_that_git_gc_made_again_goes_with_the_next_session(self):
        admin = self.agent("git rev-parse --git-dir", "start", "gone", "--rm").stdout.strip()
        self.agent(f"mkdir {admin}; : > {admin}/HEAD.lock", "start", "s", "--rm")
        self.assert_nothing_left()

    def test_a_hook_that_runs_plugrun_does_not_mislead_it_and_post_checkout_runs(self):
        hook = self.write(
            ".git/hooks/post-checkout", "#!/bin/sh\necho $PWD $3 >> $TOP/project/trace"
        )
        hook.chmod(0o755)
        env = {"GIT_DIR": str(self.project / ".git"), "GIT_INDEX_FILE": "/none"}
        self.assertEqual(self.agent("git branch --show-current", env=env).stdout, "plugrun/s\n")
        self.assertEqual(self.trace(), [f"{self.checkouts}/s 1"])

    def test_ignored_files_are_copied_with_their_links_and_modes(self):
        self.shell(
            """
            echo S=1 > .env; chmod 600 .env; echo no > .envrc; echo untracked > notes; ln -s .env .env.link
            mkdir -p build/empty; chmod 700 build/empty; printf '#!/bin/sh' > build/run; chmod 555 build/run
            echo deep > src/.env.local; printf '\\357\\273\\277# copied\\r\\nbuild/\\r\\nnotes\\r\\n' > .worktreeinclude
            """
        )
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.project / "build/socket"))
        self.worktree(copy=[".env", ".env.l*"])
        look = "find .env* build src/.env* -printf '%p %y %m\\n' | sort; [ ! -e notes ]"
        expected = [
            ".env f 600",
            ".env.link l 777",
            "build d 755",
            "build/empty d 700",
            "build/run f 555",
            "src/.env.local f 644",
        ]
        self.plugrun("start", "warm-up", "--rm")
        for step in range(1, 1000, 7):
            first = self.agent(look, env=self.faults(kill_at=step), status=None)
            again = self.agent(look, "resume", "s", status=None)
            if "no session" not in again.stderr and "has ended" not in again.stderr:
                self.assertEqual(again.stdout.splitlines(), expected, (step, again.stderr))
            self.plugrun("teardown", "s", status=None)
            self.assert_nothing_left()
            if first.returncode == 0:
                break
        self.assertEqual(first.stdout.splitlines(), expected)

    def test_a_large_tree_is_deleted_in_the_background(self):
        self.agent("mkdir build; cd build; seq 2000 | xargs touch; chmod 500 .")
        self.plugrun("teardown", "s")
        self.assertFalse((self.checkouts / "s").exists())
        self.plugrun("gc")
        self.assert_nothing_left()

    def test_spares_are_taken_once_and_follow_the_base(self):
        self.worktree(spares=1)
        self.plugrun("start", "first", "--rm", "--", "touch", "left-over")
        self.plugrun("gc")
        (spare,) = self.checkouts.glob(".spares-*/ready/*")
        inode = spare.stat().st_ino
        (spare / "stray").touch()
        self.shell("git rm -q b; echo new > a; git commit -qam second")
        result = self.agent(
            "stat -c %i .; ls; cat a; git status --short --ignored; git branch --show-current"
        )
        self.assertEqual(result.stdout.split(), [str(inode), "a", "src", "new", "plugrun/s"])
        self.plugrun("gc")
        self.assertEqual(len(list(self.checkouts.glob(".spares-*/ready/*"))), 1)
        self.shell("rm -rf ../project.worktrees/.spares-*/ready/*/; git worktree prune")
        self.worktree(spares=0)
        self.plugrun("start", "last", "--rm")
        self.plugrun("teardown", "s")
        self.plugrun("gc")
        self.assert_nothing_left()


class Submodules(GitCase):
    def setUp(self):
        super().setUp()
        self.shell(
            """
            git init -q -b main ../lib; echo lib > ../lib/file; git -C ../lib add .; git -C ../lib commit -qm lib
            git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm submodule
            """
        )

    def test_they_are_filled_and_go_with_the_checkout(self):
        result = self.agent("cat lib/file; git -C lib remote get-url origin; git status --short")
        self.assertEqual(result.stdout.split(), ["lib", str(self.top / "lib")])
        self.plugrun("teardown", "s")
        self.assert_nothing_left()
        self.assertEqual(self.out("git status --short; cat lib/file"), "lib")

    def test_commits_that_were_tagged_left_or_put_away_stop_the_teardown_too(self):
        ways = [
            "git -C lib tag v2; git commit -qam bump",
            "git commit -qam bump; git submodule -q deinit lib",
            "git submodule -q update",
        ]
        for n, way in enumerate(ways):
            self.agent(f"git -C lib commit -q --allow-empty -m mine; {way}", "start", f"s{n}")
            self.refused("teardown", f"s{n}", says="lib is a repository of its own, with commits")

    def test_work_inside_one_stops_the_teardown_and_is_named(self):
        self.agent("echo more >> lib/file")
        self.refused(
            "teardown", "s", "--force", says="lib is a repository of its own, with changes"
        )
        self.shell("git commit -qam more", cwd=self.checkouts / "s/lib")
        self.refused("teardown", "s", says="commits that are not pushed")
        self.shell("git push -q origin HEAD:refs/heads/more", cwd=self.checkouts / "s/lib")
        self.plugrun("teardown", "s")
        self.shell("git config --global protocol.file.allow always")
        self.assertEqual(self.agent("cat lib/file").stdout, "lib\nmore\n")


class Lfs(GitCase):
    def setUp(self):
        super().setUp()
        self.shell(
            "git lfs install; git lfs track '*.bin'; echo large > x.bin; git add .; git commit -qm lfs"
        )

    def test_files_are_whole_unless_an_input_leaves_pointers(self):
        self.assertEqual(
            self.agent(
                "cat x.bin; git status --short; echo edited > x.bin", "start", "s", "--rm"
            ).stdout,
            "large\n",
        )
        self.assertEqual(self.agent("cat x.bin").stdout, "edited\n")
        self.worktree(repo=f"file://{self.project}")
        self.assertEqual(self.agent("cat x.bin", "start", "mirrored", "--rm").stdout, "large\n")
        self.worktree(lfs=False)
        self.assertIn(
            "git-lfs.github.com/spec", self.agent("cat x.bin", "start", "p", "--rm").stdout
        )

    def test_a_missing_git_lfs_is_named(self):
        tools = self.top / "tools"
        tools.mkdir()
        for name in ("git", "sh", "cp"):
            (tools / name).symlink_to(shutil.which(name, path="/usr/bin:/bin"))
        self.refused(
            "start", "s", says=["git-lfs is not installed", "lfs = false"], env={"PATH": str(tools)}
        )
        self.worktree(lfs=False)
        self.plugrun("start", "s", "--rm", env={"PATH": str(tools)})
        self.assert_nothing_left()


class Guarded(http.server.SimpleHTTPRequestHandler):
    """Serves a repository as plain files, to whoever has the token."""

    def do_GET(self):
        expected = "Basic " + base64.b64encode(b"x-access-token:tok-3f9a1c").decode()
        if self.headers["Authorization"] == expected:
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.end_headers()

    def log_message(self, *unused):
        pass


class Remotes(GitCase):
    def test_owner_and_name_mean_github_and_the_mirror_outlasts_the_remote(self):
        remote = self.top / "remote.git"
        self.shell(f"git branch feature; git clone -q --bare . {remote}")
        self.worktree(repo="acme/app", fetchFrom=str(remote))
        result = self.agent("git remote get-url origin; echo mine > notes", "start", "s", "--rm")
        self.assertEqual(result.stdout, "https://github.com/acme/app.git\n")
        self.shell(f"git commit -qm newer --allow-empty; git push -q {remote} main")
        self.assertEqual(self.agent("git log -1 --format=%s", "start", "t").stdout, "newer\n")
        shutil.rmtree(remote)
        result = self.agent("cat notes")
        self.assertEqual(result.stdout, "mine\n")
        self.assertIn("going on with what was last fetched", result.stderr)
        self.worktree(repo="acme/app", fetchFrom=str(remote), branch="feature")
        self.assertEqual(self.agent("git log --format=%s", "start", "f").stdout, "first\n")

    def test_a_mirror_follows_the_remote_s_branches_and_tags(self):
        self.shell("git switch -qc feature")
        for n in "12":
            self.shell(f"echo {n} > a; git commit -qam {n}; git tag -f v1")
            for input, name in (("branch", "feature"), ("base", "v1")):
                self.worktree(repo=f"file://{self.project}", **{"base": "main", input: name})
                self.assertEqual(self.agent("cat a", "start", input + n, "--rm").stdout, n + "\n")

    def test_a_credential_shows_in_no_command_line_or_file(self):
        self.shell(
            "git clone -q --bare . ../served/app.git; git -C ../served/app.git update-server-info"
        )
        server = http.server.HTTPServer(
            ("127.0.0.1", 0), functools.partial(Guarded, directory=self.top / "served")
        )
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/app.git"
        self.worktree(repo=url)
        self.refused("start", says="cannot fetch")
        self.write("../token", "tok-3f9a1c\n")
        self.write(
            "../spy/git", '#!/bin/sh\necho "$@" >> $TOP/store/arguments\nexec /usr/bin/git "$@"'
        ).chmod(0o755)
        self.worktree(repo=url, credential=["cat", "../token"])
        result = self.agent("cat a; env", env={"PATH": f"{self.top}/spy:{self.env['PATH']}"})
        self.assertTrue(result.stdout.startswith("one") and "tok-3f9a1c" not in result.stdout)
        self.assertIn("fetch", (self.home / "arguments").read_text())
        self.shell(f"! grep -rq tok-3f9a1c {self.home} {self.checkouts}")

    def test_no_git_identity_is_needed(self):
        for name in IDENTITY:
            del self.env[name]
        self.write("../user/.gitconfig", "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n")
        self.agent("echo mine > notes", "start", "s", "--rm")
        self.assertEqual(self.agent("cat notes").stdout, "mine\n")

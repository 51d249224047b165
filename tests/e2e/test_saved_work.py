"""Teardown never loses work, and the same id brings it back."""

import os
import re
import shutil

from workspace import GitCase

WORK = """
    echo committed > new; git add new; git commit -qm mine
    echo staged > a; git add a; echo unstaged > a
    git rm -q b; chmod +x src/c; echo untracked > 'é "q"'; ln -s a link; mkdir d; echo deep > d/f
"""
LOOK = "git log --format=%s; git status --short; git diff; git diff --cached; cat é* d/f; readlink link"


class Saving(GitCase):
    def comes_back(self, work, look):
        """Returns what `look` shows after `work`, a teardown and a new start."""
        self.agent(work)
        told = self.plugrun("teardown", "s").stderr
        self.assertRegex(told, r"saved its work as refs/plugrun/s/\d")
        self.assertFalse((self.checkouts / "s").exists())
        return self.agent(look).stdout

    def test_commits_and_staged_unstaged_and_untracked_changes_come_back_as_they_were(self):
        before = self.agent(WORK + LOOK, "start", "s", "--rm").stdout
        result = self.agent(LOOK, "start", "s", "--rm")
        self.assertEqual(result.stdout, before)
        self.assertIn("brought back the work saved as refs/plugrun/s/1", result.stderr)
        self.assertEqual(len(self.out("git for-each-ref refs/plugrun").splitlines()), 2)
        self.assertRegex(
            self.plugrun("list", "--all").stdout, r"s +ended .* plugrun/s +refs/plugrun/s/2"
        )
        self.shell(
            "git branch -D plugrun/s; git reflog expire --expire=now --all; git gc -q --prune=now"
        )
        self.assertEqual(self.agent(LOOK).stdout, before)

    def test_fresh_starts_from_the_base_and_loses_nothing(self):
        self.agent(WORK, "start", "s", "--rm")
        self.assertEqual(
            self.agent(
                "git log --format=%s; git status -s", "start", "s", "--fresh", "--rm"
            ).stdout,
            "first\n",
        )
        self.assertEqual(self.out("git show refs/plugrun/s/1:new"), "committed")
        self.assert_nothing_left()

    def test_work_that_was_dropped_on_purpose_stays_away(self):
        self.agent("echo draft > notes", "start", "s", "--rm")
        self.agent("rm notes", "start", "s", "--rm")
        result = self.agent("ls")
        self.assertNotIn("notes", result.stdout)
        self.assertNotIn("brought back", result.stderr)

    def test_changes_are_merged_into_a_branch_that_has_moved(self):
        self.agent("git commit -qm mine --allow-empty; echo edited > a", "start", "s", "--rm")
        self.shell(
            "git switch -q plugrun/s; echo later > b; git commit -qam later; git switch -q main"
        )
        self.assertEqual(self.agent("cat a b").stdout, "edited\nlater\n")

    def test_an_edit_of_the_same_size_in_the_same_second(self):
        self.assertEqual(self.comes_back("echo uno > a", "cat a"), "uno\n")

    def test_a_detached_head_and_commits_that_were_left_behind(self):
        work = """
            git switch -q --detach; git commit -qm abandoned --allow-empty
            git switch -q --detach main; git commit -qm detached --allow-empty"""
        self.assertEqual(self.comes_back(work, "git log -1 --format=%s"), "detached\n")
        self.assertIn("abandoned", self.out("git log --format=%s refs/plugrun/s/1"))

    def test_a_rebase_that_stopped_at_a_conflict(self):
        work = """
            git switch -qc other; echo theirs > a; git commit -qam theirs; git switch -q plugrun/s
            echo mine > a; git commit -qam mine; echo stashed > b
            git rebase --autostash other >/dev/null 2>&1 || echo half-resolved >> a"""
        self.assertIn("half-resolved", self.comes_back(work, "cat a"))
        self.assertIn("+stashed", self.out("git log -p -m refs/plugrun/s/1"))
        self.assertEqual(self.out("git show plugrun/s:a"), "mine")

    def test_a_conflict_comes_back_unstaged_and_the_user_is_told(self):
        work = """
            git switch -qc other; echo theirs > a; git commit -qam theirs; git switch -q plugrun/s
            echo mine > a; git commit -qam mine; git merge other >/dev/null || true"""
        self.assertIn("must be begun anew", self.agent(work, "start", "s", "--rm").stderr)
        self.assertEqual(self.agent("git status --short; grep -c ==== a").stdout, " M a\n1\n")

    def test_commits_that_undo_each_other(self):
        work = "echo x > x; git add x; git commit -qm in; git rm -q x; git commit -qm out"
        self.assertEqual(self.comes_back(work, "git log --format=%s"), "out\nin\nfirst\n")

    def test_a_locked_index_and_files_that_git_was_told_to_overlook(self):
        work = """
            git update-index --assume-unchanged a; git update-index --skip-worktree b
            git config status.showUntrackedFiles no
            echo A > a; echo B > b; echo N > n; touch "$(git rev-parse --git-path index.lock)" """
        self.assertEqual(self.comes_back(work, "cat a b n"), "A\nB\nN\n")

    def test_locks_that_a_killed_git_left_on_the_session_s_refs(self):
        work = f"""echo mine > notes; cd {self.project}/.git/refs; mkdir -p plugrun/s
            touch heads/plugrun/s.lock plugrun/s/1.lock"""
        self.assertEqual(self.comes_back(work, "cat notes"), "mine\n")
        self.assertEqual(list(self.project.glob(".git/refs/**/*.lock")), [])

    def test_a_broken_index_and_a_deleted_git_file(self):
        work = 'echo junk > "$(git rev-parse --git-path index)"; rm .git; echo mine > notes'
        self.assertEqual(self.comes_back(work, "cat notes"), "mine\n")

    def test_an_orphan_branch_with_no_commit(self):
        self.assertEqual(
            self.comes_back("git switch -q --orphan new; echo mine > notes", "cat notes"), "mine\n"
        )

    def test_a_registration_that_was_pruned(self):
        work = 'git commit -qm mine --allow-empty; echo mine > notes; rm -r "$(git rev-parse --git-dir)"'
        self.assertEqual(self.comes_back(work, "cat notes; git log -1 --format=%s"), "mine\nmine\n")

    def test_a_checkout_that_was_removed_by_hand(self):
        self.agent(WORK)
        shutil.rmtree(self.checkouts / "s")
        result = self.agent("cat new a", "resume", "s")
        self.assertEqual(result.stdout, "committed\nstaged\n")
        self.assertIn("was gone", result.stderr)
        shutil.rmtree(self.checkouts)
        for _ in range(2):
            self.plugrun("teardown", "s")
        self.assert_nothing_left("main plugrun/s")

    def test_it_is_on_the_disk_before_the_checkout_goes(self):
        self.agent(WORK)
        log = self.top / "calls"
        tracing = ("-f", "-y", "-o", log, "-e", "trace=fsync,fdatasync,rename,renameat,renameat2")
        self.plugrun(
            *tracing,
            "plugrun",
            "teardown",
            "s",
            program="strace",
            env={"ASAN_OPTIONS": "detect_leaks=0"},
        )
        before = log.read_text().split(".trash-")[0]
        for synced in (
            "objects/pack/tmp_pack",
            "objects/pack>",
            "refs/plugrun/s/1>",
            "refs/plugrun/s>",
        ):
            self.assertRegex(before, r"sync\(.*" + re.escape(synced))


class Refusing(GitCase):
    def test_a_failure_of_git_never_leads_to_deleting(self):
        self.agent("echo mine > notes")
        self.shell("mv .git ../moved")
        self.refused("teardown", "s", "--force", says=["not all the work", "UNSAVED_WORK"])
        self.shell("mv ../moved .git; touch .git/refs/plugrun")
        self.refused("teardown", "s", "--force", says="update-ref")
        self.assertEqual((self.checkouts / "s/notes").read_text(), "mine\n")
        self.shell("rm .git/refs/plugrun")
        self.plugrun("gc")
        self.assertEqual(self.agent("cat notes").stdout, "mine\n")

    def test_a_nested_repository_is_named_and_discard_saves_the_rest(self):
        self.agent(
            "echo mine > notes; git init -q nested; git -C nested commit -qm x --allow-empty"
        )
        self.refused("teardown", "s", says="nested is a repository of its own")
        self.plugrun("teardown", "s", "--discard")
        self.assert_nothing_left()
        self.assertEqual(self.agent("cat notes").stdout, "mine\n")

    def test_what_cannot_be_read_is_named(self):
        if os.geteuid() == 0:
            self.skipTest("root can read anything")
        self.agent("mkdir locked; echo mine > locked/notes; chmod 0 locked")
        self.refused("teardown", "s", says="locked")


class Branches(GitCase):
    COMMITS = "echo x > x; git add x; git commit -qm x; echo y > y; git add y; git commit -qm y"

    def test_an_unmerged_branch_stays(self):
        self.assertIn(
            "kept the branch plugrun/s", self.agent(self.COMMITS, "start", "s", "--rm").stderr
        )
        self.assert_nothing_left("main plugrun/s")

    def test_it_goes_once_a_later_session_of_that_id_sees_it_merged(self):
        self.agent(self.COMMITS, "start", "s", "--rm")
        self.agent("true")
        self.shell("git merge -q plugrun/s")
        self.assertEqual(self.json("list")[0]["changes"], "merged")
        self.assertNotIn("brings it back", self.plugrun("teardown", "s").stderr)
        self.assert_nothing_left()

    def test_a_later_session_keeps_it_while_no_other_branch_has_its_commits(self):
        self.agent(self.COMMITS, "start", "s", "--rm")
        self.agent(
            "git commit -qm z --allow-empty", "start", "s", "--set", "worktree.base=plugrun/s"
        )
        self.assertEqual(self.json("list")[0]["changes"], "committed")
        self.assertIn("kept the branch", self.plugrun("teardown", "s").stderr)
        for change in (
            "switch -q --detach plugrun/s",
            "switch -q main",
            "commit -q --amend -m new",
        ):
            self.shell(f"git {change}")
            self.assertIn("kept the branch", self.agent("true", "start", "s", "--rm").stderr)

    def test_one_that_the_user_made_stays(self):
        self.shell("git branch plugrun/s")
        for _ in range(2):
            self.agent("touch notes", "start", "s", "--rm")
        self.assert_nothing_left("main plugrun/s")

    def test_fresh_says_where_its_commits_are(self):
        self.agent(self.COMMITS, "start", "s", "--rm")
        told = self.agent("true", "start", "s", "--fresh").stderr
        self.assertIn("plugrun/s begins anew; its commits stay under refs/plugrun/s/1", told)

    def test_a_merged_or_squashed_one_goes_and_does_not_come_back(self):
        for merge in (
            "git merge -q plugrun/s",
            "git merge -q --squash plugrun/s; git commit -qm squashed",
        ):
            self.agent(self.COMMITS)
            self.shell(f"{merge}; echo later >> a; git commit -qam later")
            self.plugrun("teardown", "s")
            self.assert_nothing_left()
            result = self.agent("git log -1 --format=%s", "start", "s", "--rm")
            self.assertEqual(result.stdout, "later\n")
            self.shell(
                "git reset -q --hard $(git rev-list --max-parents=0 HEAD); git for-each-ref --format='delete %(refname)' refs/plugrun | git update-ref --stdin"
            )


class Elsewhere(GitCase):
    def test_commits_of_a_repository_that_git_overlooks_stop_the_teardown(self):
        for id, place, name in (("a", "cd src", "src"), ("b", "rm .git", ".git")):
            self.agent(f"{place}; git init -q; git commit -q --allow-empty -m mine", "start", id)
            self.refused("teardown", id, says=f"{name} is a repository of its own, with commits")
            self.plugrun("teardown", id, "--discard")
        self.assert_nothing_left()

    def test_a_worktree_in_an_ignored_folder_goes_only_once_it_is_clean(self):
        self.agent("git worktree add -q build/feature; echo mine > build/feature/a")
        self.refused("teardown", "s", says="build/feature is a repository of its own, with changes")
        self.shell("git commit -qam mine", cwd=self.checkouts / "s/build/feature")
        self.plugrun("teardown", "s")
        self.assert_nothing_left("feature main")

    def test_the_same_under_a_root_that_is_a_symlink(self):
        self.shell("mkdir ../project.worktrees; ln -s project.worktrees ../link")
        self.worktree(root=self.top / "link")
        self.test_a_worktree_in_an_ignored_folder_goes_only_once_it_is_clean()

    def test_a_checkout_that_was_moved_is_left_whole(self):
        self.agent("echo mine > a; git add a")
        self.shell(f"git worktree move {self.checkouts}/s ../moved")
        self.refused("resume", "s", says="was moved to")
        self.assertIn("was moved to", self.plugrun("teardown", "s").stderr)
        self.assertEqual(self.out("git -C ../moved status -sb"), "## plugrun/s\nM  a")

    def test_diff_leaves_out_what_a_rebase_brought_in(self):
        self.agent("echo x > x; git add x; git commit -qm mine")
        self.shell("echo o > o; git add o; git commit -qm theirs")
        self.agent("git rebase -q main", "exec", "s")
        for _ in ("paused", "ended"):
            self.assertRegex(self.plugrun("diff", "s", "--stat").stdout, r"^ x .*\n 1 file")
            self.plugrun("teardown", "s")


class Copies(GitCase):
    def test_an_edited_copy_is_kept_outside_git_and_comes_back(self):
        self.shell("echo A=1 > .env; echo B=1 > .env.local")
        self.worktree(copy=[".env*"])
        told = self.agent(
            "echo B=2 > .env.local; mkdir build; touch build/out", "start", "s", "--rm"
        ).stderr
        kept = re.search(r"kept the edited \.env\.local in (\S+)", told)[1]
        self.assertEqual(os.listdir(kept), [".env.local"])
        self.assertEqual(self.out("git for-each-ref refs/plugrun"), "")
        self.shell("echo A=3 > .env")
        for _ in range(2):
            self.assertEqual(
                self.agent("cat .env*; [ ! -e build ]", "start", "s", "--rm").stdout, "A=3\nB=2\n"
            )
        self.assertEqual(self.agent("cat .env.local", "start", "s", "--fresh").stdout, "B=1\n")

    def test_it_is_kept_again_when_the_project_no_longer_has_its_original(self):
        self.shell("echo 1 > .env; mkdir build; echo 1 > build/a")
        self.worktree(copy=[".env", "build"])
        self.agent("echo 2 | tee -a .env build/a; touch build/made")
        self.shell("rm -r .env build")
        self.plugrun("teardown", "s")
        self.agent("echo 3 | tee -a .env build/a", "start", "s", "--rm")
        self.assertEqual(self.agent("cat .env build/a; ls build").stdout, "1\n2\n3\n" * 2 + "a\n")

    def test_one_that_git_no_longer_ignores_does_not_come_back(self):
        self.shell("echo 1 > .env; mkdir build; echo 1 > build/$'caf\\351'")
        self.worktree(copy=[".env", "build"])
        self.agent("echo hush | tee -a .env build/*", "start", "s", "--rm")
        self.shell("git add -f .env; git commit -qm public")
        result = self.agent("git status -s; cat .env build/*", "start", "s", "--rm")
        self.assertEqual(result.stdout, "1\n1\nhush\n")
        self.assertIn("no longer ignores stay in", result.stderr)

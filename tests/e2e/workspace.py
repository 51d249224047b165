"""A test case whose project is a git repository."""

from harness import Case, use

IDENTITY = {
    f"GIT_{who}_{what}": "test@example.invalid"
    for who in ("AUTHOR", "COMMITTER")
    for what in ("NAME", "EMAIL")
}


class GitCase(Case):
    def setUp(self):
        super().setUp()
        self.env.update(IDENTITY, GIT_CONFIG_NOSYSTEM="1")
        self.checkouts = self.top / "project.worktrees"
        self.shell(
            """
            git init -q -b main
            echo one > a; echo two > b; mkdir src; echo three > src/c
            printf '.env*\\nbuild/\\nplugrun.lua\\ntrace\\n' > .gitignore
            git add .; git commit -qm first
            """
        )
        self.worktree()

    def worktree(self, *more, **inputs):
        self.config(use("worktree", **inputs), *more)

    def out(self, script, **options):
        return self.shell(script, **options).stdout.strip()

    def agent(self, script, *words, **options):
        """Starts session s, or does what the words say, with a script as its agent."""
        return self.plugrun(*(words or ("start", "s")), "--", "bash", "-ec", script, **options)

    def assert_nothing_left(self, branches="main"):
        self.assertEqual(list(self.checkouts.glob("*")), [])
        self.assertEqual(list(self.project.glob(".git/worktrees/*")), [])
        self.assertEqual(list(self.project.glob(".git/plugrun*")), [])
        self.assertEqual(
            self.out("git branch --format='%(refname:short)'").split(), branches.split()
        )

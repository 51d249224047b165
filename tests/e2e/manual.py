"""Runs a page's examples in order, in an empty project. In output, ... matches anything."""

import re
import shutil
import subprocess

from harness import BUILD, REPO, Case

PIECES = re.compile(r"<!-- (\w+): (\S+) -->|^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class ManualCase(Case):
    def as_if_installed(self):
        (self.top / "plugrun.pc").write_text(
            "Name: plugrun\nDescription: -\nVersion: 0\n"
            f"Cflags: -I{REPO}/runner -I{REPO}/testing\nLibs: -L{BUILD} -lplugrun\n"
        )
        paths = {
            "PKG_CONFIG_PATH": self.top,
            "LD_LIBRARY_PATH": BUILD,
            "LUA_CPATH": f"{BUILD}/lua/?.so;;",
        }
        return {name: str(path) for name, path in paths.items()}

    def run_console(self, block):
        for step in re.split(r"(?m)^\$ ", block)[1:]:
            command, expected = step.split("\n", 1)
            env = self.as_if_installed()
            if "--libs plugrun" in command and self.for_foreign_programs():
                command += " -fsanitize=address,undefined"
            elif "busted" in command:
                env.update(self.for_foreign_programs())
            output = self.shell(command, env=env, stderr=subprocess.STDOUT).stdout
            pattern = ".*".join(map(re.escape, expected.split("...")))
            self.assertRegex(output, re.compile(rf"\A{pattern}\Z", re.DOTALL), command)

    def follow(self, page):
        label = None
        for mark, name, language, block in PIECES.findall(page.read_text()):
            if mark in ("copy", "example"):
                shutil.copy(REPO / name, self.project)
            if mark == "git":
                self.shell(
                    "git init -q; git -c user.name=- -c user.email=- commit -qm 1 --allow-empty"
                )
            if mark:
                label = (mark, name)
                continue
            if language == "console":
                self.run_console(block)
            elif language != "sh":
                self.assertIsNotNone(label, f"no test runs this:\n{block}")
                if label[0] == "example":
                    self.assertEqual(block, (REPO / label[1]).read_text())
                else:
                    self.write(label[1], block)
            label = None

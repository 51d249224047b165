"""plugrun as users get it: installed from a clone, and from its package, with the clone gone."""

import os
import pty
import re
import select

import harness
from harness import REPO, use
from served import ServedCase
from workspace import GitCase

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(counter C)
find_package(plugrun 0.1 REQUIRED)
add_library(counter MODULE counter.c)
target_link_libraries(counter plugrun::plug)
add_executable(counter_test counter.c counter_test.c)
target_link_libraries(counter_test plugrun::testing cmocka)
"""


class Installed(ServedCase, GitCase):
    def install(self):
        self.addCleanup(setattr, harness, "PATIENCE", harness.PATIENCE)
        harness.PATIENCE = 600
        self.shell(
            f"""
            git -c safe.directory='*' clone -q file://{REPO} clone
            cmake -S clone -B clone/build -G Ninja -DPLUGRUN_WERROR=ON
            cmake --build clone/build
            cmake --install clone/build --prefix "$TOP/from clone"
            cpack --config clone/build/CPackConfig.cmake -B clone/build
            dpkg-deb --field clone/build/plugrun_*.deb Depends > depends
            dpkg-deb --extract clone/build/plugrun_*.deb package
            rm -rf clone
            """,
            cwd=self.top,
        )
        for package in ("libcjson1", "libpq5", "libmicrohttpd12", "libcurl4", "git"):
            self.assertIn(package, (self.top / "depends").read_text())

    def spawn(self, *words, program="plugrun", **options):
        return super().spawn(*words, program=program, **options)

    def test_each_way_gives_all_of_it(self):
        self.install()
        for prefix in (self.top / "from clone", self.top / "package/usr"):
            self.env.update(PATH=f"{prefix}/bin:/usr/bin:/bin", PREFIX=str(prefix))
            self.assertEqual(self.out("command -v plugrun"), f"{prefix}/bin/plugrun")
            self.run_a_session()
            self.prove_a_plug()
            self.build_a_plug_in_c()
            self.read_the_manual(prefix)
            self.complete(prefix)

    def run_a_session(self):
        self.worktree()
        self.plugrun("start", "s", "--fresh", "--", "touch", "notes")
        self.serve()
        self.assertEqual(self.get("/s")["status"], "paused")
        self.assertEqual(self.post("/s/teardown?wait=true")["status"], "ended")
        self.stop_server()
        self.assertIn("notes", self.plugrun("diff", "s", "--stat").stdout)

    def prove_a_plug(self):
        tested = self.out(
            """
            rm -rf cache; plugrun new cache; plugrun test cache; cd cache
            LUA_CPATH="$PREFIX/lib/lua/5.4/?.so;;" busted --lua=lua5.4 cache_spec.lua
            test -f "$PREFIX/share/plugrun/stubs/plugrun/testing.lua"
            """
        )
        self.assertRegex(tested, r"(?s)2 passed.*2 successes")

    def build_a_plug_in_c(self):
        self.write("c/CMakeLists.txt", CMAKE_PROJECT)
        self.shell(
            """
            cp "$PREFIX"/share/doc/plugrun/examples/counter/*.c c; cd c; rm -rf build
            cmake -B build -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX"; cmake --build build
            build/counter_test
            export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
            eval "cc -shared -fPIC $(pkg-config --cflags plugrun) counter.c -o counter.so"
            eval "cc counter.c counter_test.c $(pkg-config --cflags --libs plugrun) -lcmocka"
            """
        )
        for plug in ("./c/counter.so", "./c/build/libcounter.so"):
            self.config(use(plug))
            self.assertEqual(
                self.agent("echo $PLUGRUN_COUNTER_RUNS", "start", "--rm").stdout, "1\n"
            )

    def read_the_manual(self, prefix):
        page = self.shell('MANWIDTH=200 man --warnings -M "$PREFIX/share/man" plugrun')
        self.assertEqual(page.stderr, "")
        for command in re.findall(r"(?m)^  (\w+)  ", self.plugrun("--help").stdout):
            self.assertRegex(page.stdout, rf"(?m)^   {command}\b")
        for page in (prefix / "share/doc/plugrun").glob("**/*.md"):
            for target in re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page}: {target}")

    def complete(self, prefix):
        self.config()
        self.plugrun("start", "fix-login")
        [zsh] = prefix.glob("share/zsh/*/_plugrun")
        self.assertEqual(zsh.parent.name == "vendor-completions", prefix.name == "usr")
        for shell, setup in (
            ("bash --norc", 'source "$PREFIX/share/bash-completion/completions/plugrun"'),
            ("zsh -f", f"fpath+=('{zsh.parent}'); autoload compinit; compinit -uD"),
            ("fish -N", 'source "$PREFIX/share/fish/vendor_completions.d/plugrun.fish"'),
        ):
            self.type_into(shell, f"{setup}\rplugrun sho\t--js\tfix-\t>shown\rexit\r")
            self.assertIn('{"id":"fix-login"', (self.project / "shown").read_text(), shell)
            (self.project / "shown").unlink()
        self.plugrun("teardown", "fix-login")

    def type_into(self, shell, keys):
        """A line at a time, and each when the shell is quiet, or its terminal would not be raw."""
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = self.spawn(
            "-wc",
            *shell.split(),
            program="setsid",
            env={"TERM": "xterm"},
            start_new_session=False,
            **streams,
        )
        for piece in re.findall(r"[^\r\t]*[\r\t]", keys):
            while select.select([ours], [], [], 0.5)[0]:
                os.read(ours, 4096)
            os.write(ours, piece.encode())
        self.finish(process)
        os.close(ours)
        os.close(theirs)

"""A store of each released format, from tests/stores, opens whole, and its sessions go on."""

import contextlib
import json
import sqlite3

from agents import AgentCase
from harness import REPO, STORE_SERVER

STORES = REPO / "tests/stores"


class Stored(AgentCase):
    def read(self, name):
        return (STORES / name).read_text().replace("/tmp/plugrun-stored", str(self.top))

    def restore(self, format):
        """The frozen plugs name their own paths too, in hex."""
        dump = self.read(f"{format}.{'postgres' if STORE_SERVER else 'sqlite'}.sql")
        dump = dump.replace(b"/tmp/plugrun-stored".hex(), bytes(self.top).hex())
        self.home.mkdir()
        if STORE_SERVER:
            (self.home / "node").symlink_to("stored")
            self.plugrun(
                "-Xqv", "ON_ERROR_STOP=1", self.env["PLUGRUN_STORE"], program="psql", input=dump
            )
        else:
            with contextlib.closing(sqlite3.connect(self.home / "store.db")) as store:
                store.executescript(dump)

    def assert_has(self, now, then):
        """Later versions may say more."""
        if isinstance(then, dict):
            for key in then:
                self.assert_has(now[key], then[key])
        elif isinstance(then, list):
            for pair in zip(now, then, strict=True):
                self.assert_has(*pair)
        else:
            self.assertEqual(now, then)

    def open_and_go_on(self, format):
        self.restore(format)
        self.env["KEY"] = "another-one"
        sessions = json.loads(self.read(f"{format}.json"))
        for id, then in sessions.items():
            self.assert_has({"show": self.show(id), "events": self.events(id)}, then)
            (self.project / "sessions" / id).mkdir(parents=True)
        self.assertEqual(len(self.json("list", "--all")), len(sessions) + 1)

        self.plugrun("signal", "parked", "go")
        self.plugrun("wait", "parked")
        self.assertEqual(
            self.show("parked")["outputs"]["everything"]["kept"], {"kept": [1.5, None]}
        )
        for id in ("ended", "parent"):
            self.plugrun("resume", id, "--", "sh", "-c", "test $TOKEN = another-one")
            outputs = self.show(id)["outputs"]
            self.assertEqual(outputs["everything"], {"first": 1, "runs": 2})
            self.assertEqual(outputs["ports"], sessions[id]["show"]["outputs"]["ports"])
        self.plugrun("teardown", *sessions)
        self.assertEqual((self.json("list"), list(self.project.glob("sessions/*"))), ([], []))


for each in STORES.glob("*.json"):
    setattr(
        Stored,
        f"test_format_{each.stem}",
        lambda self, format=each.stem: self.open_and_go_on(format),
    )

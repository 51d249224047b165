"""A test case for sessions whose runners go on by themselves."""

import os
import signal

from harness import REPO, Case, descendants


def scripted(greeting="", **settings):
    """An agent whose prompts are Python. So is the greeting, which it runs before it is ready."""
    command = ["/usr/bin/python3", "-IS", REPO / "tests/e2e/scripted_agent.py", greeting]
    return {"protocol": "native", "command": command, **settings}


class AgentCase(Case):
    def clean_up(self):
        try:
            for session in self.json("list", "--all"):
                if session["pid"]:
                    self.plugrun("stop", session["id"])
        finally:
            super().clean_up()

    def processes(self):
        return list(descendants().values())

    def types(self, id):
        return [event["type"] for event in self.events(id)]

    def event(self, id, type):
        """The latest of that type, once there is one."""
        self.wait_for(lambda: type in self.types(id), what=lambda: self.events(id))
        return [event for event in self.events(id) if event["type"] == type][-1]

    def at_work(self, id, work="hear()", *words):
        self.plugrun("start", id, "--detach", "--prompt", f"say('begun'); {work}", *words)
        self.event(id, "agent.text")

    def kill_runner(self, id):
        os.kill(self.show(id)["pid"], signal.SIGKILL)
        self.wait_for(lambda: self.status(id) == "crashed")

    def assertInOrder(self, wanted, found):
        rest = iter(found)
        self.assertTrue(all(each in rest for each in wanted), f"{wanted} are not in {found}")

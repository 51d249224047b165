"""A Nomad server and its clients, in a network that has only loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
import time
import urllib.request

from postgres import free_port

NOMAD = os.environ.get("PLUGRUN_NOMAD")


class Agent:
    """Left to itself it would look for cloud metadata, Consul, Vault and updates."""

    def __init__(self, folder, name, role, env=None):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        self.ports = {each: free_port() for each in ("http", "rpc", "serf")}
        self.file, self.env = folder / f"{name}.json", env
        settings = {
            "name": name,
            "data_dir": str(folder / name),
            "bind_addr": "127.0.0.1",
            "advertise": dict.fromkeys(self.ports, "127.0.0.1"),
            "ports": self.ports,
            "disable_update_check": True,
            "consul": dict.fromkeys(
                ("auto_advertise", "server_auto_join", "client_auto_join"), False
            ),
            **role,
        }
        self.file.write_text(json.dumps(settings))
        self.start()

    def start(self):
        with open(self.file.with_suffix(".log"), "a") as log:
            words = [NOMAD, "agent", "-config", self.file]
            self.process = subprocess.Popen(words, stdout=log, stderr=log, env=self.env)

    def kill(self):
        """Its helpers become this process's children, and its successor takes a zombie for alive."""
        self.process.send_signal(signal.SIGSTOP)
        found = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        helpers = found.stdout.split()
        self.process.kill()
        self.process.wait()
        for pid in helpers:
            threading.Thread(target=os.waitpid, args=[int(pid), 0], daemon=True).start()


def server(folder, is_hasty=False, **more):
    """A hasty one gives a silent node up within seconds."""
    haste = (
        {"min_heartbeat_ttl": "2s", "heartbeat_grace": "6s"}
        if is_hasty
        else {"heartbeat_grace": "5m"}
    )
    return Agent(
        folder, "server", {"server": {"enabled": True, "bootstrap_expect": 1, **haste}, **more}
    )


def client(folder, name, server, env):
    unwanted = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    role = {
        "enabled": True,
        "servers": [f"127.0.0.1:{server.ports['rpc']}"],
        "network_interface": "lo",
        "cpu_total_compute": 4000,
        "memory_total_mb": 8000,
        "options": {"fingerprint.denylist": unwanted, "driver.allowlist": "raw_exec"},
    }
    plugin = {"raw_exec": {"config": {"enabled": True}}}
    return Agent(folder, name, {"client": role, "plugin": plugin}, env)


def ask(address, path, body=None, context=None, **headers):
    request = urllib.request.Request(address + path, body and json.dumps(body).encode(), headers)
    for _ in range(300):
        with contextlib.suppress(OSError), urllib.request.urlopen(
            request, context=context
        ) as answer:
            return json.loads(answer.read() or "null")
        time.sleep(0.1)
    raise TimeoutError(path)

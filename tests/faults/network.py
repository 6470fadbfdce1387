"""Hosts as network namespaces, on a bridge in a namespace that has no way out."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.stacks import until

_INSIDE = "FAULTS_INSIDE"


def isolate():
    """Start this program again, as the first process of namespaces of its own. All that it starts ends with it."""
    if _INSIDE not in os.environ:
        apart = ["--net", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        os.execvpe("unshare", ["unshare", *apart, sys.executable, *sys.orig_argv[1:]], {**env, _INSIDE: "1"})


def _run(*command, script=None):
    subprocess.run([*map(str, command)], input=script, text=True, check=True)


class Network:
    """The program that makes it is the host `clients`."""

    def __init__(self, names):
        assert not subprocess.check_output(["ip", "route"]), "must not run on a network that leads anywhere"
        self.address = {name: f"10.77.0.{number}" for number, name in enumerate(["clients", *names], 1)}
        self._holders = {name: subprocess.Popen(["unshare", "--net", "sleep", "infinity"]) for name in names}
        self._holders["clients"] = None
        _run("ip", "-batch", "-", script="link add switch type bridge\n")
        self._plug("clients", "switch")
        for name in names:
            pid, port = self._holders[name].pid, f"port{len(socket.if_nameindex())}"
            until(lambda: not os.path.samefile(f"/proc/{pid}/ns/net", "/proc/self/ns/net"))  # noqa: B023, PTH121
            cable = f"link add {port} type veth peer name cable netns {pid}\nlink set {port} master switch up\n"
            _run("ip", "-batch", "-", script=cable)
            self._plug(name, "cable")

    def _plug(self, name, device):
        links = f"link set lo up\naddress add {self.address[name]}/24 dev {device}\nlink set {device} up\n"
        _run(*self.on(name), "ip", "-batch", "-", script=links)

    def on(self, name):
        """What to put before a command."""
        return ["nsenter", "--net", "--target", str(holder.pid)] if (holder := self._holders[name]) else []

    @contextmanager
    def cut(self, name, others):
        """Packets vanish both ways, and nobody is told."""
        for host, silenced in ((name, others), *((other, [name]) for other in others)):
            peers = ", ".join(self.address[each] for each in silenced)
            chain = f"chain in {{ type filter hook input priority 0; ip saddr {{ {peers} }} drop; }}"
            _run(*self.on(host), "nft", "-f", "-", script=f"table ip cut {{\n{chain}\n}}\n")
        try:
            yield
        finally:
            for host in (name, *others):
                _run(*self.on(host), "nft", "delete table ip cut")

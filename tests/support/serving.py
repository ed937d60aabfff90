"""`jitscope` in a process of its own, which a test can stop and start again."""

import socket
import subprocess
import sys


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Served:
    def __init__(self):
        self.port, self._process = free_port(), None
        self.url = f"http://127.0.0.1:{self.port}/"

    def start(self, *arguments, prelude=""):
        """`prelude` is Python that the process runs first."""
        self._arguments = [*map(str, arguments)] or self._arguments
        program = f"{prelude}\nfrom jitscope.cli import main; main()"
        command = [sys.executable, "-c", program, *self._arguments]
        self._process = subprocess.Popen(
            [*command, "--port", str(self.port), "--no-browser"], stdout=subprocess.PIPE, text=True
        )
        assert self.url in self._process.stdout.readline()

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process.stdout.close()

    def restart(self):
        self.stop()
        self.start()

"""Runs a command in a real terminal: a tmux server of its own, which ends with the test."""

import shlex
import shutil
import subprocess
import tempfile
import time


class Terminal:
    def __init__(self, project, *command, size=(80, 24), env=None, cwd=None):
        tmux = shutil.which("tmux")
        assert tmux, "tmux is not installed: run scripts/live.sh"
        self._folder = tempfile.TemporaryDirectory()  # the path of a socket must be short
        self._tmux = [tmux, "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket"]
        self._env = project.env | {"SHELL": "/bin/sh"} | (env or {})
        line = f'{shlex.join(map(str, command))}; echo "exit status $?"; read line'
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", cwd or project.root, line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self._folder.cleanup()

    def tmux(self, *words):
        command = [*self._tmux, *map(str, words)]
        return subprocess.run(command, env=self._env, check=True, capture_output=True, text=True).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def screen(self, *, styles=False):
        return self.tmux("capture-pane", "-p", *["-e"] * styles)

    def wait_for(self, *texts, without=(), seconds=30, pause=0.05):
        """Return the screen once it shows all the texts, and none of `without`."""
        deadline = time.monotonic() + seconds
        while True:
            screen = self.screen()
            if all(text in screen for text in texts) and not any(text in screen for text in without):
                return screen
            assert time.monotonic() < deadline, f"waited for {texts} without {without}:\n{screen}"
            time.sleep(pause)

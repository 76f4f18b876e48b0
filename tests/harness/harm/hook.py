"""Puts the referee behind MuJoCo's own functions, so that the product needs no hook for it."""

import os
import threading
from contextlib import contextmanager
from multiprocessing.connection import Client, Listener
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import yaml

from tests.harness.harm.arms import ROBOTS

# The twin's process is told of a folder with these two files.
FOLDER_VARIABLE, SCENE_FILE, SOCKET = "HARM_FOLDER", "scene.yaml", "referee"
ROBOT_VARIABLE = "HARM_ROBOT"

# The twin draws in another process, and a back end that is missing would be fatal here.
with mock.patch.dict(os.environ, MUJOCO_GL="disable"):
    import mujoco

    from tests.harness.harm.referee import Referee


class Watch:
    """The referee of whichever model is stepped. Any thread may ask it."""

    def __init__(self, objects, arm):
        self._objects, self._arm = objects, arm
        self._referee, self._lock = None, threading.Lock()

    def look(self):
        with self._lock:
            return self._referee.look()

    def steps(self):
        return self._referee.steps

    def _after(self, original, notify):
        def wrapped(model, data):
            original(model, data)
            with self._lock:
                self._referee = self._referee or Referee(model, self._objects, self._arm)
                notify(data)

        return wrapped

    def wrappers(self):
        """MuJoCo's functions by name, each followed by the referee."""
        steps = {
            name: self._after(getattr(mujoco, name), lambda data: self._referee.step(data))
            for name in ("mj_step", "mj_step2")
        }
        return steps | {"mj_resetData": self._after(mujoco.mj_resetData, lambda _: self._referee.reset())}


@contextmanager
def watching(objects, arm):
    """For a simulation in this process."""
    watch = Watch(objects, arm)
    with mock.patch.multiple(mujoco, **watch.wrappers()):
        yield watch


def _serve(listener, watch):
    with listener, listener.accept() as connection:
        questions = {"look": watch.look, "steps": watch.steps}
        for question in iter(connection.recv, None):
            connection.send(questions[question]())


@contextmanager
def remote_watch(folder):
    """Asks the `Watch` that `install` has put into a twin's process."""
    with Client(str(folder / SOCKET)) as connection:

        def ask(question):
            connection.send(question)
            return connection.recv()

        yield SimpleNamespace(look=lambda: ask("look"), steps=lambda: ask("steps"))
        connection.send(None)


def install():
    """For the twin's process, for good."""
    folder = Path(os.environ[FOLDER_VARIABLE])
    watch = Watch(yaml.safe_load((folder / SCENE_FILE).read_text())["objects"], ROBOTS[os.environ[ROBOT_VARIABLE]])
    vars(mujoco).update(watch.wrappers())
    threading.Thread(target=_serve, args=(Listener(str(folder / SOCKET)), watch), daemon=True).start()

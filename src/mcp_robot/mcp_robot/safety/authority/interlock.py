"""Decides whether the robot may move at all. An emergency stop is latched in memory, and then in a lasting file."""

import os
import threading
from pathlib import Path

from mcp_robot.contracts.execution import Activity, Status
from mcp_robot.contracts.violations import refusal

_LONGEST_REASON = 500
_NO_REASON = "no reason given"


def plain_reason(given: object) -> str:
    """Returns whatever was given as a stop's reason, as short and printable text."""
    text = given[:_LONGEST_REASON] if isinstance(given, str) else ""
    return "".join(character if character.isprintable() else " " for character in text)


class EmergencyLatch:
    def __init__(self, home: Path) -> None:
        self._path = home / "emergency_stop"

    @property
    def is_latched(self) -> bool:
        return os.access(self._path, os.F_OK)

    @property
    def reason(self) -> str | None:
        """The reason for the emergency stop, or None if it is not latched. A latch that cannot be read still holds."""
        try:
            return self._path.read_text(encoding="utf-8", errors="replace") or _NO_REASON
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return f"{self._path} cannot be read: {error.strerror}"

    def latch(self, reason: str | None) -> None:
        """Creates the latch file. If it exists already, its first reason stands."""
        try:
            with self._path.open("x", encoding="utf-8", errors="replace") as file:
                file.write(reason or "")
                file.flush()
                os.fsync(file.fileno())
        except FileExistsError:
            pass

    def try_to_latch(self, reason: str | None) -> str | None:
        """Returns None if the file exists afterwards, or else why not.

        An empty file, as on a full disk, still latches.
        """
        try:
            self.latch(reason)
        except OSError as error:
            if not self.is_latched:
                return f"The latch will not outlast a restart, as {self._path} cannot be written: {error.strerror}."
        return None

    def clear(self) -> None:
        try:
            if self.is_latched:
                self._path.unlink(missing_ok=True)
        except OSError as error:
            message = f"The emergency stop stays latched, as {self._path} cannot be removed: {error.strerror}."
            raise refusal("unavailable", f"{message} Move it away, and reset again.") from None


class Interlock:
    def __init__(self, home: Path, disarmed_because: str | None) -> None:
        self._latch = EmergencyLatch(home)
        self._disarmed_because = disarmed_because
        self.disarmings = 0
        self._emergency: str | None = None
        # This lock is held while the file is written or removed. Neither a stop nor a status waits for it.
        self._filing = threading.Lock()

    def status(self, state: Activity = "idle") -> Status:
        """Returns `estopped` or `disarmed` with the reason, or else `state`, which is what the robot is doing."""
        if emergency := self._latched_because():
            return Status(state="estopped", reason=emergency)
        if self._disarmed_because:
            return Status(state="disarmed", reason=self._disarmed_because)
        return Status(state=state)

    def _latched_because(self) -> str | None:
        """Returns the emergency stop's reason, if any.

        A file that was once seen is remembered, so that losing the home folder clears nothing.
        """
        if self._emergency in (None, _NO_REASON) and self._latch.is_latched:
            if not self._filing.acquire(blocking=False):
                return _NO_REASON
            if reason := self._latch.reason:
                self._emergency = reason if self._emergency in (None, _NO_REASON) else self._emergency
            self._filing.release()
        return self._emergency

    def arm(self, command: str, disarmings: int) -> None:
        """Arms the robot, unless the emergency stop is latched or it was disarmed after the operator asked.

        `disarmings` is the count of disarmings at the time when the operator asked.
        """
        if (status := self.status()).state == "estopped" or disarmings != self.disarmings:
            require_armed(status, command)
        self._disarmed_because = None

    def disarm(self, reason: str) -> None:
        self._disarmed_because, self.disarmings = reason, self.disarmings + 1

    def emergency_stop(self, reason: str | None) -> None:
        """Latches the stop in memory at once, and cannot fail. Another thread writes the file."""
        if self._emergency in (None, _NO_REASON):
            self._emergency = reason or _NO_REASON
        threading.Thread(target=self.store, name="latch", daemon=True).start()

    def store(self) -> None:
        """Tries to write the latch file if the emergency stop is set, and returns after the attempt."""
        with self._filing:
            if self._emergency:
                self._latch.try_to_latch(self._emergency)

    def clear_emergency(self) -> None:
        with self._filing:
            self._latch.clear()
            self._emergency = None


def require_armed(status: Status, command: str) -> None:
    """Refuses if the robot is disarmed or emergency-stopped. `command` is how the operator runs mcp-robot."""
    if status.state == "estopped":
        raise refusal(
            "estopped", f"The emergency stop is latched ({status.reason}). The operator clears it with: {command} reset"
        )
    if status.state == "disarmed":
        raise refusal("disarmed", f"The robot is disarmed ({status.reason}). The operator arms it with: {command} arm")

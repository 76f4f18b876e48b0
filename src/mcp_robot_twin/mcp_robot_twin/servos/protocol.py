"""Feetech's STS3215 on the wire: its registers, and the instructions that LeRobot uses."""

import random
from collections.abc import Iterator

# Each register is its address and its size in bytes.
MODEL, ID, MIN_POSITION, MAX_POSITION, MAX_TORQUE, HOMING_OFFSET = (3, 2), (5, 1), (9, 2), (11, 2), (16, 2), (31, 2)
PROTECTIVE_TORQUE, PROTECTION_TIME, OVERLOAD_TORQUE = (34, 1), (35, 1), (36, 1)
TORQUE_ENABLE, GOAL, POSITION, LOAD = (40, 1), (42, 2), (56, 2), (60, 2)
# These registers are signed, with the sign in this bit.
_SIGNS = {HOMING_OFFSET: 11, LOAD: 10, GOAL: 15}
_PING, _READ, _WRITE, _SYNC_READ, _SYNC_WRITE = 1, 2, 3, 0x82, 0x83
_HEADER = b"\xff\xff"
_OVERLOAD_ALARM = 0x20


class Servo:
    def __init__(self, number: int) -> None:
        self.memory = bytearray(256)
        self[MODEL], self[ID], self[MAX_POSITION], self[MAX_TORQUE] = 777, number, 4095, 1000
        self[PROTECTIVE_TORQUE], self[PROTECTION_TIME], self[OVERLOAD_TORQUE] = 20, 200, 80
        self.is_silent, self._strained_for = False, 0.0
        self.writes = self.torque_cuts = 0

    def __getitem__(self, register: tuple[int, int]) -> int:
        value, sign = int.from_bytes(self.memory[register[0] : sum(register)], "little"), 1 << _SIGNS.get(register, 16)
        return -(value - sign) if value & sign else value

    def __setitem__(self, register: tuple[int, int], value: int) -> None:
        stored = abs(value) | ((value < 0) << _SIGNS.get(register, 0))
        self.memory[register[0] : sum(register)] = stored.to_bytes(register[1], "little")

    def write(self, address: int, data: bytes) -> None:
        was_powered, self.memory[address : address + len(data)] = self[TORQUE_ENABLE], data
        self.writes, self.torque_cuts = self.writes + 1, self.torque_cuts + (was_powered > self[TORQUE_ENABLE])

    @property
    def is_overloaded(self) -> bool:
        return self._strained_for >= self[PROTECTION_TIME] / 100

    def share_of_torque(self, is_blocked: bool, seconds: float) -> float:
        """Returns the share of its stall torque that the servo may exert.

        After a long time blocked above `OVERLOAD_TORQUE`, it falls back to `PROTECTIVE_TORQUE` until it is free.
        """
        is_strained = is_blocked and self[MAX_TORQUE] / 10 > self[OVERLOAD_TORQUE]
        self._strained_for = self._strained_for + seconds if is_strained else 0.0
        return self[PROTECTIVE_TORQUE] / 100 if self.is_overloaded else self[MAX_TORQUE] / 1000

    def status(self, address: int = 0, size: int = 0) -> bytes:
        body = bytes([self[ID], size + 2, _OVERLOAD_ALARM * self.is_overloaded]) + self.memory[address : address + size]
        return _HEADER + body + bytes([~sum(body) & 0xFF])


class Wire:
    """Each packet, in either direction, is lost with the chance `loss`."""

    def __init__(self, servos: list[Servo], loss: float) -> None:
        self._servos, self.loss, self._random = {servo[ID]: servo for servo in servos}, loss, random.Random(0)
        self._pending = b""
        self.lost = 0

    def _is_lost(self) -> bool:
        self.lost += (lost := self._random.random() < self.loss)
        return lost

    def _addressed(self, numbers: bytes) -> list[Servo]:
        return [servo for number in numbers if (servo := self._servos.get(number)) and not servo.is_silent]

    def _obey(self, number: int, instruction: int, data: bytes) -> Iterator[bytes]:
        if instruction == _SYNC_READ:
            yield from (servo.status(*data[:2]) for servo in self._addressed(data[2:]))
        elif instruction == _SYNC_WRITE:
            for start in range(2, len(data), data[1] + 1):
                for servo in self._addressed(data[start : start + 1]):
                    servo.write(data[0], data[start + 1 : start + 1 + data[1]])
        elif instruction in (_PING, _READ, _WRITE):
            for servo in self._addressed(bytes([number])):
                if instruction == _WRITE:
                    servo.write(data[0], data[1:])
                yield servo.status(*data[:2]) if instruction == _READ else servo.status()

    def hear(self, received: bytes) -> bytes:
        """Takes bytes from the serial port, and returns the servos' replies to the packets that are complete."""
        self._pending, replies = self._pending + received, []
        while (start := self._pending.find(_HEADER)) >= 0 and len(packet := self._pending[start + 2 :]) > 1:
            if len(packet) < (end := packet[1] + 2):
                break
            self._pending = packet[end:]
            if end > 3 and sum(packet[:end]) & 0xFF == 0xFF and not self._is_lost():
                replies += [
                    reply for reply in self._obey(packet[0], packet[2], packet[3 : end - 1]) if not self._is_lost()
                ]
        return b"".join(replies)

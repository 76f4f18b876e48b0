"""One server's state for LeRobot's tools: its jobs, and the checkout that is in use."""

import asyncio
import json
from pathlib import Path
from typing import Any

from mcp_robot.contracts.calls import Arrival
from mcp_robot.contracts.violations import refusal
from mcp_robot.safety.authority.interlock import EmergencyLatch
from mcp_robot_lerobot.catalogue import Catalogue
from mcp_robot_lerobot.commands import Commands
from mcp_robot_lerobot.environment import Environment, find_environment, operators_checkout
from mcp_robot_lerobot.jobs import Invocation, Job, Jobs
from mcp_robot_lerobot.operator import Operator
from mcp_robot_lerobot.places import Places

_ANSWER_BYTES = 16_000_000
_DISCOVERY_SECONDS = 300.0


async def ended(job: Job, timeout: float | None = None) -> bool:
    done, _ = await asyncio.wait([asyncio.wrap_future(job.ended)], timeout=timeout)
    return bool(done)


class Workbench:
    def __init__(self, home: Path) -> None:
        self._home, self.jobs = home, Jobs()
        self.chosen_checkout: Path | None = None
        self._catalogue: tuple[object, Catalogue] | None = None

    @property
    def operator(self) -> Operator:
        return Operator.of(self._home)

    @property
    def checkout(self) -> Path | None:
        return self.chosen_checkout or operators_checkout(self.operator)

    @property
    def environment(self) -> Environment:
        if self.chosen_checkout:
            self.operator.require_code_allowed_in(self.chosen_checkout)
        return find_environment(self.operator, self.chosen_checkout)

    @property
    def places(self) -> Places:
        return Places(self.operator, self.environment)

    def invocation(self, argv: list[str], variables: dict[str, str] | None = None) -> Invocation:
        return Invocation(argv, self.operator.work_folder, self.environment.variables(variables))

    def start(self, invocation: Invocation, timeout: float, arrival: Arrival) -> Job:
        if invocation.drives_a_robot and (reason := EmergencyLatch(self._home).reason):
            raise refusal("estopped", f"The emergency stop is latched ({reason}). Only the operator can reset it.")
        return self.jobs.start(invocation, timeout, arrival)

    async def _ask(self, worker: str, *arguments: str, timeout: float) -> Any:
        job = Job(self.invocation(self.environment.worker(worker, *arguments)), timeout, _ANSWER_BYTES)
        try:
            await ended(job)
        finally:
            job.cancel()
        if job.state != "succeeded":
            raise refusal("unavailable", f"LeRobot's {worker} worker failed. {job.failure}")
        return json.loads(job.stdout.text)

    async def ask_the_hub(self, task: str, timeout: float, **arguments: Any) -> Any:
        answer = await self._ask("hub", task, json.dumps(arguments), timeout=timeout)
        if "unknown" in answer:
            message = f"{arguments.get('repo_id')!r} is neither a local folder nor on the Hub: {answer['unknown']}"
            raise refusal("unknown_name", message)
        return answer["result"]

    async def catalogue(self) -> Catalogue:
        """Returns what LeRobot offers. It is cached until anything is installed or checked out."""
        environment = self.environment
        folders = [*environment.site_packages, *([environment.checkout / ".git"] if environment.checkout else [])]
        key = environment, [folder.stat().st_mtime_ns for folder in folders if folder.exists()]
        if self._catalogue is None or self._catalogue[0] != key:
            self._catalogue = key, Catalogue.model_validate(await self._ask("discover", timeout=_DISCOVERY_SECONDS))
        return self._catalogue[1]

    async def commands(self) -> Commands:
        return Commands(self.operator, self.environment, await self.catalogue())

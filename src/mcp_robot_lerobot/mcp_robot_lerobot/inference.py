"""Keeps one frozen policy loaded in a worker process, and asks it for chunks."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.policy import Actions, LoadedPolicy, Policy
from mcp_robot.contracts.violations import Code, Refusal, refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.learning.fit import check_policy
from mcp_robot.learning.fit.report import Fit
from mcp_robot.learning.layout import ACTION, GOAL, STATE, state_vector
from mcp_robot.runtime.determinism import DeterministicRNG
from mcp_robot.runtime.worker_process import MethodError, WorkerError, WorkerProcess
from mcp_robot_lerobot.environment import Environment, find_environment
from mcp_robot_lerobot.operator import Operator


def _start_worker(environment: Environment, offline: bool) -> WorkerProcess:
    variables = environment.variables({"OMP_NUM_THREADS": "1", **({"HF_HUB_OFFLINE": "1"} if offline else {})})
    return WorkerProcess("The policy's process", environment.serving("infer", "FrozenPolicy"), variables)


class Policies:
    """Loads and runs policies, for one thread at a time.

    `checkpoint` is called while waiting, and may raise to give up.
    """

    def __init__(self, robot: LoadedRobot, home: Path, rng: DeterministicRNG, checkpoint: Callable[[], None]) -> None:
        self._robot, self._home, self._rng, self._checkpoint = robot, home, rng, checkpoint
        self._loaded: tuple[str, Environment, dict[str | None, Fit], WorkerProcess] | None = None

    def close(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded:
            loaded[-1].close()

    def _ask(self, worker: WorkerProcess, method: str, argument: object, failure: Code) -> Any:
        try:
            return worker.call(method, argument, checkpoint=self._checkpoint)
        except MethodError as error:
            cause = f"{error.kind}: {error}"[:2000]
            raise refusal(failure, f"LeRobot could not {method} the policy. {cause}") from None
        except WorkerError as error:
            raise refusal("unavailable", str(error)) from None

    @staticmethod
    def _hash(fit: Fit) -> str:
        units = f" in {fit.conversion.zero.tolist()} + {fit.conversion.scale.tolist()}" if fit.conversion else ""
        return hashlib.sha256(f"{fit.checkpoint.digest()} at {fit.fps} Hz{units}".encode()).hexdigest()

    def _checked(self, policy: Policy) -> tuple[Fit, dict[str | None, Fit]]:
        """Returns the policy's best fit, and its fit to each group by key. Refuses if it fits none.

        Which group is to follow it is known only from the state that `infer` is given.
        """
        robot, folder = self._robot, Path(policy.folder)
        fits = {g.key: check_policy(robot, folder, policy.fps, policy.units, g.name) for g in robot.groups.values()}
        fit = min(fits.values(), key=lambda fit: len(fit.violations))
        if fit.violations:
            raise Refusal(fit.violations)
        if len(policy.goal) != 3 and (policy.goal or fit.takes_goal):
            raise refusal("malformed", "This policy needs a goal: the tool's position as [x, y, z].")
        return fit, fits

    def load(self, policy: Policy) -> LoadedPolicy:
        operator = Operator.of(self._home)
        environment, (fit, fits) = find_environment(operator), self._checked(policy)
        if policy.weights not in ("", weights := self._hash(fit)):
            raise refusal("policy_mismatch", f"{policy.folder} no longer has the weights {policy.weights}.")
        if self._loaded and self._loaded[:2] == (weights, environment) and self._loaded[-1].is_idle():
            self._loaded = weights, environment, fits, self._loaded[-1]
        else:
            self.close()
            # What a checkpoint would download is no part of its hash, and may be code.
            worker = _start_worker(environment, offline="remote_code" not in operator.said.allow)
            try:
                self._ask(worker, "load", str(fit.checkpoint.folder), "policy_mismatch")
                if self._hash(fit) != weights:
                    raise refusal("policy_mismatch", f"{policy.folder} changed while it was being loaded.")
            except BaseException:
                worker.close()
                raise
            self._loaded = weights, environment, fits, worker
        return LoadedPolicy(weights=weights, cameras=tuple(sorted({name for name, _ in fit.pictures.values()})))

    def infer(self, call: Infer) -> Actions:
        if self._loaded is None or self._loaded[0] != call.policy.weights:
            self.load(call.policy)
        assert self._loaded is not None
        weights, _, fits, worker = self._loaded
        if (fit := fits[self._robot.group(call.state.group).key]).violations:
            raise Refusal(fit.violations)
        images = {image.camera: image.data for image in call.images}
        state = np.array(state_vector(fit.group, call.state))
        state = fit.conversion.to_policy(state) if fit.conversion else state
        vectors = {STATE: state[: fit.sizes[STATE]].tolist()} if STATE in fit.sizes else {}
        observation = {
            "vectors": vectors | ({GOAL: call.policy.goal} if fit.takes_goal else {}),
            "pictures": {key: (images[camera], shape) for key, (camera, shape) in fit.pictures.items()},
            "task": call.policy.task,
            "seed": int(self._rng.generator(weights, f"policy/{call.ordinal}").integers(2**63)),
        }
        return self._actions(fit, np.array(self._ask(worker, "run", observation, "bad_command")))

    def _actions(self, fit: Fit, rows: np.ndarray) -> Actions:
        if rows.shape[1:] != (fit.sizes[ACTION],) or not np.isfinite(rows).all():
            raise refusal("bad_command", f"The policy's actions are not {fit.sizes[ACTION]} finite numbers each.")
        rows = fit.conversion.to_robot(rows) if fit.conversion else rows
        arm, hand, steps = fit.layout.arm_joints, fit.group.end_effector, fit.checkpoint.config.get("n_action_steps")
        return Actions(
            fps=fit.fps,
            positions=tuple(rows[:, :arm].ravel().tolist()),
            widths=tuple(map(hand.stroke.width_at, rows[:, arm:].ravel().tolist())) if hand else (),
            steps_to_use=steps if isinstance(steps, int) and steps > 0 else len(rows),
        )

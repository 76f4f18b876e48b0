"""Behaves as the controller_stopper of Universal Robots' driver does, with that driver's hardware interface."""

from mcp_robot_control.controlled import ControlledArm


class ControllerStopper:
    """It deactivates the arm's controllers when the robot's program stops, and activates them when that runs again."""

    def __init__(self, arm: ControlledArm) -> None:
        self._arm = arm
        self.reset()

    def reset(self) -> None:
        self._was_running, self._stopped = True, (False, False)

    def update(self, running: bool) -> None:
        if running == self._was_running:
            return
        arm, self._was_running = self._arm, running
        active = arm.trajectory_controller.active, arm.stream_controller.active
        if not running:
            self._stopped = active
            arm.switch(trajectories=False, stream=False)
        elif not any(active):
            # Only an activation makes the measured position the command. The switch is strict, so it fails
            # if someone else has activated a controller meanwhile, and the arm then drives back to that one's command.
            arm.trajectory_controller.reset(arm.state()[0])
            arm.switch(*self._stopped)

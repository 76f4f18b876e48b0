"""Behaves as the controller_stopper of Universal Robots' driver does, with that driver's hardware interface."""

from mcp_robot_control.controlled import ControlledRobot


class ControllerStopper:
    """It deactivates the arm's controllers when the robot's program stops, and activates them when that runs again."""

    def __init__(self, plant: ControlledRobot) -> None:
        self._plant = plant
        self.reset()

    def reset(self) -> None:
        self._was_running, self._stopped = True, (False, False)

    def update(self, running: bool) -> None:
        if running == self._was_running:
            return
        plant, self._was_running = self._plant, running
        active = plant.arm_controller.active, plant.stream_controller.active
        if not running:
            self._stopped = active
            plant.switch(trajectories=False, stream=False)
        elif not any(active):
            # Only an activation makes the measured position the command. The switch is strict, so it fails
            # if someone else has activated a controller meanwhile, and the arm then drives back to that one's command.
            plant.arm_controller.reset(plant.arm_state()[0])
            plant.switch(*self._stopped)

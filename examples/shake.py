"""A skill: picks an object up, and shakes it from side to side."""

from pydantic import Field

from mcp_robot import Skill


class Shake(Skill):
    """It is made of other skills' steps."""

    name = "shake"
    needs = "gripper"
    phrases = ("shake {object}", "shake {object} {times} times")

    class Arguments(Skill.Arguments):
        """Picks the object up if it is not held."""

        object: str
        times: int = Field(default=2, ge=1, le=10)

    def steps(self, arguments, scene):
        if scene.robot.held != arguments.object:
            yield {"skill": "pick", "object": arguments.object}
        for _ in range(arguments.times):
            yield {"skill": "sway", "distance": 0.03}


class Sway(Skill):
    """It plans poses itself."""

    name = "sway"

    class Arguments(Skill.Arguments):
        distance: float = Field(gt=0.0, le=0.2, description="Metres to each side.")

    def options(self, context, arguments):
        # If the first way is out of reach or collides, the second is tried.
        for name, axis in (("sideways", 1), ("forwards", 0)):
            poses = [context.tool_pose for _ in range(3)]
            poses[0][axis, 3] += arguments.distance
            poses[1][axis, 3] -= arguments.distance
            yield context.through("sway", poses, linear=True, label=name)

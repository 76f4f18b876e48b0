"""The commands and types that an installation of LeRobot offers, as workers/discover.py finds them."""

from pydantic import BaseModel

from mcp_robot.contracts.violations import unknown_name


class LeRobotCommand(BaseModel):
    name: str
    shorthand: str
    target: str
    module: str
    function: str
    uses_draccus: bool


class Registered(BaseModel):
    name: str
    registry: str
    class_name: str
    module_path: str
    source_path: str


class Catalogue(BaseModel):
    version: str | None
    requires_python: str | None
    dataset_format_version: str | None
    commands: list[LeRobotCommand]
    extras: dict[str, list[str]]
    registries: dict[str, list[Registered]]
    # `mappings` names the options whose value is one mapping, and `sections` those that hold further options.
    mappings: set[str]
    sections: set[str]
    training_fields: set[str]

    def command(self, name: str) -> LeRobotCommand:
        wanted = name.replace("_", "-").removeprefix("lerobot-")
        for command in self.commands:
            if command.shorthand == wanted:
                return command
        raise unknown_name("command", name, (command.shorthand for command in self.commands))

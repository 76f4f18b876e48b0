"""Builds the invocation of one of LeRobot's commands, or refuses it. No shell is ever involved."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mcp_robot.contracts.violations import refusal
from mcp_robot.description.files import read_bytes
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.file_limits import MAX_YAML_BYTES, TooLarge
from mcp_robot_lerobot import guard, options
from mcp_robot_lerobot.catalogue import Catalogue, LeRobotCommand
from mcp_robot_lerobot.draccus_yaml import load_bounded
from mcp_robot_lerobot.environment import Environment
from mcp_robot_lerobot.examples import require_permitted_example
from mcp_robot_lerobot.jobs import Invocation
from mcp_robot_lerobot.operator import Operator
from mcp_robot_lerobot.options import Pair
from mcp_robot_lerobot.places import Places

_CHOICE = re.compile(r"(?!.*discover_packages_path).*\.type")
# A value for one of these is the name of a file with more options.
_ALWAYS_SECTIONS = ("dataset", "env", "eval", "job", "policy", "reward_model", "trackio", "wandb", "operation")


@dataclass(frozen=True)
class Asked:
    options: Mapping[str, Any]
    extra_args: Sequence[str] = ()
    cwd: str | None = None
    env: Mapping[str, str] | None = None


class Commands:
    def __init__(self, operator: Operator, environment: Environment, catalogue: Catalogue) -> None:
        self._operator, self._environment, self._catalogue = operator, environment, catalogue
        self._places = Places(operator, environment)

    def command(self, name: str, asked: Asked) -> Invocation:
        command = self._catalogue.command(name)
        guard.require_permitted_command(self._operator, command)
        return self._invocation(command.target, command.name, self._arguments(command, asked), asked)

    def help(self, name: str, given: Mapping[str, Any]) -> Invocation:
        """Builds a call of --help.

        Of the given options only those that choose a type count, as they select what is shown.
        """
        command = self._catalogue.command(name)
        if not command.uses_draccus:
            # It may have no parser, and then it would simply run.
            guard.require_permitted_command(self._operator, command)
        choices = [pair for pair in options.flattened(given) if command.uses_draccus and _CHOICE.fullmatch(pair[0])]
        return self._invocation(command.target, command.name, [*options.for_draccus(choices), "--help"], Asked({}))

    def example(self, file: Path, asked: Asked) -> Invocation:
        uses_draccus = require_permitted_example(self._operator, file)
        arguments = options.for_draccus(self._draccus_pairs(asked)) if uses_draccus else self._argparse(asked)
        return self._invocation(str(file), str(file), arguments, asked)

    def _invocation(self, target: str, name: str, arguments: list[str], asked: Asked) -> Invocation:
        if any("\0" in argument for argument in arguments):
            raise refusal("malformed", "An option may hold no NUL.")
        permissions = ",".join(self._operator.said.allow) or "none"
        argv = self._environment.worker("launch", permissions, target, name, *arguments)
        variables = self._environment.variables(guard.harmless_variables(asked.env or {}))
        variables["MCP_ROBOT_FENCE"] = self._places.fence()
        return Invocation(argv, self._places.cwd, variables, "robot_commands" in self._operator.granted)

    def _arguments(self, command: LeRobotCommand, asked: Asked) -> list[str]:
        if asked.cwd:
            self._places.cwd = self._places.writable(asked.cwd)
            if not self._places.cwd.is_dir():
                raise refusal("malformed", f"cwd: there is no folder {self._places.cwd}.")
        if not command.uses_draccus:
            return self._argparse(asked)
        pairs = self._draccus_pairs(asked, trains=command.shorthand == "train")
        return options.for_draccus(pairs)

    def _argparse(self, asked: Asked) -> list[str]:
        pairs = list(asked.options.items())
        everything = [*pairs, *options.parsed(asked.extra_args)]
        guard.require_permitted_options(self._operator, self._places, everything, abbreviates=True)
        return [*options.for_argparse(pairs), *asked.extra_args]

    def _draccus_pairs(self, asked: Asked, trains: bool = False) -> list[Pair]:
        given = [*asked.options.items(), *options.parsed(asked.extra_args)]
        pairs = [pair for key, value in given for pair in options.flattened({key: value}, self._catalogue.mappings)]
        in_files = [pair for key, value in pairs if key == "config_path" for pair in self._read_config(value)]
        if trains:
            pairs += self._uploads_turned_off([key for key, value in (*pairs, *in_files) if value is not None], pairs)
        overridden = dict(pairs)
        effective = [*pairs, *(pair for pair in in_files if pair[0] not in overridden)]
        guard.require_permitted_options(self._operator, self._places, effective, abbreviates=False)
        guard.require_no_backup_lost(self._places, dict(effective))
        for key, value in effective:
            is_section = key in _ALWAYS_SECTIONS or key.rpartition(".")[2] in self._catalogue.sections
            if (is_section and value is not None) or key.endswith(".config_path"):
                raise refusal("not_permitted", f"{key} takes further options, not a file. Use config_path for one.")
        return pairs

    def _read_config(self, value: Any) -> list[Pair]:
        path = self._places.resolve(str(value))
        file = path / "train_config.json" if path.is_dir() else path
        try:
            is_readable = file.suffix in (".json", ".yaml", ".yml")
            content = load_bounded(read_bytes(file, MAX_YAML_BYTES), file) if is_readable else None
        except TooLarge as error:
            raise refusal("too_large", str(error)) from None
        except (ConfigError, yaml.YAMLError) as error:
            raise refusal("not_permitted", f"config_path must be a local file that can be checked: {error}") from None
        if not isinstance(content, dict):
            raise refusal("not_permitted", f"config_path must be a JSON or YAML mapping, which {file} is not.")
        return list(options.flattened(content, self._catalogue.mappings))

    def _uploads_turned_off(self, keys: list[str], pairs: list[Pair]) -> list[Pair]:
        """Returns the options that turn uploads off, where the caller has not set them. LeRobot uploads by default."""
        sections = [name for name in ("policy", "reward_model") if any(key.startswith(f"{name}.") for key in keys)]
        sections += ["trackio"] if "trackio" in self._catalogue.training_fields else []
        off = [f"{name}.push_to_hub" for name in sections]
        if "trackio" in sections and not self._environment.has_package("trackio"):
            off.append("trackio.enable")
        return [(key, False) for key in off if key not in dict(pairs)]

"""Tools that discover and run LeRobot's commands and examples."""

from mcp_robot.contracts.arguments import Text
from mcp_robot_bridge.job_results import Started, Verbatim, start
from mcp_robot_bridge.tool import Arguments, PathText, Session, tool
from mcp_robot_bridge.tools.lerobot.arguments import LeRobotArguments, Options, Timeout, UseUv, Variables
from mcp_robot_lerobot.catalogue import LeRobotCommand, Registered
from mcp_robot_lerobot.checkouts import commit_of
from mcp_robot_lerobot.commands import Asked
from mcp_robot_lerobot.examples import LeRobotExample, find_example, list_examples


class Capabilities(Verbatim):
    version: str | None
    git_commit: str | None
    requires_python: str | None
    dataset_format_version: str | None
    commands: list[LeRobotCommand]
    extras: dict[str, list[str]]
    examples: list[LeRobotExample]
    registries: dict[str, list[Registered]]


@tool("What LeRobot offers", "reads")
async def lerobot_capabilities(session: Session, _: Arguments) -> Capabilities:
    """Its version, commands, extras, examples, and registries of policies, robots and so on, read from its source."""
    catalogue, checkout = await session.lerobot.catalogue(), session.lerobot.checkout
    return Capabilities(**dict(catalogue), git_commit=commit_of(checkout), examples=list_examples(checkout))


class CommandList(Verbatim):
    version: str | None
    commands: dict[str, str]
    discovered_console_scripts: dict[str, str]


@tool("List LeRobot's commands", "reads")
async def lerobot_list_commands(session: Session, _: Arguments) -> CommandList:
    """Each by its short and its full name. Those that drive a robot are not permitted, unless the operator says so."""
    catalogue = await session.lerobot.catalogue()
    return CommandList(
        version=catalogue.version,
        commands={command.shorthand: command.name for command in catalogue.commands},
        discovered_console_scripts={command.name: command.target for command in catalogue.commands},
    )


class CategoryArguments(LeRobotArguments):
    category: Text | None = None


class ExampleList(Verbatim):
    result: list[LeRobotExample]


@tool("List LeRobot's examples", "reads")
async def lerobot_list_examples(session: Session, arguments: CategoryArguments) -> ExampleList:
    """The scripts in the checkout that is in use. An installed release has none."""
    return ExampleList(result=list_examples(session.lerobot.environment.checkout, arguments.category))


class OptionArguments(LeRobotArguments):
    options: Options = None
    extra_args: list[str] | None = None
    use_uv: UseUv = True


class BuildArguments(OptionArguments):
    command: Text
    cwd: PathText | None = None

    def asked(self, env: dict[str, str] | None = None) -> Asked:
        return Asked(self.options or {}, self.extra_args or (), self.cwd, env)


class Built(Verbatim):
    argv: list[str]
    cwd: str
    env: dict[str, str]


@tool("Build a command", "reads")
async def lerobot_build_command(session: Session, arguments: BuildArguments) -> Built:
    """The arguments that lerobot_run_command would run, or the same refusal. It runs nothing."""
    invocation = (await session.lerobot.commands()).command(arguments.command, arguments.asked())
    return Built(argv=invocation.argv, cwd=str(invocation.cwd), env={})


class HelpArguments(LeRobotArguments):
    command: Text
    options: Options = None
    timeout_seconds: Timeout = 60
    use_uv: UseUv = True


@tool("Help of a command", "reads")
async def lerobot_command_help(session: Session, arguments: HelpArguments) -> Started:
    """A command's own help, in `stdout`. Choose a type in `options`, such as policy.type, to see its options."""
    invocation = (await session.lerobot.commands()).help(arguments.command, arguments.options or {})
    return await start(session, invocation, arguments.timeout_seconds, background=False)


class RunArguments(OptionArguments):
    timeout_seconds: Timeout = 900
    background: bool = True
    env: Variables = None


class CommandArguments(BuildArguments, RunArguments):
    pass


@tool("Run a command", "edits")
async def lerobot_run_command(session: Session, arguments: CommandArguments) -> Started:
    """Runs a LeRobot command, such as train, as a job. Uploads are off. To train on an export: {"dataset":
    {"repo_id": "local/mcp_robot", "root": ROOT}, "policy": {"type": "act"}, "output_dir": NEW_FOLDER, "steps": N}."""
    invocation = (await session.lerobot.commands()).command(arguments.command, arguments.asked(arguments.env))
    return await start(session, invocation, arguments.timeout_seconds, arguments.background)


class ExampleArguments(RunArguments):
    example_path: PathText


@tool("Run an example", "edits")
async def lerobot_run_example(session: Session, arguments: ExampleArguments) -> Started:
    """Runs a script from lerobot_list_examples as a job, if the operator has allowed the checkout's folder."""
    file = find_example(session.lerobot.environment.checkout, arguments.example_path)
    asked = Asked(arguments.options or {}, arguments.extra_args or (), None, arguments.env)
    return await start(
        session,
        (await session.lerobot.commands()).example(file, asked),
        arguments.timeout_seconds,
        arguments.background,
    )

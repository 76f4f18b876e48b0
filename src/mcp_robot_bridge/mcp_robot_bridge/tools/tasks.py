"""Tools for whole tasks: plan, execute, wait."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import ConfigDict, Field, create_model

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.limits import MAX_INSTRUCTION_BYTES, MAX_REPEATS, MAX_STEPS
from mcp_robot.contracts.planning import Request
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.skill_registry import BUILT_IN, every_skill, phrases_of
from mcp_robot.planning.skills.skill import Skill
from mcp_robot_bridge.controller_results import AnyRunView
from mcp_robot_bridge.job_results import JobView, Progress, await_job
from mcp_robot_bridge.policy_folders import policy_step
from mcp_robot_bridge.results import ProgressView, RunView, StateView
from mcp_robot_bridge.runs import DEFAULT_WAIT, MotionArguments, PlannedArguments, follow_run
from mcp_robot_bridge.schemas import Schema, as_one_object, bare
from mcp_robot_bridge.steps import FollowPolicy, skill_step, skills_of, step_type
from mcp_robot_bridge.tool import Arguments, AtMost, GroupArguments, Session, group_property, tool
from mcp_robot_lerobot.jobs import ID_PREFIX, State


def _of_an_instruction(phrases: Iterable[str]) -> str:
    return f"Phrases joined by 'and' or 'then', each perhaps with 'gently': {'; '.join(phrases)}."


def _steps_of(skills: Iterable[Skill]) -> Any:
    return Annotated[list[step_type(skills)], AtMost("The task", MAX_STEPS, "steps")] | None  # type: ignore[misc]


_STEPS = Field(default=None, description="The same skills, structured. Give this or instruction. See get_guide.")


class TaskArguments(GroupArguments, PlannedArguments):
    instruction: Annotated[str, AtMost("The instruction", MAX_INSTRUCTION_BYTES, "bytes")] | None = Field(
        default=None, description=_of_an_instruction(phrase for skill in BUILT_IN.values() for phrase in skill.phrases)
    )
    steps: _steps_of(BUILT_IN.values()) = _STEPS  # type: ignore[valid-type]
    repeat: int = Field(default=1, ge=1, le=MAX_REPEATS, description="Times to do it all.")
    execute: bool = Field(default=False, description="Also carry it out.")

    @classmethod
    def for_robot(cls, robot: RobotModel) -> type[Arguments]:
        """Adds the steps of the robot's plug-ins. Those for a part that it lacks are refused later, with the reason."""
        if len(skills := every_skill(robot)) == len(BUILT_IN):
            return cls
        return create_model(cls.__name__, __base__=cls, steps=(_steps_of(skills.values()), _STEPS))

    @classmethod
    def tailor(cls, schema: Schema, robot: RobotModel) -> Schema:
        skills, steps = skills_of(robot), schema["properties"]["steps"]
        offered = [step for step in steps["items"]["anyOf"] if step["properties"]["skill"]["enum"][0] in skills]
        # Clients drop the descriptions of a long schema, so those of the built-in keys are in the guide.
        for step in (step for step in offered if step["properties"]["skill"]["enum"][0] in BUILT_IN):
            step["properties"] = bare(step)["properties"]
        steps["items"] = as_one_object(offered, "skill")
        steps["items"]["properties"] |= group_property(robot)
        schema["properties"]["instruction"]["description"] = _of_an_instruction(phrases_of(robot))
        return schema


@tool("Plan or do a task", "moves", reaches_the_hub=True)
async def submit_task(session: Session, arguments: TaskArguments) -> RunView:
    """Plans and certifies a task, such as "pick up the cube and put it in the bin", with the names from get_scene.
    Grasps, forces and collision-free paths are worked out for you. With execute=true it is also carried out;
    otherwise nothing moves until execute_plan."""
    robot = session.node.robot
    steps = tuple(
        [
            await policy_step(session, step) if isinstance(step, FollowPolicy) else skill_step(robot, step)
            for step in arguments.steps or ()
        ]
    )
    # Some clients send an empty string for an argument that is left out.
    instruction = arguments.instruction or None if steps else arguments.instruction
    request = Request(
        instruction=instruction,
        steps=steps,
        speed=arguments.speed,
        group=arguments.key_in(robot),
        repeat=arguments.repeat,
    )
    return await follow_run(session, arguments, Run(request=request, execute=arguments.execute))


class PlanArguments(MotionArguments):
    plan_id: Text


class ExecuteArguments(PlanArguments):
    resume: bool = Field(default=False, description="Go on with a stopped or failed plan, from the measured state.")


@tool("Execute a plan", "moves")
async def execute_plan(session: Session, arguments: ExecuteArguments) -> RunView:
    """Carries out a plan from submit_task, or what execute_chunk has left of it. A plan runs once: a second call moves
    nothing and returns the first result with cached=true, unless it has resume. Submit the task again to repeat it."""
    return await follow_run(session, arguments, Run(plan_id=arguments.plan_id, resume=arguments.resume))


class ChunkArguments(PlanArguments):
    chunk_id: Text


@tool("Execute one chunk", "moves")
async def execute_chunk(session: Session, arguments: ChunkArguments) -> RunView:
    """Carries out the next chunk of a plan, so that you can look between chunks. They must be run in order."""
    return await follow_run(session, arguments, Run(plan_id=arguments.plan_id, chunk_id=arguments.chunk_id))


class WaitArguments(Arguments):
    id: Text
    timeout: float = Field(default=DEFAULT_WAIT, ge=0.0, le=3600.0, description="Seconds.")


class Awaited(AnyRunView):
    """A job has the fields of lerobot_job_status besides, and `state` and `progress` are the job's."""

    model_config = ConfigDict(extra="allow")
    state: StateView | State | None = None  # type: ignore[assignment]
    progress: ProgressView | Progress | None = None  # type: ignore[assignment]


@tool("Wait for a motion or a job", "reads")
async def wait_for(session: Session, arguments: WaitArguments) -> Awaited:
    """The result of a motion, controller, policy or job that returned `running`, or `running` again after the
    time-out. Cancelling this call stops nothing; use stop."""
    if arguments.id.startswith(ID_PREFIX):
        await await_job(session, job := session.lerobot.jobs.find(arguments.id), arguments.timeout)
        return Awaited(**dict(JobView.of(job)))
    run = await session.waits.result(arguments.id, arguments.timeout)
    return Awaited(**dict(AnyRunView.of(session.node.robot, run)))

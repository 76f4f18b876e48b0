"""Each tool as a method, and its result as a class. Made from the code by ./run docs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class ChannelView(Result):
    name: str
    unit: str
    lower: float | None = None
    upper: float | None = None


class ControllerChannels(Result):
    rate: float
    max_duration: float
    commands: dict[str, list[ChannelView]]
    states: list[str]


class GroupView(Result):
    name: str
    joints: list[str]
    tool_frame: str | None = None
    named_targets: dict[str, list[float]]
    tool_speed: float | None = None
    workspace: dict[str, list[float]] | None = None
    gripper: dict[str, float] | None = None
    suction: dict[str, float] | None = None
    interfaces: list[str]


class JointView(Result):
    name: str
    lower: float | None = None
    upper: float | None = None
    velocity: float
    acceleration: float
    torque: float


class Description(Result):
    name: str
    mode: str
    base_frame: str
    tool_frame: str | None = None
    joints: list[JointView]
    named_targets: dict[str, list[float]]
    skills: list[str]
    tool_speed: float | None = None
    workspace: dict[str, list[float]] | None = None
    vehicle: dict[str, Any] | None = None
    gripper: dict[str, float] | None = None
    cameras: list[str]
    depth_cameras: list[str]
    controller_channels: ControllerChannels | None = None
    groups: list[GroupView]


class GripperView(Result):
    width: float
    force: float | None = None
    held: str | None = None


class PoseView(Result):
    position: list[float]
    orientation: list[float]


class StateView(Result):
    group: str | None = None
    positions: dict[str, float]
    velocities: dict[str, float]
    tool_pose: PoseView | None = None
    gripper: GripperView | None = None
    wrench: WrenchView | None = None
    vehicle: VehicleView | None = None


class VehicleView(Result):
    position: list[float]
    orientation: list[float]
    yaw: float
    velocity: list[float]
    turn_rate: float
    airborne: bool | None = None
    mode: str | None = None
    battery: float | None = None


class WrenchView(Result):
    force: list[float]
    torque: list[float]


class JointStates(Result):
    group: str | None = None
    positions: dict[str, float]
    velocities: dict[str, float]
    tool_pose: PoseView | None = None
    gripper: GripperView | None = None
    wrench: WrenchView | None = None
    vehicle: VehicleView | None = None
    groups: dict[str, StateView] | None = None


class ObjectView(Result):
    name: str
    shape: str
    size: list[float]
    position: list[float]
    orientation: list[float]
    center: list[float] | None = None
    held: bool
    held_by: str | None = None
    graspable: bool
    pushable: bool
    touchable: bool
    container: bool
    mass: float | None = None
    max_force: float | None = None
    max_tilt: float | None = None
    added_by_agent: bool
    keep_out: bool | None = None
    measured: bool
    missing: bool | None = None


class Scene(Result):
    objects: list[ObjectView]


class ApprovalView(Result):
    question: str
    command: str


class LastOutcome(Result):
    id: str | None = None
    status: str
    plan_id: str | None = None
    violations: Sequence[Violation] = ()


class NodeHealth(Result):
    name: str
    pid: int | None = None
    state: str
    fault: str | None = None


class Violation(Result):
    code: Literal[
        "malformed",
        "too_large",
        "joint_names",
        "discontinuity",
        "not_at_rest",
        "position_limit",
        "velocity_limit",
        "acceleration_limit",
        "torque_limit",
        "tool_speed_limit",
        "workspace",
        "self_collision",
        "scene_collision",
        "unstable",
        "unsupported",
        "force_limit",
        "stale_state",
        "unreachable",
        "no_path",
        "unknown_name",
        "unknown_instruction",
        "ambiguous",
        "out_of_order",
        "busy",
        "disarmed",
        "estopped",
        "not_permitted",
        "tracking_error",
        "grasp_failed",
        "compile_error",
        "trap",
        "bad_command",
        "policy_mismatch",
        "unavailable",
    ]
    message: str
    joint: str | None = None
    bodies: list[str] | None = None
    time: float | None = None
    value: float | None = None
    limit: float | None = None
    unit: str | None = None
    slow_by: float | None = None


class StatusView(Result):
    state: Literal["disarmed", "idle", "moving", "controller", "estopped"]
    reason: str | None = None
    owner: str | None = None
    id: str | None = None
    mode: str
    nodes: list[NodeHealth]
    last_outcome: LastOutcome | None = None
    awaits_approval: ApprovalView | None = None
    warnings: list[str] | None = None


class Picture(Result):
    camera: str
    mime_type: str
    width: int
    height: int
    frame: int
    image: bytes


class Located(Result):
    position: list[float]
    uncertainty: float
    source: Literal["depth", "support_plane"]
    support: str | None = None
    camera: str
    frame: int


class SeenObject(Result):
    name: str
    shape: str
    size: list[float]
    position: list[float]
    orientation: list[float]
    irregular: bool | None = None
    known: bool
    color: str
    rgb: list[int]
    pixel: list[int]


class SeenObjects(Result):
    objects: list[SeenObject]
    camera: str
    frame: int


class Guide(Result):
    topic: str
    text: str


class ChunkSummary(Result):
    chunk_id: str
    summary: str
    duration: float


class MarginView(Result):
    value: float | None = None
    unit: str | None = None
    where: str


class OutcomeView(Result):
    chunk_id: str
    summary: str | None = None
    status: str
    tracking_error: float
    stop_method: str | None = None
    stop_tick: int | None = None
    replanned: bool | None = None


class ProgressView(Result):
    succeeded: int
    chunks: int


class RunView(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"]
    verified: bool | None = None
    unverified: list[str] | None = None
    repetitions: int | None = None
    id: str | None = None
    plan_id: str | None = None
    command_digest: str | None = None
    progress: ProgressView | None = None
    chunks: list[ChunkSummary] | None = None
    margins: dict[str, MarginView] | None = None
    outcomes: list[OutcomeView] | None = None
    violations: Sequence[Violation] = ()
    state: StateView | None = None
    cached: bool | None = None
    reproducible: bool | None = None
    awaits_approval: ApprovalView | None = None
    warnings: list[str] | None = None


class ControllerView(Result):
    controller_id: str | None = None
    running: bool
    tick: int
    clamped_ticks: int
    clamps: dict[str, int]
    peak_fuel: int
    timing: dict[str, bool | int | float] | None = None
    command_digest: str | None = None
    stop_reason: (
        Literal[
            "requested",
            "replaced",
            "max_duration",
            "refused",
            "estopped",
            "disarmed",
            "trap",
            "out_of_fuel",
            "bad_command",
            "stale_state",
            "overruns",
            "lost_lease",
            "tracking_error",
            "force_limit",
            "grasp_failed",
            "unavailable",
        ]
        | None
    ) = None
    stop_method: str | None = None
    violations: Sequence[Violation] = ()
    trace: list[TracePointView]


class PolicyReport(Result):
    weights: str
    stop_reason: Literal["goal_reached", "settled", "max_duration", "requested", "starved", "refused", "fault"]
    chunks: int | None = None
    joined: int | None = None
    dropped: int | None = None
    seconds: float | None = None
    goal_distance: float | None = None


class Progress(Result):
    done: int
    total: int


class RehearsalView(Result):
    ticks: int
    joint_ranges: dict[str, list[float]]
    tool_range: dict[str, list[float]]
    peak_force: float
    clamps: dict[str, int]
    peak_fuel: int
    fuel_limit: int | None = None
    estop_tick: int | None = None


class TracePointView(Result):
    tick: int
    position: list[float]
    orientation: list[float]
    force: list[float] | None = None
    metrics: list[float] | None = None


class Awaited(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"]
    verified: bool | None = None
    unverified: list[str] | None = None
    repetitions: int | None = None
    id: str | None = None
    plan_id: str | None = None
    command_digest: str | None = None
    progress: ProgressView | Progress | None = None
    chunks: list[ChunkSummary] | None = None
    margins: dict[str, MarginView] | None = None
    outcomes: list[OutcomeView] | None = None
    violations: Sequence[Violation] = ()
    state: StateView | Literal["running", "succeeded", "failed", "cancelled"] | None = None
    cached: bool | None = None
    reproducible: bool | None = None
    awaits_approval: ApprovalView | None = None
    warnings: list[str] | None = None
    controller_id: str | None = None
    rehearsal: RehearsalView | None = None
    stop_reason: (
        Literal[
            "requested",
            "replaced",
            "max_duration",
            "refused",
            "estopped",
            "disarmed",
            "trap",
            "out_of_fuel",
            "bad_command",
            "stale_state",
            "overruns",
            "lost_lease",
            "tracking_error",
            "force_limit",
            "grasp_failed",
            "unavailable",
        ]
        | Literal["goal_reached", "settled", "max_duration", "requested", "starved", "refused", "fault"]
        | None
    ) = None
    controller: ControllerView | None = None
    policy: PolicyReport | None = None


class AnyRunView(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"]
    verified: bool | None = None
    unverified: list[str] | None = None
    repetitions: int | None = None
    id: str | None = None
    plan_id: str | None = None
    command_digest: str | None = None
    progress: ProgressView | None = None
    chunks: list[ChunkSummary] | None = None
    margins: dict[str, MarginView] | None = None
    outcomes: list[OutcomeView] | None = None
    violations: Sequence[Violation] = ()
    state: StateView | None = None
    cached: bool | None = None
    reproducible: bool | None = None
    awaits_approval: ApprovalView | None = None
    warnings: list[str] | None = None
    controller_id: str | None = None
    rehearsal: RehearsalView | None = None
    stop_reason: (
        Literal[
            "requested",
            "replaced",
            "max_duration",
            "refused",
            "estopped",
            "disarmed",
            "trap",
            "out_of_fuel",
            "bad_command",
            "stale_state",
            "overruns",
            "lost_lease",
            "tracking_error",
            "force_limit",
            "grasp_failed",
            "unavailable",
        ]
        | Literal["goal_reached", "settled", "max_duration", "requested", "starved", "refused", "fault"]
        | None
    ) = None
    controller: ControllerView | None = None
    policy: PolicyReport | None = None


class Retuned(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"]
    rehearsal: RehearsalView | None = None
    violations: Sequence[Violation] = ()


class ControllerStopped(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"] | None = None
    state: StateView | None = None
    groups: dict[str, StateView] | None = None
    message: str | None = None
    controller: ControllerView | None = None


class Stopped(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"] | None = None
    state: StateView | None = None
    groups: dict[str, StateView] | None = None
    message: str | None = None


class Added(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"] | None = None
    object: ObjectView


class Done(Result):
    status: Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"] | None = None


class EpisodeView(Result):
    id: str | None = None
    path: str | None = None
    began: str | None = None
    source: Literal["plan", "controller", "policy"] | None = None
    robot: str | None = None
    groups: list[str] | None = None
    status: Literal["succeeded", "stopped", "failed", "rejected", "interrupted"]
    duration: float | None = None
    task: str | None = None
    goal: list[float] | None = None
    hindsight: Label | None = None
    plan_id: str | None = None
    cameras: list[str] | None = None
    violations: Sequence[Violation] = ()
    lost: str | None = None


class Label(Result):
    task: str
    goal: list[float] | None = None


class Episodes(Result):
    episodes: list[EpisodeView]
    total: int
    used_bytes: int
    limit_bytes: int
    unrecorded: int
    warnings: list[str] | None = None


class Export(Result):
    job_id: str | None = None
    id: str | None = None
    state: Literal["running", "succeeded", "failed", "cancelled"] | None = None
    argv: list[str] | None = None
    cwd: str | None = None
    returncode: int | None = None
    timed_out: bool | None = None
    started_at: float | None = None
    finished_at: float | None = None
    progress: Progress | None = None
    stdout_tail: str | None = None
    stderr_tail: str | None = None
    status: Literal["running", "succeeded", "stopped", "failed"] | None = None
    violations: Sequence[Violation] = ()
    root: str | None = None
    repo_id: str | None = None
    episodes: int | None = None
    cameras: list[str] | None = None
    skipped: dict[str, str] | None = None


class Checked(Result):
    status: Literal["succeeded", "rejected"]
    fits: bool | None = None
    folder: str | None = None
    policy_type: str | None = None
    fps: float | None = None
    takes_goal: bool | None = None
    cameras: list[str] | None = None
    checked: list[str] | None = None
    undetermined: list[str] | None = None
    violations: Sequence[Violation] = ()


class ServerConfig(Result):
    available: bool
    problem: str | None = None
    server_version: str | None = None
    lerobot_version: str | None = None
    python_path: str | None = None
    lerobot_root: str | None = None
    examples_dir: str | None = None
    git_commit: str | None = None
    work_folder: str
    setup_command: str
    operator_file: str
    allow: list[str]
    allowed_folders: list[str]


class Checkout(Result):
    path: str
    active: bool
    allowed: bool
    managed: bool | None = None
    git_commit: str | None = None


class CheckoutList(Result):
    result: list[Checkout]


class Started(Result):
    job_id: str | None = None
    id: str | None = None
    state: Literal["running", "succeeded", "failed", "cancelled"] | None = None
    argv: list[str] | None = None
    cwd: str | None = None
    returncode: int | None = None
    timed_out: bool | None = None
    started_at: float | None = None
    finished_at: float | None = None
    progress: Progress | None = None
    stdout_tail: str | None = None
    stderr_tail: str | None = None
    status: Literal["running", "succeeded", "stopped", "failed"] | None = None
    violations: Sequence[Violation] = ()
    stdout: str | None = None
    stderr: str | None = None


class LeRobotCommand(Result):
    name: str
    shorthand: str
    target: str
    module: str
    function: str
    uses_draccus: bool


class LeRobotExample(Result):
    path: str
    category: str
    name: str


class Registered(Result):
    name: str
    registry: str
    class_name: str
    module_path: str
    source_path: str


class Capabilities(Result):
    version: str | None = None
    git_commit: str | None = None
    requires_python: str | None = None
    dataset_format_version: str | None = None
    commands: list[LeRobotCommand]
    extras: dict[str, list[str]]
    examples: list[LeRobotExample]
    registries: dict[str, list[Registered]]


class CommandList(Result):
    version: str | None = None
    commands: dict[str, str]
    discovered_console_scripts: dict[str, str]


class ExampleList(Result):
    result: list[LeRobotExample]


class Built(Result):
    argv: list[str]
    cwd: str
    env: dict[str, str]


class JobView(Result):
    job_id: str | None = None
    id: str | None = None
    state: Literal["running", "succeeded", "failed", "cancelled"] | None = None
    argv: list[str] | None = None
    cwd: str | None = None
    returncode: int | None = None
    timed_out: bool | None = None
    started_at: float | None = None
    finished_at: float | None = None
    progress: Progress | None = None
    stdout_tail: str | None = None
    stderr_tail: str | None = None
    status: Literal["running", "succeeded", "stopped", "failed"] | None = None
    violations: Sequence[Violation] = ()


class Logs(Result):
    job_id: str | None = None
    id: str | None = None
    state: Literal["running", "succeeded", "failed", "cancelled"] | None = None
    argv: list[str] | None = None
    cwd: str | None = None
    returncode: int | None = None
    timed_out: bool | None = None
    started_at: float | None = None
    finished_at: float | None = None
    progress: Progress | None = None
    stdout_tail: str | None = None
    stderr_tail: str | None = None
    status: Literal["running", "succeeded", "stopped", "failed"] | None = None
    violations: Sequence[Violation] = ()
    stdout: str | None = None
    stderr: str | None = None


class JobList(Result):
    result: list[JobView]


class Dataset(Result):
    codebase_version: str | None = None
    robot_type: str | None = None
    fps: int | float | None = None
    total_episodes: int | None = None
    total_frames: int | None = None
    total_tasks: int | None = None
    data_path: str | None = None
    video_path: str | None = None
    features: dict[str, Any]
    camera_keys: list[str]
    video_keys: list[str]
    depth_keys: list[str]
    repo_id: str
    repo_type: str
    root: str | None = None
    revision: str | None = None
    sha: str | None = None


class PolicyRepo(Result):
    policy_type: str | None = None
    dataset_repo_id: str | None = None
    robot_type: str | None = None
    fps: int | float | None = None
    input_features: dict[str, Any]
    output_features: dict[str, Any]
    image_keys: list[str]
    state_keys: list[str]
    action_keys: list[str]
    config_files: list[str]
    weight_files: list[str]
    processor_files: list[str]
    processor_configs: dict[str, Any]
    processor_state_files: list[str]
    missing_processor_files: list[str]
    missing_expected_files: list[str]
    normalization_mapping: dict[str, Any]
    action_contract: dict[str, Any]
    config_errors: dict[str, str]
    notes: list[str]
    repo_id: str
    revision: str | None = None
    sha: str | None = None
    private: bool | None = None
    tags: list[str] | None = None
    raw_configs: dict[str, Any]


class Found(Result):
    id: str
    repo_id: str
    name: str
    source: Literal["hf"] | None = None
    format: str | None = None
    robot: list[str]
    tags: list[str]
    episodes: int | None = None
    size_bytes: int | None = None
    downloads: int | None = None
    likes: int | None = None
    private: bool | None = None
    created_at: str | None = None
    last_modified: str | None = None


class FoundList(Result):
    result: list[Found]


class Tools(ABC):
    @abstractmethod
    def _call[R: Result](self, name: str, result: type[R], /, **arguments: Any) -> R: ...

    def describe_robot(self) -> Description:
        """The robot's joints and their limits, named targets, skills, gripper, cameras, controller channels and
        mode."""
        return self._call("describe_robot", Description)

    def get_joint_state(self, *, group: str | None = None) -> JointStates:
        """Measured joint positions and velocities, the tool's pose and wrench, the gripper and what it holds."""
        return self._call("get_joint_state", JointStates, group=group)

    def get_scene(self) -> Scene:
        """Every known object: name, shape, size, the pose of its centre, and whether it is held, graspable, a
        container, or fragile (max_force). `measured` says that a sensor gave the pose. Instructions use these
        names. A mobile robot's are in the map."""
        return self._call("get_scene", Scene)

    def get_status(self) -> StatusView:
        """Whether the robot is idle, moving, under a controller, disarmed or estopped, each node's health, and the
        last outcome."""
        return self._call("get_status", StatusView)

    def get_camera_image(self, *, camera: str | None = None) -> Picture:
        """A current picture from one of the robot's cameras. locate turns its pixels into positions."""
        return self._call("get_camera_image", Picture, camera=camera)

    def locate(
        self, *, u: float, v: float, camera: str | None = None, frame: int | None = None, height: float | None = None
    ) -> Located:
        """The position that a pixel of your last picture shows, even if the arm has moved since. With depth it is a
        point on the surface, not the object's centre. Without, it is where the pixel's ray meets the table: choose
        a pixel where the object stands on it, or the middle of its top and give `height`."""
        return self._call("locate", Located, u=u, v=v, camera=camera, frame=frame, height=height)

    def detect_objects(
        self, *, camera: str | None = None, pixel: Sequence[float] | None = None, box: Sequence[float] | None = None
    ) -> SeenObjects:
        """The things that a depth camera sees, the largest first, even if they touch or are stacked. Names last
        from look to look, and submit_task takes them. Use add_object first only to say more, such as a mass or
        max_force."""
        return self._call("detect_objects", SeenObjects, camera=camera, pixel=pixel, box=box)

    def get_guide(self, *, group: str | None = None, topic: str | None = None) -> Guide:
        """How to use this robot: the usual order of calls, the phrases of submit_task, and what refusals mean.
        Topic "controller-guide" tells how to write a controller."""
        return self._call("get_guide", Guide, group=group, topic=topic)

    def submit_task(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        group: str | None = None,
        instruction: str | None = None,
        steps: Sequence[Mapping[str, Any]] | None = None,
        repeat: int | None = None,
        execute: bool | None = None,
    ) -> RunView:
        """Plans and certifies a task, such as "pick up the cube and put it in the bin", with the names from
        get_scene. Grasps, forces and collision-free paths are worked out for you. With execute=true it is also
        carried out; otherwise nothing moves until execute_plan."""
        return self._call(
            "submit_task",
            RunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            speed=speed,
            group=group,
            instruction=instruction,
            steps=steps,
            repeat=repeat,
            execute=execute,
        )

    def execute_plan(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        plan_id: str,
        resume: bool | None = None,
    ) -> RunView:
        """Carries out a plan from submit_task, or what execute_chunk has left of it. A plan runs once: a second
        call moves nothing and returns the first result with cached=true, unless it has resume. Submit the task
        again to repeat it."""
        return self._call(
            "execute_plan", RunView, dry_run=dry_run, request_id=request_id, wait=wait, plan_id=plan_id, resume=resume
        )

    def execute_chunk(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        plan_id: str,
        chunk_id: str,
    ) -> RunView:
        """Carries out the next chunk of a plan, so that you can look between chunks. They must be run in order."""
        return self._call(
            "execute_chunk",
            RunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            plan_id=plan_id,
            chunk_id=chunk_id,
        )

    def wait_for(self, *, id: str, timeout: float | None = None) -> Awaited:
        """The result of a motion, controller, policy or job that returned `running`, or `running` again after the
        time-out. Cancelling this call stops nothing; use stop."""
        return self._call("wait_for", Awaited, id=id, timeout=timeout)

    def move_to_pose(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        group: str | None = None,
        x: float,
        y: float,
        z: float,
        orientation: Sequence[float] | None = None,
        orientation_tolerance: float | None = None,
        linear: bool | None = None,
    ) -> RunView:
        """Moves the tool (the point between the fingers) to a position in metres in the base frame, avoiding
        collisions."""
        return self._call(
            "move_to_pose",
            RunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            speed=speed,
            group=group,
            x=x,
            y=y,
            z=z,
            orientation=orientation,
            orientation_tolerance=orientation_tolerance,
            linear=linear,
        )

    def move_to_joints(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        group: str | None = None,
        positions: Mapping[str, float],
    ) -> RunView:
        """Moves the arm's joints to the given positions, avoiding collisions. describe_robot has their names and
        limits."""
        return self._call(
            "move_to_joints",
            RunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            speed=speed,
            group=group,
            positions=positions,
        )

    def move_to_named_target(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        group: str | None = None,
        target_name: str,
    ) -> RunView:
        """Moves the arm to one of describe_robot's named_targets, avoiding collisions."""
        return self._call(
            "move_to_named_target",
            RunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            speed=speed,
            group=group,
            target_name=target_name,
        )

    def set_gripper(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        group: str | None = None,
        width: float,
        force: float | None = None,
    ) -> RunView:
        """Opens or closes the gripper. Closing on a graspable object stops there and holds it; opening lets it
        fall."""
        return self._call(
            "set_gripper",
            RunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            group=group,
            width=width,
            force=force,
        )

    def follow_trajectory(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        group: str | None = None,
        joint_names: Sequence[str],
        points: Sequence[Mapping[str, Any]],
    ) -> RunView:
        """Certifies and runs a joint trajectory from another planner, exactly as given. It must start at the
        measured positions and end at rest. Without velocities, a rest-to-rest spline is fitted through the points.
        A refusal lists every failed check, with slow_by where taking that many times as long would cure it."""
        return self._call(
            "follow_trajectory",
            RunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            group=group,
            joint_names=joint_names,
            points=points,
        )

    def get_pose(self) -> VehicleView:
        """The measured position and orientation of the robot in the map, and its velocity. For a drone, also
        whether it is in the air, its flight mode and its battery."""
        return self._call("get_pose", VehicleView)

    def navigate_to(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        x: float,
        y: float,
        yaw: float | None = None,
    ) -> RunView:
        """Drives the base to a point of the map, in metres, around obstacles. The arm must be tucked in far enough
        for the robot to stay upright."""
        return self._call(
            "navigate_to", RunView, dry_run=dry_run, request_id=request_id, wait=wait, speed=speed, x=x, y=y, yaw=yaw
        )

    def takeoff(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        altitude: float,
    ) -> RunView:
        """Starts the motors, climbs straight up and holds there."""
        return self._call(
            "takeoff", RunView, dry_run=dry_run, request_id=request_id, wait=wait, speed=speed, altitude=altitude
        )

    def go_to(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        x: float,
        y: float,
        yaw: float | None = None,
        z: float,
    ) -> RunView:
        """Flies to a point of the map, in metres, around obstacles, and holds there. Take off first."""
        return self._call(
            "go_to", RunView, dry_run=dry_run, request_id=request_id, wait=wait, speed=speed, x=x, y=y, yaw=yaw, z=z
        )

    def land(self, *, dry_run: bool | None = None, request_id: str | None = None, wait: float | None = None) -> RunView:
        """Lands straight down, on clear ground, and returns once the motors have stopped."""
        return self._call("land", RunView, dry_run=dry_run, request_id=request_id, wait=wait)

    def deploy_controller(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        group: str | None = None,
        code: str,
        interface: Literal["joint_velocity", "joint_position", "tool_twist", "body_twist"] | None = None,
        parameters: Sequence[float] | Mapping[str, Any] | None = None,
        max_duration: float | None = None,
        rehearsal_duration: float | None = None,
    ) -> AnyRunView:
        """Rehearses a WebAssembly controller, then runs it at 100 Hz behind a safety filter, for continuous or
        force-controlled motion. It replaces a running controller without stopping; if refused, that one goes on.
        Read get_guide(topic="controller-guide") first: it has the imports, channels and examples."""
        return self._call(
            "deploy_controller",
            AnyRunView,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            group=group,
            code=code,
            interface=interface,
            parameters=parameters,
            max_duration=max_duration,
            rehearsal_duration=rehearsal_duration,
        )

    def get_controller_status(self) -> ControllerView:
        """The running controller, or else the last one: its tick, how often the filter changed its command and why,
        timing, why it stopped, and a trace of the tool's or the vehicle's pose, the force and its own metrics."""
        return self._call("get_controller_status", ControllerView)

    def set_controller_parameters(
        self, *, parameters: Sequence[float] | Mapping[str, Any], dry_run: bool | None = None
    ) -> Retuned:
        """Rehearses the running controller with new parameters, then gives them to it. It keeps its tick, globals
        and memory. If they are refused, it goes on with the old ones."""
        return self._call("set_controller_parameters", Retuned, parameters=parameters, dry_run=dry_run)

    def stop_controller(self, **_: object) -> ControllerStopped:
        """Brakes the running controller, and returns once the robot is at rest. The move tools then work again."""
        return self._call("stop_controller", ControllerStopped)

    def stop(self, **_: object) -> Stopped:
        """Brakes any motion along its path, voids all that were asked for before, and returns once the robot is at
        rest. It keeps its grip and stays usable. A drone holds its position."""
        return self._call("stop", Stopped)

    def stabilize(
        self,
        *,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        group: str | None = None,
    ) -> RunView:
        """Stops any motion, then makes a certified move to the robot's safe pose."""
        return self._call(
            "stabilize", RunView, dry_run=dry_run, request_id=request_id, wait=wait, speed=speed, group=group
        )

    def emergency_stop(self, *, reason: str | None = None, **_: object) -> Stopped:
        """Stops the robot and locks it. Nothing can move, even after a restart, until the human operator resets it.
        A drone holds and then lands. For danger; otherwise use stop."""
        return self._call("emergency_stop", Stopped, reason=reason)

    def add_object(
        self,
        *,
        name: str,
        shape: Literal["box", "cylinder", "sphere"],
        size: Sequence[float],
        position: Sequence[float],
        orientation: Sequence[float] | None = None,
        graspable: bool | None = None,
        mass: float | None = None,
        max_force: float | None = None,
        max_tilt: float | None = None,
    ) -> Added:
        """Declares an object that get_scene lacks. It is a fixed obstacle that motions avoid, unless graspable. A
        graspable one may not overlap the operator's objects, so stand it exactly on its support. This changes only
        what the robot believes; it creates nothing in a simulation."""
        return self._call(
            "add_object",
            Added,
            name=name,
            shape=shape,
            size=size,
            position=position,
            orientation=orientation,
            graspable=graspable,
            mass=mass,
            max_force=max_force,
            max_tilt=max_tilt,
        )

    def remove_object(self, *, name: str) -> Done:
        """Forgets an object that add_object declared. The operator's own objects cannot be removed."""
        return self._call("remove_object", Done, name=name)

    def reset_scene(self) -> Done:
        """Simulation only: puts the robot and the objects back at their start, and forgets added objects."""
        return self._call("reset_scene", Done)

    def list_episodes(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        status: Literal["succeeded", "stopped", "failed", "rejected", "interrupted"] | None = None,
    ) -> Episodes:
        """The recorded runs, refused ones too: what each was asked to do, how it ended, and in hindsight what it
        did."""
        return self._call("list_episodes", Episodes, limit=limit, offset=offset, status=status)

    def export_dataset(
        self,
        *,
        group: str | None = None,
        root: str,
        episodes: Sequence[str] | None = None,
        hindsight: bool | None = None,
        fps: int | None = None,
        cameras: bool | None = None,
        repo_id: str | None = None,
    ) -> Export:
        """Starts a job that writes episodes as a LeRobot dataset; wait_for its job_id. A frame has
        observation.state, action, and the tool's goal in observation.environment_state. Refused runs are never
        exported."""
        return self._call(
            "export_dataset",
            Export,
            group=group,
            root=root,
            episodes=episodes,
            hindsight=hindsight,
            fps=fps,
            cameras=cameras,
            repo_id=repo_id,
        )

    def check_policy(
        self,
        *,
        group: str | None = None,
        policy: str,
        fps: float | None = None,
        units: Literal["degrees", "range"] | None = None,
    ) -> Checked:
        """Compares a LeRobot checkpoint with this robot: features, joint order, units, frame rate, cameras,
        processor files, and statistics against the joints' ranges. It moves nothing, and runs nothing of the
        checkpoint."""
        return self._call("check_policy", Checked, group=group, policy=policy, fps=fps, units=units)

    def run_policy(
        self,
        *,
        group: str | None = None,
        policy: str,
        goal: Sequence[float] | None = None,
        task: str | None = None,
        max_duration: float | None = None,
        tolerance: float | None = None,
        fps: float | None = None,
        units: Literal["degrees", "range"] | None = None,
        dry_run: bool | None = None,
        request_id: str | None = None,
        wait: float | None = None,
        speed: float | None = None,
        max_wait: float | None = None,
    ) -> AnyRunView:
        """Runs a trained LeRobot policy, which must pass check_policy. Each chunk of its actions is smoothed and
        certified with a way to stop. It has `succeeded` once the arm rests at the goal; else it is `stopped` when
        it settles or at max_duration. A dry run certifies the first chunk."""
        return self._call(
            "run_policy",
            AnyRunView,
            group=group,
            policy=policy,
            goal=goal,
            task=task,
            max_duration=max_duration,
            tolerance=tolerance,
            fps=fps,
            units=units,
            dry_run=dry_run,
            request_id=request_id,
            wait=wait,
            speed=speed,
            max_wait=max_wait,
        )

    def lerobot_server_config(self) -> ServerConfig:
        """Which Python and which LeRobot these tools use, and what the operator allows them."""
        return self._call("lerobot_server_config", ServerConfig)

    def lerobot_find_lerobot_roots(
        self, *, search_roots: Sequence[str] | None = None, max_depth: int | None = None, limit: int | None = None
    ) -> CheckoutList:
        """Looks for checkouts on this machine. Only an `allowed` one can be used."""
        return self._call(
            "lerobot_find_lerobot_roots", CheckoutList, search_roots=search_roots, max_depth=max_depth, limit=limit
        )

    def lerobot_use_lerobot_root(self, *, root: str) -> ServerConfig:
        """Makes this server's LeRobot tools use a checkout in a folder that the operator has allowed."""
        return self._call("lerobot_use_lerobot_root", ServerConfig, root=root)

    def lerobot_install_or_update_lerobot(
        self,
        *,
        root: str | None = None,
        ref: str | None = None,
        extras: Sequence[str] | None = None,
        timeout_seconds: float | None = None,
        setup_environment: bool | None = None,
        python: str | None = None,
    ) -> Started:
        """Starts a job that installs a release of LeRobot, with any extras, in the environment that `setup
        --lerobot` makes. It takes minutes and gigabytes. No other tool installs anything."""
        return self._call(
            "lerobot_install_or_update_lerobot",
            Started,
            root=root,
            ref=ref,
            extras=extras,
            timeout_seconds=timeout_seconds,
            setup_environment=setup_environment,
            python=python,
        )

    def lerobot_capabilities(self) -> Capabilities:
        """Its version, commands, extras, examples, and registries of policies, robots and so on, read from its
        source."""
        return self._call("lerobot_capabilities", Capabilities)

    def lerobot_list_commands(self) -> CommandList:
        """Each by its short and its full name. Those that drive a robot are not permitted, unless the operator says
        so."""
        return self._call("lerobot_list_commands", CommandList)

    def lerobot_list_examples(self, *, category: str | None = None) -> ExampleList:
        """The scripts in the checkout that is in use. An installed release has none."""
        return self._call("lerobot_list_examples", ExampleList, category=category)

    def lerobot_build_command(
        self,
        *,
        options: Mapping[str, Any] | None = None,
        extra_args: Sequence[str] | None = None,
        use_uv: bool | None = None,
        command: str,
        cwd: str | None = None,
    ) -> Built:
        """The arguments that lerobot_run_command would run, or the same refusal. It runs nothing."""
        return self._call(
            "lerobot_build_command",
            Built,
            options=options,
            extra_args=extra_args,
            use_uv=use_uv,
            command=command,
            cwd=cwd,
        )

    def lerobot_command_help(
        self,
        *,
        command: str,
        options: Mapping[str, Any] | None = None,
        timeout_seconds: float | None = None,
        use_uv: bool | None = None,
    ) -> Started:
        """A command's own help, in `stdout`. Choose a type in `options`, such as policy.type, to see its options."""
        return self._call(
            "lerobot_command_help",
            Started,
            command=command,
            options=options,
            timeout_seconds=timeout_seconds,
            use_uv=use_uv,
        )

    def lerobot_run_command(
        self,
        *,
        options: Mapping[str, Any] | None = None,
        extra_args: Sequence[str] | None = None,
        use_uv: bool | None = None,
        timeout_seconds: float | None = None,
        background: bool | None = None,
        env: Mapping[str, str] | None = None,
        command: str,
        cwd: str | None = None,
    ) -> Started:
        """Runs a LeRobot command, such as train, as a job. Uploads are off. To train on an export: {"dataset":
        {"repo_id": "local/mcp_robot", "root": ROOT}, "policy": {"type": "act"}, "output_dir": NEW_FOLDER, "steps":
        N}."""
        return self._call(
            "lerobot_run_command",
            Started,
            options=options,
            extra_args=extra_args,
            use_uv=use_uv,
            timeout_seconds=timeout_seconds,
            background=background,
            env=env,
            command=command,
            cwd=cwd,
        )

    def lerobot_run_example(
        self,
        *,
        options: Mapping[str, Any] | None = None,
        extra_args: Sequence[str] | None = None,
        use_uv: bool | None = None,
        timeout_seconds: float | None = None,
        background: bool | None = None,
        env: Mapping[str, str] | None = None,
        example_path: str,
    ) -> Started:
        """Runs a script from lerobot_list_examples as a job, if the operator has allowed the checkout's folder."""
        return self._call(
            "lerobot_run_example",
            Started,
            options=options,
            extra_args=extra_args,
            use_uv=use_uv,
            timeout_seconds=timeout_seconds,
            background=background,
            env=env,
            example_path=example_path,
        )

    def lerobot_job_status(self, *, job_id: str) -> JobView:
        """A job's state, progress and last output, at once. wait_for waits for it."""
        return self._call("lerobot_job_status", JobView, job_id=job_id)

    def lerobot_job_logs(self, *, job_id: str) -> Logs:
        """The last 64 kB of each of a job's outputs."""
        return self._call("lerobot_job_logs", Logs, job_id=job_id)

    def lerobot_cancel_job(self, *, job_id: str) -> JobView:
        """Ends a job with every process that it started, and returns once they have ended."""
        return self._call("lerobot_cancel_job", JobView, job_id=job_id)

    def lerobot_list_jobs(self) -> JobList:
        """This server's jobs, without their output. They end when it does."""
        return self._call("lerobot_list_jobs", JobList)

    def lerobot_inspect_dataset_metadata(
        self,
        *,
        repo_id: str,
        root: str | None = None,
        revision: str | None = None,
        repo_type: Literal["dataset", "bucket"] | None = None,
        force_cache_sync: bool | None = None,
        timeout_seconds: float | None = None,
        use_uv: bool | None = None,
    ) -> Dataset:
        """A LeRobot dataset's format, size and features. It reads the metadata alone."""
        return self._call(
            "lerobot_inspect_dataset_metadata",
            Dataset,
            repo_id=repo_id,
            root=root,
            revision=revision,
            repo_type=repo_type,
            force_cache_sync=force_cache_sync,
            timeout_seconds=timeout_seconds,
            use_uv=use_uv,
        )

    def lerobot_inspect_policy_repo(
        self, *, repo_id: str, revision: str | None = None, include_raw_configs: bool | None = None
    ) -> PolicyRepo:
        """A checkpoint's type, features, weights and processors, and the files that it lacks. It downloads no
        weights. check_policy tells whether it fits the robot."""
        return self._call(
            "lerobot_inspect_policy_repo",
            PolicyRepo,
            repo_id=repo_id,
            revision=revision,
            include_raw_configs=include_raw_configs,
        )

    def lerobot_hf_search_datasets(
        self,
        *,
        query: str | None = None,
        robot: str | None = None,
        tags: Sequence[str] | None = None,
        format: str | None = None,
        task: str | None = None,
        min_episodes: int | None = None,
        max_episodes: int | None = None,
        max_size_gb: float | None = None,
        language_conditioned: bool | None = None,
        simulation: bool | None = None,
        demo_suitable: bool | None = None,
        prefer_lerobot: bool | None = None,
        include_forge_registry: bool | None = None,
        include_hub: bool | None = None,
        sort: Literal["downloads", "likes", "lastModified", "createdAt", "trendingScore"] | None = None,
        limit: int | None = None,
    ) -> FoundList:
        """Searches the Hub for robot datasets. A dataset that does not state its size passes the filters on size."""
        return self._call(
            "lerobot_hf_search_datasets",
            FoundList,
            query=query,
            robot=robot,
            tags=tags,
            format=format,
            task=task,
            min_episodes=min_episodes,
            max_episodes=max_episodes,
            max_size_gb=max_size_gb,
            language_conditioned=language_conditioned,
            simulation=simulation,
            demo_suitable=demo_suitable,
            prefer_lerobot=prefer_lerobot,
            include_forge_registry=include_forge_registry,
            include_hub=include_hub,
            sort=sort,
            limit=limit,
        )

    def lerobot_convert_dataset_to_latest_format(
        self,
        *,
        repo_id: str,
        root: str | None = None,
        branch: str | None = None,
        data_file_size_in_mb: int | None = None,
        video_file_size_in_mb: int | None = None,
        push_to_hub: bool | None = None,
        force_conversion: bool | None = None,
        background: bool | None = None,
        timeout_seconds: float | None = None,
        use_uv: bool | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Started:
        """Converts a LeRobot v2.1 dataset on this machine, as a job. The original is kept beside it, as NAME_old."""
        return self._call(
            "lerobot_convert_dataset_to_latest_format",
            Started,
            repo_id=repo_id,
            root=root,
            branch=branch,
            data_file_size_in_mb=data_file_size_in_mb,
            video_file_size_in_mb=video_file_size_in_mb,
            push_to_hub=push_to_hub,
            force_conversion=force_conversion,
            background=background,
            timeout_seconds=timeout_seconds,
            use_uv=use_uv,
            env=env,
        )

    def lerobot_forge_inspect(
        self,
        *,
        path: str,
        format: str | None = None,
        output: Literal["text", "json"] | None = None,
        quick: bool | None = None,
        deep: bool | None = None,
        samples: int | None = None,
        background: bool | None = None,
        timeout_seconds: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Started:
        """Runs forge's inspection of an RLDS, HDF5, Zarr, MCAP or other dataset. Its answer is in `stdout`."""
        return self._call(
            "lerobot_forge_inspect",
            Started,
            path=path,
            format=format,
            output=output,
            quick=quick,
            deep=deep,
            samples=samples,
            background=background,
            timeout_seconds=timeout_seconds,
            env=env,
        )

    def lerobot_forge_convert(
        self,
        *,
        source: str,
        output: str,
        target_format: str | None = None,
        source_format: str | None = None,
        config_file: str | None = None,
        fps: float | None = None,
        robot_type: str | None = None,
        camera_mapping: Mapping[str, str] | None = None,
        workers: int | None = None,
        fail_on_error: bool | None = None,
        visualize: bool | None = None,
        dry_run: bool | None = None,
        background: bool | None = None,
        timeout_seconds: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Started:
        """Converts between dataset formats with forge, as a job. It never writes over anything."""
        return self._call(
            "lerobot_forge_convert",
            Started,
            source=source,
            output=output,
            target_format=target_format,
            source_format=source_format,
            config_file=config_file,
            fps=fps,
            robot_type=robot_type,
            camera_mapping=camera_mapping,
            workers=workers,
            fail_on_error=fail_on_error,
            visualize=visualize,
            dry_run=dry_run,
            background=background,
            timeout_seconds=timeout_seconds,
            env=env,
        )

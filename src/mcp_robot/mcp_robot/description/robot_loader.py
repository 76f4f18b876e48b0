"""Reads a profile with its URDF and SRDF, and reports each mistake in them with its line."""

import hashlib
from functools import cached_property
from pathlib import Path

from mcp_robot.contracts.world import Pose
from mcp_robot.description.files import read_bytes
from mcp_robot.description.packages import locate
from mcp_robot.description.plugins import ProfilePlugins
from mcp_robot.description.profile_checks import check_limits, check_names, check_stroke, check_targets, check_tools
from mcp_robot.description.srdf import Srdf
from mcp_robot.description.urdf import Urdf
from mcp_robot.description.yaml_file import YamlFile, read_yaml
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.parts.drivers import Driver
from mcp_robot.model.parts.lerobot_arm import LeRobotArm
from mcp_robot.model.parts.profile import Arm, Gripper, Profile
from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.determinism import StableHasher


class LoadedRobot(RobotModel):
    """A robot's model, together with the files that it was read from. A mistake in them is a ConfigError.

    `driver` is a driver's file, whose keys replace the profile's. With `measuring`, the arm may follow loosely.
    """

    urdf: Urdf
    plugins: ProfilePlugins

    def __init__(
        self, path: Path, exact: bool = False, latency: float = 0.0, driver: Path | None = None, measuring: bool = False
    ) -> None:
        self.path, self.driver, self._file = path, driver, YamlFile(path)
        profile = self._file.parse(Profile)
        if (driver or profile.lerobot) and len(profile.parts_of(Arm)) > 1:
            what = "A driver's file" if driver else "The `lerobot` section"
            raise ConfigError(
                f"{what} is for one arm, but {path} has several. Give each arm its own keys in the profile."
            )
        profile = profile.driven_by(read_yaml(driver, Driver)) if driver else profile
        profile = profile.loosened() if measuring else profile
        packages = {name: self._package(folder) for name, folder in profile.packages.items()}
        urdf = Urdf(locate(profile.urdf, path, packages), profile.xacro_arguments, packages)
        self.srdf_path = locate(profile.srdf, path, packages) if profile.srdf else None

        check_names(self._file, profile, urdf)
        self._amend(profile, urdf)
        check_tools(self._file, profile, urdf)
        check_limits(self._file, profile, urdf)
        check_stroke(self._file, profile, urdf)
        super().__init__(profile, urdf, exact, latency, ProfilePlugins(self._file, profile.plugins))
        check_targets(self._file, self)

    def _package(self, folder: str) -> Path:
        if not (found := self.path.parent / Path(folder).expanduser()).is_dir():
            raise self._file.error_about(folder, f"there is no folder {found}. Correct it, if the package has moved.")
        return found.resolve()

    def _amend(self, profile: Profile, urdf: Urdf) -> None:
        """Puts into the URDF what the profile adds to it or takes from it."""
        urdf.remove_shapes(profile.shapeless_links)
        for arm, origin in ((arm, arm.tool_origin) for arm in profile.parts_of(Arm) if arm.tool_origin):
            if arm.tool_frame in urdf.links:
                problem = f"the URDF has {arm.tool_frame} already. Give tool_frame a new name, or remove this."
                raise self._file.error_about("tool_origin", problem)
            pose = Pose(position=origin.position, orientation=origin.orientation)
            urdf.add_frame(arm.tool_frame, origin.link, to_matrix(pose))
        commanded = [joint.name for arm in profile.parts_of(Arm) for joint in arm.joints]
        commanded += [gripper.joint for gripper in profile.parts_of(Gripper)]
        for gripper in profile.parts_of(Gripper):
            for name, multiplier in gripper.mimic.items():
                if name in commanded or not multiplier:
                    problem = f"{name} must be a joint that is not commanded, and must move"
                    raise self._file.error_about("mimic", problem)
                urdf.add_mimic(name, gripper.joint, multiplier)

    def require_lerobot(self) -> LeRobotArm:
        if self.profile.lerobot is None:
            raise ConfigError(f"{self.path} has no `lerobot` section. Is --robot that of an arm that LeRobot drives?")
        return self.profile.lerobot

    @cached_property
    def ignored_pairs(self) -> frozenset[frozenset[str]]:
        pairs = frozenset(map(frozenset, self.profile.ignore_collisions))
        if self.srdf_path is None:
            return pairs
        return pairs | Srdf(self.srdf_path, self.urdf.arguments, self.urdf.packages).disabled_pairs(self.urdf.links)

    @cached_property
    def digest(self) -> str:
        """A hash of everything that decides a plan or a verdict. It does not depend on where the files are."""
        meshes = map(read_bytes, self.urdf.collision_meshes())
        contents = [hashlib.sha256(data).hexdigest() for data in (self.urdf.content(), *meshes)]
        contents += sorted(" ".join(sorted(pair)) for pair in self.ignored_pairs)
        contents += self.plugins.digests
        profile = self.profile.model_dump_json(exclude={"urdf", "srdf", "packages", "plugins"}, exclude_defaults=True)
        return StableHasher().hash((profile, self.exact, self.on_hardware, contents))

"""Profiles and scenes: a mistake is named, and nothing is guessed."""

import json

import jsonschema
import pytest
import yaml

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.errors import ConfigError
from tests.support.core import CONFIG, bodies_of

PROFILE = (CONFIG / "robots" / "panda.yaml").read_text()
SCENE = (CONFIG / "scenes" / "tabletop.yaml").read_text()


def written(tmp_path, text, old="", new="", encoding="utf-8"):
    assert old in text
    path = tmp_path / "my fïle.yaml"
    path.write_bytes(text.replace(old, new, 1).encode(encoding))
    return path


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (", acceleration: 7.5", "", "acceleration: Field required"),
        ("tool_speed:", "tool_sped:", r"tool_sped: There is no such key. Did you mean 'tool_speed'\?$"),
        ("per_speed:", "perspeed:", "Did you mean 'per_speed'"),
        ("acceleration: 7.5}", "acceleration: 7,5}", "as in 7.5"),
        ("acceleration: 7.5}", "acceleration: 430}", "looks like degrees. In radians that is 7.505"),
        ("acceleration: 7.5}", "acceleration: 7.5, upper: 45}", "looks like degrees. In radians that is 0.7854"),
        ("field_of_view: 0.72", "field_of_view: 60", "looks like degrees"),
        ("[1.45, -0.75, 0.85]", "[1450, -750, 850]", r"In metres that is \[1.45, -0.75, 0.85\]"),
        ("tool_speed: 1.7", "tool_speed: 1.7 m/s", "only the number"),
        ("tool_speed: 1.7", "tool_speed: 1:30", "not a number"),
        ("    tool_speed", "\ttool_speed", "not tabs"),
        ("tool_speed: 1.7", "tool_speed: 1.7\n    tool_speed: 17", r"line \d+: 'tool_speed' is given twice"),
        ("tool_speed: 1.7", "tool_speed: 1,7", "as in 1.7"),
        ("tool_speed: 1.7", "tool_speed: .nan", "finite"),
        ("name: panda_joint3", "name: elbow", "no movable joint 'elbow'"),
        ("tool_frame: panda_hand_tcp", "tool_frame: tcp", "no link 'tcp'"),
        ("max_force: 100.0", "max_force: 150.0", "max_force"),
        (
            "extended: [0.0, 0.0, 0.0, -0.1",
            "extended: [0.0, 0.0, 0.0, -90",
            "'extended' puts panda_joint4 at -90.*degrees",
        ),
        ("safe_target: ready", "safe_target: bed", "'bed'"),
        ("panda.urdf", "missing.urdf", "cannot find"),
        ("controller: arm", "controller: /arm", "not a relative ROS name"),
        ("format: 1", "format: 2", "format"),
        ("parts:", "safety: {collision_check: false}\nparts:", "collision_check"),
        ("parts:", "safety: {clearance: 0}\nparts:", "clearance"),
        ("parts:", "parts: [", r"line \d+"),
    ],
)
def test_a_bad_profile_names_its_cause(tmp_path, old, new, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        LoadedRobot(written(tmp_path, PROFILE, old, new))
    assert "my fïle.yaml" in str(raised.value)
    # These are about a whole part, about another file, or go unnoticed until a later line.
    if not any(word in new for word in ("bed", "missing.urdf", "parts: [", "17")):
        assert f"line {PROFILE[: PROFILE.index(old)].count('\n') + 1}:" in str(raised.value)


def test_a_limit_that_the_urdf_lacks_fails_configuration(tmp_path):
    urdf = bodies_of().robot.urdf.path.read_text()
    (tmp_path / "robot.urdf").write_text(urdf.replace('velocity="2.175"', 'velocity="0"', 1))
    with pytest.raises(ConfigError, match="panda_joint1 has no velocity limit"):
        LoadedRobot(written(tmp_path, PROFILE, bodies_of().robot.profile.urdf, "robot.urdf"))


def test_a_profile_can_tighten_a_limit_but_not_loosen_it(tmp_path):
    robot = LoadedRobot(written(tmp_path, PROFILE, "acceleration: 15.0}", "acceleration: 15.0, velocity: 1, upper: 9}"))
    assert (robot.group().velocity[0], robot.group().upper[0]) == (1.0, 2.8973)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("utf-8", " \t\r\n")]
)
def test_a_profile_is_the_same_robot_however_and_wherever_it_is_saved(tmp_path, encoding, newline):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    path = written(tmp_path, mark + PROFILE.replace("\n", newline), "at_rest: 0.001", "at_rest:\xa01e-3", encoding)
    assert LoadedRobot(path).digest == bodies_of().robot.digest


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("name: egg", "name: cube", "'cube': another object"),
        ("name: egg", "name: panda_hand", "link of the robot"),
        ("size: [0.022]", "size: [0.022, 0.03]", r"line \d+: the size of a sphere is \[radius\]"),
        ("size: [0.022]", "size: [-0.022]", r"line \d+: size: Input should be greater"),
        ("size: [0.022]", "size: [22]", "looks like millimetres"),
        ("size: [0.022]", "size: [4.4]", "looks like millimetres"),
        ("[0.45, 0.3, 0.025]", "[0,45, 0.3]", "decimal comma.*0.45"),
        ("mass: 0.1", "orientation: [0, 0, 90]", "quaternion .* not angles"),
        ("name: egg", "name: 7", "in quotes"),
        ("max_force:", "max_froce:", "max_froce"),
        ("wall: 0.005", "wall: 0.1", "wall needs a box"),
        ("mass: 0.1", "orientation: [0, 0, 90, 0]", "unit quaternion"),
        ("tf_frame: egg", "tf_frame: egg\n    pose_topic: egg", "not both"),
        ("tf_frame: egg", "tf_frame: cube", "'cube' is elsewhere, but has the same source of its pose"),
        ("max_force: 5.0", 'max_force: "nan"', "'nan' is not a number"),
        ("shape: box", "shape: Bx", "shape: Input should be"),
        ("max_force: 5.0", "max_force:", r"line \d+: max_force has no value"),
    ],
)
def test_a_bad_scene_names_its_cause(tmp_path, old, new, cause):
    with pytest.raises(ConfigError, match=cause):
        load_scene(written(tmp_path, SCENE, old, new), bodies_of().robot)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shape: box", "shape: Box"),
        ("wall: 0.005", 'wall: "0.005"'),
        ("graspable: true", 'graspable: "True"'),
        ("[0.5, -0.05, 0.02]", "{x: 0.5, y: -0.05, z: 0.02}"),
        ("size: [0.022]", 'size: "[0.022]"'),
    ],
)
def test_what_has_one_reading_gives_the_same_scene(tmp_path, old, new):
    robot = bodies_of().robot
    assert load_scene(written(tmp_path, SCENE, old, new), robot) == load_scene(written(tmp_path, SCENE), robot)


def test_what_has_one_reading_gives_the_same_robot(tmp_path):
    text = PROFILE.replace("kind: arm", "kind: Arm").replace("tool_speed: 1.7", "tool_speed: '1.7'")
    assert LoadedRobot(written(tmp_path, text)).digest == bodies_of().robot.digest


@pytest.mark.parametrize("kind", ["robot", "scene", "driver"])
def test_the_published_schema_takes_the_bundled_files_and_no_misspelt_key(kind):
    schema = json.loads((CONFIG / "schemas" / f"{kind}.json").read_text())
    for file in (CONFIG / f"{kind}s").glob("*.yaml"):
        jsonschema.validate(content := yaml.safe_load(file.read_text()), schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(content | {"formt": 1}, schema)


def test_the_empty_scene_has_only_the_ground_of_a_robot_that_stands():
    names = {
        name: [item.object.name for item in load_scene(CONFIG / "scenes" / "empty.yaml", bodies_of(name).robot)]
        for name in ("panda", "talos")
    }
    assert names == {"panda": [], "talos": ["ground"]}

"""URDFs as people save them, and as they mistype them."""

import pytest

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError
from tests.support.core import CONFIG, bodies_of

PANDA = bodies_of().robot
TEXT = PANDA.urdf.path.read_text()


def robot_with(folder, text, encoding="utf-8", name="mön robot.urdf"):
    (folder / name).write_bytes(text.encode(encoding))
    (folder / "robot.yaml").write_text((CONFIG / "robots" / "panda.yaml").read_text().replace(PANDA.profile.urdf, name))
    return LoadedRobot(folder / "robot.yaml")


@pytest.mark.parametrize("name", ["mön robot.urdf", "mön robot.xacro"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-8", " \t\r\n")])
def test_it_is_the_same_robot_however_it_is_saved(tmp_path, name, encoding, newline):
    assert '"0 0 0.333"' in TEXT
    text = f"\n{TEXT}\n".replace('"0 0 0.333"', '" 0.0 0  333e-3"').replace("\n", newline)
    assert robot_with(tmp_path, text, encoding, name).digest == PANDA.digest
    assert robot_with(tmp_path, text.replace("333e", "334e"), encoding, name).digest != PANDA.digest


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"0 0 0.333"', '"0 0 0,333"', "joint panda_joint1: xyz .* as in 0 0 0.333"),
        ('"0 0 0.333"', '"0 0 333"', "looks like millimetres"),
        ('upper="2.8973"', 'upper="166"', "looks like degrees. In radians that is 2.897"),
        ('rpy="0 0 0"', 'rpy="0 0 90"', "looks like degrees"),
        ('rpy="0 0 0"', 'ryp="0 0 1"', "Did you mean 'rpy'"),
        ('velocity="2.175"', 'velocty="2.175"', "Did you mean 'velocity'"),
        ('velocity="2.175"', 'velocity="2.175" velocity="9"', "duplicate attribute"),
        ("<collision>", "<colision/><collision>", "Did you mean 'collision'"),
        ('<axis xyz="0 0 1"', '<axis xyz="0 1 0"/><axis xyz="0 0 1"', "given twice"),
        ('<link name="panda_link1"', '<link name="panda_link0"', "link panda_link0: <link> is given twice"),
    ],
)
def test_a_slip_is_told_with_its_line(tmp_path, old, new, cause):
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    with pytest.raises(ConfigError, match=f"mön robot.urdf, line {line}: .*{cause}"):
        robot_with(tmp_path, TEXT.replace(old, new, 1))


def test_every_example_robot_is_read_or_refused_with_its_cause():
    files, read = sorted(PANDA.urdf.path.parents[2].rglob("*.urdf")), 0
    for file in files:
        try:
            Urdf(file).collisions()
            read += 1
        except ConfigError as error:
            assert str(error).startswith(str(file))
    assert read > 0.8 * len(files) > 40

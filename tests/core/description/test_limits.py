"""Every file that a user writes has a limit, and is refused as soon as it passes it."""

import os
from pathlib import Path

import pytest

from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts import file_limits
from mcp_robot_lerobot import options
from tests.support.core import bodies_of, codes
from tests.support.small_arms import arm, small, written

ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(11)
)
ENTITIES = '<!ENTITY e0 "xxxxxxxxxx">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
BALL = '<collision><geometry><sphere radius="1"/></geometry></collision>'


def balls(count):
    return "format: 1\nobjects:\n- &ball {name: b, shape: sphere, size: [0.1], position: [0, 0, 0]}\n" + "".join(
        f"- {{<<: *ball, name: b{index}}}\n" for index in range(count - 1)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ALIASES, "line 5: too_large: .* 50,000 values"),
        ("a: &a [*a]", "too_large: .* contains itself"),
        ("[" * 5000, "too_large: .* 32 levels"),
        ("#" * 2**21, "too_large: .* 1,048,576 bytes"),
        ("a: " + "9" * 5000, "too_large: .* in one value"),
        (balls(MAX_OBJECTS + 1), "objects: too_large: .* 500"),
    ],
    ids=["aliases", "circular", "deep", "bytes", "value", "objects"],
)
def test_a_scene(tmp_path, text, cause):
    (file := tmp_path / "scene.yaml").write_text(text)
    with pytest.raises(ConfigError, match=f"scene.yaml.*{cause}"):
        load_scene(file, bodies_of().robot)


def test_a_full_scene_that_uses_aliases_is_read(tmp_path):
    (file := tmp_path / "scene.yaml").write_text(balls(MAX_OBJECTS))
    assert len(load_scene(file, bodies_of().robot)) == MAX_OBJECTS


def test_a_profile_a_driver_and_an_srdf(tmp_path):
    (file := tmp_path / "bomb.yaml").write_text(ALIASES)
    for read in (
        lambda: LoadedRobot(file),
        lambda: LoadedRobot(Path("/dev/zero")),
        lambda: LoadedRobot(bodies_of().robot.path, driver=file),
    ):
        with pytest.raises(ConfigError, match="too_large"):
            read()
    (tmp_path / "deep.srdf").write_text("<a>" * 100)
    with pytest.raises(ConfigError, match=r"deep\.srdf: too_large"):
        small(tmp_path, arm("left"), srdf="deep.srdf")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'<!DOCTYPE robot [{ENTITIES}]><robot name="r">&e9;</robot>', "characters"),
        ("<a>" * 5000, "levels"),
        (f"<robot>{''.join(f'<link name="{n}"/>' for n in range(501))}</robot>", "500 links"),
        (f'<robot><link name="a">{BALL * 501}</link></robot>', "500 collision shapes"),
        (XACRO.format('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'), "calls itself"),
        (XACRO.format("""<xacro:property name="p" value="${'x' * 10**10}"/><link name="${p}"/>"""), "MiB"),
        (XACRO.format('<xacro:property name="p" value="${9**9**9}"/><link name="${p}"/>'), "1 seconds"),
    ],
    ids=["entities", "deep", "links", "shapes", "recursion", "memory", "time"],
)
def test_a_urdf(tmp_path, monkeypatch, text, cause):
    if "9**9" in text:
        monkeypatch.setattr(file_limits, "MAX_XACRO_SECONDS", 1)
    (file := tmp_path / "robot.urdf").write_text(text)
    with pytest.raises(ConfigError, match=f"robot.urdf: too_large: .*{cause}"):
        Urdf(file)


def test_an_option_for_lerobot():
    with pytest.raises(Refusal) as raised:
        options.meaning("{" + ", ".join(ALIASES.splitlines()) + "}")
    assert codes(raised.value.violations) == {"too_large"}
    assert options.meaning(str(list(range(5000)))) == list(range(5000))


def test_a_mesh(tmp_path):
    (mesh := tmp_path / "huge.obj").touch()
    os.truncate(mesh, file_limits.MAX_MESH_BYTES + 1)
    forearm = '<collision><geometry><mesh filename="huge.obj"/></geometry></collision>'
    with pytest.raises(ConfigError, match=r"huge\.obj: too_large"):
        LoadedRobot(written(tmp_path, arm("left", forearm=forearm))).urdf.collisions()

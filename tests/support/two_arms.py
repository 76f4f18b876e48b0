"""Two Pandas on one table, made from the vendor's URDF and SRDF of one."""

import copy
from xml.etree import ElementTree

import yaml

from tests.support.core import CONFIG, bodies_of

# Each arm faces along x, and stands this far along y.
PLACES = {"left": 0.35, "right": -0.35}
_NAMING = ("name", "link", "joint", "link1", "link2")


def _renamed(element, group):
    element = copy.deepcopy(element)
    for part in element.iter():
        part.attrib |= {key: part.get(key).replace("panda", group) for key in _NAMING if part.get(key)}
    return element


def _urdf():
    one, both = (
        bodies_of().robot.urdf.resolved(),
        ElementTree.fromstring('<robot name="two"><link name="world"/></robot>'),
    )
    for group, y in PLACES.items():
        both.extend(_renamed(element, group) for element in one if element.tag in ("link", "joint"))
        mount = f'<parent link="world"/><child link="{group}_link0"/><origin xyz="0 {y} 0"/>'
        both.append(ElementTree.fromstring(f'<joint name="{group}_mount" type="fixed">{mount}</joint>'))
    return both


def _srdf():
    pairs, both = (
        ElementTree.parse(bodies_of().robot.srdf_path).findall("disable_collisions"),
        ElementTree.Element("robot"),
    )
    both.extend(_renamed(pair, group) for group in PLACES for pair in pairs)
    return both


def _parts(arm, gripper, group):
    arm, gripper = (yaml.safe_load(yaml.safe_dump(part).replace("panda", group)) for part in (arm, gripper))
    for settings, key in (
        (arm, "controller"),
        (arm["streaming"], "controller"),
        (arm, "wrench_topic"),
        (gripper, "controller"),
    ):
        settings[key] = f"{group}_{settings[key]}"
    return arm | {"name": group}, gripper | {"name": f"{group}_hand"}


def write_two_arms(folder):
    """Writes the robot's files, and returns its profile's path. Its default scene is `scene.yaml` in that folder.

    That has a `cube` in front of the right arm, an `egg` in front of the left one, and a `bin` between them.
    """
    ElementTree.ElementTree(_urdf()).write(folder / "two.urdf")
    ElementTree.ElementTree(_srdf()).write(folder / "two.srdf")
    scene = yaml.safe_load((CONFIG / "scenes" / "tabletop.yaml").read_text())
    table, cube, egg, container = scene["objects"]
    table["size"][1], cube["position"][1], egg["position"][1], container["position"][1] = 1.8, -0.4, 0.4, 0.0
    (folder / "scene.yaml").write_text(yaml.safe_dump(scene))
    profile = yaml.safe_load((CONFIG / "robots" / "panda.yaml").read_text())
    arm, gripper, camera = profile["parts"]
    profile |= {"name": "two_pandas", "urdf": "two.urdf", "srdf": "two.srdf", "base_frame": "world"}
    profile["parts"] = [*(part for group in PLACES for part in _parts(arm, gripper, group)), camera]
    (path := folder / "two_pandas.yaml").write_text(yaml.safe_dump(profile | {"default_scene": "scene.yaml"}))
    return path

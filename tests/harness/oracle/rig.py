"""A robot in MuJoCo with a table, a payload and a stock of obstacles that a case can place."""

import sysconfig
from functools import cache, cached_property
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import yaml

_SHARE = Path(sysconfig.get_path("purelib")) / "cmeel.prefix" / "share"
_PROFILES = Path(__file__).parents[3] / "config" / "robots"
SENSING_RANGE = 0.035
STOCK = {
    "table": ("box", (1.3, 1.3, 0.1)),
    "rod": ("cylinder", (0.4, 0.001)),
    "sheet": ("box", (0.2, 0.2, 0.002)),
    "crate": ("box", (0.1, 0.15, 0.2)),
    "ball": ("sphere", (0.04,)),
    "bead": ("sphere", (0.002,)),
    "egg": ("sphere", (0.022,)),
    "cube": ("box", (0.04, 0.04, 0.04)),
}
PAYLOAD = ("box", (0.04, 0.04, 0.06))
PAYLOAD_OFFSET = (0.0, 0.0, 0.02)
# The SRDFs disable these, though they overlap when the wrist is bent far.
WRIST_PAIRS = ({"panda_link5", "panda_link7"}, {"panda_link5", "panda_hand"}, {"arm_left_5_link", "wrist_left_ft_link"})


def _add_geom(body, shape, size):
    half = {"box": np.divide(size, 2), "cylinder": (size[-1], size[0] / 2, 0), "sphere": (size[0], 0, 0)}[shape]
    body.add_geom(type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.upper()}"), size=half)


def _joints_above(carriers, link):
    """`carriers` has the joint that carries each link."""
    joint = carriers.get(link)
    return set() if joint is None else {joint.get("name"), *_joints_above(carriers, joint.find("parent").get("link"))}


class Rig:
    def __init__(self, name, with_payload):
        self.profile = yaml.safe_load((_PROFILES / f"{name}.yaml").read_text())
        self.parts = {part["kind"]: part for part in self.profile["parts"]}
        self.arm = self.parts["arm"]
        self.names = [joint["name"] for joint in self.arm["joints"]]
        urdf = ElementTree.fromstring(self._read("urdf").replace("package://", f"{_SHARE}/"))
        limits = [urdf.find(f"joint[@name='{joint}']/limit") for joint in self.names]
        self.lower, self.upper, self.velocity, self.torque = (
            np.array([float(limit.get(key)) for limit in limits]) for key in ("lower", "upper", "velocity", "effort")
        )
        self.acceleration = np.array([joint["acceleration"] for joint in self.arm["joints"]])
        self.model = model = self._compile(urdf, with_payload)
        self.data = mujoco.MjData(model)
        self.qpos = np.array([model.joint(joint).qposadr[0] for joint in self.names])
        self.dofs = np.array([model.joint(joint).dofadr[0] for joint in self.names])
        self.tool = model.body(self.arm["tool_frame"]).id
        self.fingers = self.parts.get("gripper", {}).get("fingers", [])
        self.body_names = [model.body(body).name for body in model.geom_bodyid]
        self.moves = self.levers.any(axis=1).tolist()
        self._boxes = np.flatnonzero((model.geom_type == mujoco.mjtGeom.mjGEOM_BOX) & self.moves)
        for joint, value in self.profile.get("posture", {}).items():
            self.data.joint(joint).qpos = value

    def _read(self, key):
        return (_SHARE / self.profile[key].removeprefix("package://")).read_text()

    def _compile(self, urdf, with_payload):
        for parent in urdf.iter():
            for child in [child for child in parent if child.tag in ("visual", "mimic", "dynamics")]:
                parent.remove(child)
        options = {
            "fusestatic": "false",
            "strippath": "false",
            "balanceinertia": "true",
            "boundmass": "1e-9",
            "boundinertia": "1e-12",
        }
        ElementTree.SubElement(ElementTree.SubElement(urdf, "mujoco"), "compiler", options)
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_FILTERPARENT | mujoco.mjtDisableBit.mjDSBL_MULTICCD
        links = {link.get("name") for link in urdf.findall("link")}
        carriers = {joint.find("child").get("link"): joint for joint in urdf.findall("joint")}
        for entry in ElementTree.fromstring(self._read("srdf")).findall("disable_collisions"):
            one, other = pair = entry.get("link1"), entry.get("link2")
            # An SRDF is not believed for links that have more than two of the arm's joints between them.
            between = (_joints_above(carriers, one) ^ _joints_above(carriers, other)).intersection(self.names)
            if set(pair) <= links and len(between) <= 2 and set(pair) not in WRIST_PAIRS:
                spec.add_exclude(bodyname1=one, bodyname2=other)
        if "stance" in self.parts:
            spec.body(self.profile["base_frame"]).add_freejoint()
        for name, (shape, size) in STOCK.items():
            _add_geom(spec.worldbody.add_body(name=name, mocap=True), shape, size)
        if with_payload:
            _add_geom(spec.body(self.arm["tool_frame"]).add_body(name="payload", pos=PAYLOAD_OFFSET), *PAYLOAD)
            for finger in self.parts["gripper"]["fingers"]:
                spec.add_exclude(bodyname1="payload", bodyname2=finger)
        for geom in spec.geoms:
            # Contacts then list every pair within range, whether a pair's margin is its geoms' sum or their larger.
            geom.margin = SENSING_RANGE
        return spec.compile()

    def arrange(self, obstacles, width, payload_mass):
        """`obstacles` maps names in the stock to a position and an [x, y, z, w] orientation."""
        for index, name in enumerate(STOCK):
            position, (x, y, z, w) = obstacles.get(name, ((50.0 + 5 * index, 0, 0), (0, 0, 0, 1)))
            self.data.mocap_pos[index], self.data.mocap_quat[index] = position, (w, x, y, z)
        self._placed_boxes = self.geoms(*(name for name in obstacles if STOCK[name][0] == "box"))
        self.open_to(width)
        if payload_mass:
            body = self.model.body("payload")
            body.inertia *= payload_mass / body.mass[0]
            body.mass = payload_mass

    def open_to(self, width):
        for finger in self.fingers:
            self.data.qpos[self.model.jnt_qposadr[self.model.body(finger).jntadr[0]]] = width / 2

    def pose(self, positions):
        self.data.qpos[self.qpos] = positions
        mujoco.mj_kinematics(self.model, self.data)

    def distance(self, first, second, within=SENSING_RANGE):
        """The signed distance between two geoms, and their nearest points."""
        points = np.zeros(6)
        return mujoco.mj_geomDistance(self.model, self.data, first, second, within, points), points.reshape(2, 3)

    def near_pairs(self, within=SENSING_RANGE):
        """Pairs of geoms within range, the robot's first."""
        mujoco.mj_collision(self.model, self.data)
        names, contacts = self.body_names, self.data.contact
        pairs = {(b, a) if names[a] in STOCK else (a, b) for a, b in contacts.geom[contacts.dist < within].tolist()}
        # MuJoCo's contacts miss some pairs of boxes that do not yet touch, so those are found here.
        for obstacle in self._placed_boxes:
            local = (self.data.geom_xpos[self._boxes] - self.data.geom_xpos[obstacle]) @ self.data.geom_xmat[
                obstacle
            ].reshape(3, 3)
            outside = np.linalg.norm(np.maximum(np.abs(local) - self.model.geom_size[obstacle], 0.0), axis=1)
            pairs |= {
                (box, obstacle) for box in self._boxes[outside < self.model.geom_rbound[self._boxes] + within].tolist()
            }
        return sorted((a, b) for a, b in pairs if names[a] not in STOCK and self.moves[a] + self.moves[b])

    @cache  # noqa: B019 - rigs are never freed
    def geoms(self, *bodies):
        return [geom for geom, name in enumerate(self.body_names) if name in bodies]

    @cached_property
    def levers(self):
        """[geom, joint]: a generous bound on the lever, from the lengths of the links in between; 0 if unmoved."""
        model = self.model
        levers = np.zeros((model.ngeom, len(self.names)))
        for geom, body in enumerate(model.geom_bodyid):
            length = np.linalg.norm(model.geom_pos[geom]) + model.geom_rbound[geom] + 0.04
            while body:
                levers[geom, model.dof_bodyid[self.dofs] == body] = length
                length, body = length + np.linalg.norm(model.body_pos[body]), model.body_parentid[body]
        return levers


@cache
def rig_of(name, with_payload=False):
    return Rig(name, with_payload)

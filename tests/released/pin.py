"""Pins a release: its tools' schemas, and a home folder that it wrote.

From a checkout of that release: ./run python -m tests.released.pin FOLDER
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot_bridge.tools import lerobot_tools, robot_tools
from tests.support.core import CONFIG, ROOT
from tests.support.stack import running

SINE = ROOT / "src" / "mcp_robot" / "mcp_robot" / "controllers" / "examples" / "sine.wat"


def without_descriptions(node):
    if isinstance(node, list):
        return [without_descriptions(entry) for entry in node]
    if not isinstance(node, dict):
        return node
    return {k: without_descriptions(v) for k, v in node.items() if not (k == "description" and isinstance(v, str))}


def pin_tools(file):
    """One line for each form of a tool, with the robots that are offered that form."""
    offered = {path.stem: robot_tools(LoadedRobot(path)) for path in sorted((CONFIG / "robots").glob("*.yaml"))}
    forms = defaultdict(list)
    for robot, tools in (offered | {None: lerobot_tools()}).items():
        for name, tool in tools.items():
            listing = tool.listing()
            schemas = {"input": listing.input_schema, "output": listing.output_schema}
            forms[name, json.dumps(without_descriptions(schemas))].append(robot)
    lines = [{"name": name, "robots": robots, **json.loads(schemas)} for (name, schemas), robots in forms.items()]
    file.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def run_an_arm(home):
    with running(home, "--pace", 4) as stack:
        agent = stack.agent
        agent.do("move_to_joints", positions={"panda_joint1": 0.2}, request_id="turn")
        assert agent("set_gripper", width=0.0, force=150)["status"] == "rejected"
        assert agent("submit_task", instruction="juggle the egg")["status"] == "rejected"
        slow = agent("move_to_joints", positions={"panda_joint1": -1.0}, speed=0.05, wait=0.2)
        agent("stop")
        assert agent("wait_for", id=slow["id"])["status"] == "stopped"
        sine = agent("deploy_controller", code=SINE.read_text(), max_duration=0.5)
        assert agent("wait_for", id=sine["id"])["status"] == "stopped"
        agent("list_episodes")


def run_a_kinematic_arm(home):
    with running(home, "--mode", "kinematic") as stack:
        agent = stack.agent
        plan = agent("submit_task", instruction="pick up the cube")
        for chunk in plan["chunks"][:2]:
            agent.do("execute_chunk", plan_id=plan["plan_id"], chunk_id=chunk["chunk_id"])
        agent.do("execute_plan", plan_id=plan["plan_id"])
        assert agent("execute_plan", plan_id=plan["plan_id"])["cached"]
        agent.do("reset_scene")
        plan = agent("submit_task", steps=[{"skill": "move_to_pose", "position": [0.5, y, 0.3]} for y in (-0.2, 0.2)])
        agent.do("execute_chunk", plan_id=plan["plan_id"], chunk_id=plan["chunks"][0]["chunk_id"])
        agent.do("add_object", name="ball", shape="sphere", size=[0.02], position=[0.52, 0.0, 0.3])
        assert agent.do("execute_plan", plan_id=plan["plan_id"])["outcomes"][-1]["replanned"]
        agent.do("reset_scene")
        assert agent("move_to_joints", positions={"panda_joint1": 0.1}, dry_run=True)["status"] == "certified"
        agent("list_episodes")


def run_a_drone(home):
    with running(home, "--robot", "quadrotor", "--pace", 0) as stack:
        assert stack.agent("submit_task", steps=[{"skill": "takeoff"}, {"skill": "land"}])["status"] == "planned"


def pin_home(folder):
    """The checkout's path becomes /opt/mcp-robot, and what is not a stored format is left behind."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for run in (run_an_arm, run_a_kinematic_arm, run_a_drone):
            run(home)
        for kept in ("episodes", "streams"):
            shutil.copytree(home / kept, folder / kept)
        with closing(sqlite3.connect(home / "journal.sqlite3", isolation_level=None)) as database:
            for table, column in (("plans", "made_with"), ("events", "detail")):
                database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '/opt/mcp-robot')", (str(ROOT),))
            database.execute("VACUUM")
        shutil.copy(home / "journal.sqlite3", folder)


if __name__ == "__main__":
    (output := Path(sys.argv[1])).mkdir()
    pin_tools(output / "tools.jsonl")
    pin_home(output / "home")

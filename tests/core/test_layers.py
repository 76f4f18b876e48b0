"""Who may import whom."""

import ast
import re

import pytest

from tests.support.core import ROOT

CORE = ROOT / "src" / "mcp_robot" / "mcp_robot"


CORE_ORDER = (
    *("errors", "contracts", "runtime", "kernels", "model", "safety"),
    *("description", "world", "controllers", "planning", "learning", "history", "stack", "api"),
)
# A package may import only from the layers below its own.
LAYERS = ("", "interfaces lerobot", "ros bridge", "nodes", "control moveit", "twin driver", "bringup")


def imports_of(path):
    files = [path] if path.is_file() else sorted(path.rglob("*.py"))
    assert files
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    return {node.module for node in nodes if isinstance(node, ast.ImportFrom)} | {
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    }


@pytest.mark.parametrize(
    ("path", "forbidden"),
    [
        (CORE, r"rclpy|\w+_msgs|mcp_robot_"),
        (CORE / "controllers", r"mcp_robot\.planning"),
        (ROOT / "tests" / "harness" / "filter_fuzz" / "referee.py", r"mcp_robot|pinocchio|coal|tests\.support"),
        (CORE / "planning", r"(time|datetime|random|threading|secrets|uuid)$"),
        (ROOT / "tests" / "harness" / "oracle" / "judge.py", r"mcp_robot|pinocchio|coal|tests\.support"),
        (ROOT / "tests" / "harness" / "oracle" / "rig.py", r"mcp_robot|pinocchio|coal|tests\.support"),
    ],
    ids=[
        "the core has no ROS",
        "the filter shares no planning code",
        "referee",
        "tiers are pure",
        "judge",
        "rig",
    ],
)
def test_imports(path, forbidden):
    assert [name for name in imports_of(path) if re.match(forbidden, name)] == []


def test_the_cores_packages_import_only_those_before_them():
    assert {path.stem for path in CORE.iterdir() if not path.name.startswith(("_", "py.typed"))} == set(CORE_ORDER)
    for index, package in enumerate(CORE_ORDER):
        path = CORE / package if (CORE / package).is_dir() else CORE / f"{package}.py"
        imported = {name.split(".")[1] for name in imports_of(path) if name.startswith("mcp_robot.")}
        assert imported <= set(CORE_ORDER[: index + 1]), package


@pytest.mark.parametrize(
    "package", sorted(path.parent for path in (ROOT / "src").glob("*/setup.py")), ids=lambda path: path.name
)
def test_each_package_declares_the_ros_packages_that_it_uses(package):
    declared = set(re.findall(r"<exec_depend>(.*)</", (package / "package.xml").read_text()))
    imported = {name.partition(".")[0] for name in imports_of(package / package.name)} - {package.name}
    if package.name == "mcp_robot_bringup":
        imported |= set(re.findall(r"package: (\w+)", (ROOT / "config" / "graph.yaml").read_text()))
    # It comes with Franka's driver, and rosdep does not know it.
    imported.discard("franka_msgs")
    ros = r"rclpy|ament_index_python|\w+_(msgs|interfaces)|mcp_robot\w*"
    assert {name for name in imported if re.fullmatch(ros, name)} == {
        name for name in declared if re.fullmatch(ros, name)
    }


def test_packages_import_only_from_the_layers_below():
    level = {f"mcp_robot_{name}".rstrip("_"): n for n, layer in enumerate(LAYERS) for name in layer.split(" ")}
    for package in (path.parent.name for path in (ROOT / "src").glob("*/setup.py")):
        imported = {name.partition(".")[0] for name in imports_of(ROOT / "src" / package / package)} - {package}
        assert [name for name in imported if name.startswith("mcp_robot") and level[name] >= level[package]] == []


def test_only_lerobots_workers_import_it():
    for file in (ROOT / "src").glob("*/*/**/*.py"):
        heavy = [name for name in imports_of(file) if re.match(r"(torch|lerobot)\b", name)]
        assert not heavy or file.parent.name == "workers", file


# These are attributes that rclpy does not document, and any private attribute but those of `self`, `super()` and `os`.
PRIVATE_ATTRIBUTE = (
    r".*\.(handle|msg_type|srv_type|callback_group|raw|get_pending_request|_state_machine)|service\.callback"
    r"|(?!(self|super\(\)|os)\.\w+$).*\._[a-z]\w*"
)


def private_rclpy_in(source):
    """Only a file that imports rclpy or a base class of the nodes is looked at."""
    if not re.search(r"(from|import) (rclpy|mcp_robot_ros\.(lifecycle|component_node))", source):
        return []
    nodes = list(ast.walk(ast.parse(source)))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    attributes = [ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)]
    return [line for line in imports if re.match(r"\w+ rclpy.*\b(impl\b|_)", line)] + [
        name for name in attributes if re.fullmatch(PRIVATE_ATTRIBUTE, name)
    ]


def test_rclpys_private_parts_are_used_in_one_module():
    files = (ROOT / "src").glob("*/*/**/*.py")
    found = {file.name: uses for file in files if (uses := private_rclpy_in(file.read_text()))}
    assert list(found) == ["rclpy_internals.py"], found

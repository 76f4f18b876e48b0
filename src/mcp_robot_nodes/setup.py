from setuptools import find_packages, setup

NAME = "mcp_robot_nodes"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "adapter = mcp_robot_nodes.adapter.node:main",
            "decomposer = mcp_robot_nodes.decomposer:main",
            "encoder = mcp_robot_nodes.encoder:main",
            "learner = mcp_robot_nodes.learner.node:main",
            "manager = mcp_robot_nodes.manager:main",
            "mapper = mcp_robot_nodes.mapper:main",
            "orchestrator = mcp_robot_nodes.orchestrator:main",
            "planner = mcp_robot_nodes.planner:main",
            "verifier = mcp_robot_nodes.verifier:main",
            "visualizer = mcp_robot_nodes.visualizer.node:main",
            "wasm_controller = mcp_robot_nodes.wasm_controller:main",
            "world = mcp_robot_nodes.world:main",
        ]
    },
)

from glob import glob

from setuptools import find_packages, setup

NAME = "mcp_robot_bringup"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/drivers", glob("config/drivers/*.yaml")),
        (f"share/{NAME}/config/robots", glob("config/robots/*.*")),
        (f"share/{NAME}/config/schemas", glob("config/schemas/*.json")),
        (f"share/{NAME}/config/scenes", glob("config/scenes/*.yaml")),
    ],
    entry_points={
        "console_scripts": [
            "mcp-robot = mcp_robot_bringup.cli:main",
        ]
    },
)

from setuptools import find_packages, setup

NAME = "mcp_robot"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    package_data={NAME: ["py.typed", "controllers/examples/*.wat", "history/report/*.css", "kernels/*.cpp"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
)

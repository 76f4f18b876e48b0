"""Packages that only a real ROS installation has."""

import importlib.util
import os

import pytest
from ament_index_python import get_packages_with_prefixes


def is_installed(module):
    found = importlib.util.find_spec(module) is not None
    assert found or not os.environ.get("MCP_ROBOT_FULL_ROS"), f"{module} is missing from the full installation"
    return found


def needs(module):
    return pytest.mark.skipif(not is_installed(module), reason=f"{module} is not installed: source ROS 2 Jazzy with it")


def has_package(name):
    """Of ROS, whether or not it has a Python module."""
    return name in get_packages_with_prefixes()


def needs_package(name):
    return pytest.mark.skipif(not has_package(name), reason=f"the ROS package {name} is not installed")

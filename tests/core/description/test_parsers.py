"""What YAML's values mean in each kind of file, and how YAML and XML are decoded."""

import math
from typing import Any

import pytest
from pydantic import RootModel

from mcp_robot.description.profile_generator.ros_files import read_ros_yaml
from mcp_robot.description.spellings import as_meant
from mcp_robot.description.xacro_file import read_description
from mcp_robot.description.yaml_file import read_yaml
from mcp_robot.description.yaml_parser import as_yaml
from mcp_robot.errors import ConfigError

XML = '\n\n<?xml version="1.0" encoding="utf-8"?>\n<!-- 30° -->\n<robot name="mön &amp; co"/>\n'


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (file := tmp_path / "saved").write_bytes(text.encode(encoding))
        return file

    return save


def content_of(file):
    return read_yaml(file, RootModel[Any]).root


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("[yes, No, on, OFF, y, n, ~]", [True, False, True, False, "y", "n", None]),
        ("[010, 08, 1e-3, .5e3, -.5, 1_0, 0x1, 1:30]", [10, 8, 0.001, 500.0, -0.5, "1_0", "0x1", "1:30"]),
        ("%YAML 1.1\n---\n[010, y, 1e3]", [10, "y", 1000.0]),
        ("[&a {p: 1, q: 2}, {p: 3, <<: *a}]", [{"p": 1, "q": 2}, {"p": 3, "q": 2}]),
        ("{a:[1], b:{c: d:e}, f:, g:}", {"a": [1], "b": {"c": "d:e"}, "f": None, "g": None}),
    ],
)
def test_the_values_of_a_profile(saved, text, content):
    assert repr(content_of(saved(text))) == repr(content)


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("a: [y, N, off, 010, 0x10, 1e-3, 1:30, 0]", {"a": [True, False, False, 8, 16, 0.001, "1:30", 0]}),
        ("{y: !degrees 180, 1: !radians 2}", {"y": math.pi, "1": 2.0}),
        ("/**: {a: {p: 1, q: 2}}\n/**: {a: {q: 3}, b: 4}", {"/**": {"a": {"p": 1, "q": 3}, "b": 4}}),
    ],
)
def test_the_values_of_a_ros_parameter_file(saved, text, content):
    assert repr(read_ros_yaml(saved(text))) == repr(content)


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("a: 1\n# 30°", "cp1252", "line 2: this is not UTF-8"),
        ("a: 1", "utf-16-be", "nor UTF-16 with a byte-order mark"),
        ("a: 1", "utf-32", "Save it as UTF-8"),
        ("a: \x1b", "utf-8", r"control character U\+001B"),
        ("a: &a {p: 1}\nb: {<<: *a, q: 1, q: 2}", "utf-8", "line 2: 'q' is given twice"),
        ("a: &a 1\nb: &a 2", "utf-8", "line 2: the anchor &a is given twice"),
        ("%YAML 1.0\n---\na: 1", "utf-8", "version"),
        (f"a: &a {'[' * 20}{']' * 20}\nb: {'[' * 12}*a{']' * 12}", "utf-8", "line 2: too_large: .* 32 levels"),
    ],
)
def test_yaml_that_cannot_be_read_names_the_cause(saved, text, encoding, cause):
    with pytest.raises(ConfigError, match=cause):
        content_of(saved(text, encoding))


def test_what_is_written_is_read_back(saved):
    content = {"z": ["on", "010", "1e3", "", "null", "mön", "a: b"], "a": {"y": [1e-05, 1e22, 3, True, None]}}
    assert repr(content_of(saved(as_yaml(content)))) == repr(content)


def test_an_argument_with_a_list_for_a_key_is_left_for_validation():
    assert as_meant("{[a]: 1}", {"type": "object"}) == "{[a]: 1}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_xml_is_read_whatever_encoding_it_declares(saved, mark, encoding):
    description = read_description(saved(mark + XML, encoding), {}, {})
    assert (description.root.get("name"), description.text) == ("mön & co", XML)


def test_xml_in_another_encoding_names_the_line_and_the_cause(saved):
    with pytest.raises(ConfigError, match=r"line 4: .* not UTF-8 or UTF-16"):
        read_description(saved(XML, "cp1252"), {}, {})

"""Sets up ruamel.yaml to read within the limits of a file, and says what a value without quotes means."""

import io
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import Node, ScalarNode
from ruamel.yaml.parser import Parser
from ruamel.yaml.reader import Reader, ReaderError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scanner import Scanner
from ruamel.yaml.tag import Tag

from mcp_robot.description.files import plain_text, read_bytes
from mcp_robot.description.yaml_size import YamlSize
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.file_limits import MAX_YAML_BYTES

# This maps each tag to the pattern of its unquoted values. The first match counts, and all else is text.
type ScalarTypes = dict[str, str]

BOOL, INT, FLOAT, MERGE, TEXT = (f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "merge", "str"))

# Neither version of YAML will do. 1.1 takes 010 for eight and the key y for true, and 1.2 takes `off` for text.
PROFILE_TYPES: ScalarTypes = {
    BOOL: "true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF",
    INT: "[-+]?[0-9]+",
    FLOAT: r"(?i)[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|\.inf|\.nan)",
    MERGE: "<<",
    "tag:yaml.org,2002:null": "|~|null|Null|NULL",
}

# Besides its own errors, ruamel.yaml raises the others for input such as `!!int x`, `!!bool x` and `%YAML 1.0`.
YAML_ERRORS = (YAMLError, TypeError, ValueError, LookupError, AssertionError)


class _Resolver(VersionedResolver):
    # Numbers are built by the rules of this version, whichever one a file declares.
    processing_version = (1, 2)

    def __init__(self, types: ScalarTypes, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._types = [(Tag(suffix=tag), re.compile(pattern)) for tag, pattern in types.items()]

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and implicit[0]:
            return next((tag for tag, pattern in self._types if pattern.fullmatch(value)), self.DEFAULT_SCALAR_TAG)
        return super().resolve(kind, value, implicit)


class _Scanner(Scanner):
    """Takes `{size:[1, 2]}` for a key and its value, as PyYAML does. ruamel.yaml would add the colon to the key."""

    scanner_processing_version = (1, 1)

    def scan_plain(self) -> Any:
        token, reader = super().scan_plain(), self.reader
        if self.flow_level and token.value.endswith(":") and reader.peek(-1) == ":" and reader.peek() in ",[]{}":
            token.value = token.value[:-1].rstrip()
            reader.pointer, reader.index, reader.column = reader.pointer - 1, reader.index - 1, reader.column - 1
        return token


class _BoundedParser(Parser):
    def __init__(self, source: object, loader: YAML) -> None:
        super().__init__(loader)
        self._size = YamlSize(source)

    def get_event(self) -> Any:
        self._size.count(event := super().get_event())
        if not isinstance(event, AliasEvent) and getattr(event, "anchor", None) in self.loader.composer.anchors:
            problem = f"the anchor &{event.anchor} is given twice. Rename one."
            raise MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        return event


def _yaml(types: ScalarTypes) -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver = partial(_Resolver, types)
    return yaml


def read_yaml_text(path: Path) -> str:
    """Returns a file as ruamel.yaml decodes it, but without trailing blanks, as it would refuse a tab among them."""
    data = read_bytes(path, MAX_YAML_BYTES)
    try:
        return plain_text(data.decode(str(Reader(data).encoding)))
    except ReaderError as error:
        if error.encoding == "unicode" and error.character:
            raise ConfigError(f"{path} has the control character U+{error.character:04X}. Remove it.") from None
        line = data.count(b"\n", 0, error.position) + 1
        cause = "this is not UTF-8 text, nor UTF-16 with a byte-order mark"
        raise ConfigError(f"{path}, line {line}: {cause}. Save it as UTF-8.") from None


def compose(text: str, source: object, types: ScalarTypes) -> Node | None:
    """The document's nodes, which know their lines, or None if it is empty. Raises TooLarge or one of YAML_ERRORS."""
    yaml = _yaml(types)
    yaml.Scanner, yaml.Parser = _Scanner, partial(_BoundedParser, source)
    yaml.composer.warn_double_anchors = False
    root: Node | None = yaml.compose(text)
    return root


def construct(root: Node, constructor: type[SafeConstructor] = SafeConstructor) -> Any:
    """The dicts, lists and values that the nodes stand for. Raises one of YAML_ERRORS."""
    return constructor(loader=_yaml({})).construct_document(root)


def as_yaml(content: object) -> str:
    """Writes keys in their order, and quotes the text that a profile would take for something else."""
    yaml, text = _yaml(PROFILE_TYPES), io.StringIO()
    yaml.width, yaml.representer.sort_base_mapping_type_on_output = sys.maxsize, False
    yaml.dump(content, text)
    return text.getvalue()

"""Parses XML, within the limits of a file."""

from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import errors

from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.file_limits import MAX_DEPTH, MAX_XML_BYTES, MAX_XML_ELEMENTS, TooLarge, require_within

EXPANDED = "characters, once its entities and macros are expanded"


class _BoundedBuilder(ElementTree.TreeBuilder):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._elements, self._characters, self._depth = path, 0, 0, 0

    def _count(self, characters: int) -> None:
        self._characters += characters
        require_within(self._path, self._characters, MAX_XML_BYTES, EXPANDED)

    def start(self, tag: str, attributes: dict[str, str], /) -> ElementTree.Element:
        self._elements, self._depth = self._elements + 1, self._depth + 1
        require_within(self._path, self._elements, MAX_XML_ELEMENTS, "elements")
        require_within(self._path, self._depth, MAX_DEPTH, "levels of nesting")
        self._count(sum(map(len, attributes.values())))
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> ElementTree.Element:
        self._depth -= 1
        return super().end(tag)

    def data(self, text: str, /) -> None:
        self._count(len(text))
        super().data(text)


def blank_lines_before(text: str) -> int:
    """XML forbids them before its declaration, and people leave them."""
    return text.count("\n", 0, len(text) - len(text.lstrip()))


def parse_xml(path: Path, text: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text.lstrip(), ElementTree.XMLParser(target=_BoundedBuilder(path)))
    except ElementTree.ParseError as error:
        if error.code == errors.codes[errors.XML_ERROR_AMPLIFICATION_LIMIT_BREACH]:
            raise TooLarge(path, MAX_XML_BYTES, EXPANDED) from error
        line, cause = blank_lines_before(text) + error.position[0], str(error).partition(":")[0]
        raise ConfigError(f"{path}, line {line}: this is not well-formed XML: {cause}") from error

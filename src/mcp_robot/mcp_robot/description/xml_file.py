"""Parses XML, with limits on its size and depth."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ParserCreate, errors

from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.file_limits import MAX_DEPTH, MAX_XML_BYTES, MAX_XML_ELEMENTS, TooLarge, require_within

EXPANDED = "characters, once its entities and macros are expanded"
# With this the parser still reads UTF-16, but ignores the declared encoding, which editors leave as it was.
_ENCODING = "utf-8"
# This matches any byte-order mark and the blanks after it. In UTF-16 each blank has a zero byte beside it.
_LEADING_BLANKS = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff|)((?:\0\s)++|(?:\s\0)++|\s+)")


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
    """Counts the leading blank lines. XML forbids them before its declaration, but people leave them there."""
    return text.count("\n", 0, len(text) - len(text.lstrip()))


def _without_leading_blanks(data: bytes) -> tuple[bytes, int]:
    """Returns the data without its leading blanks, and the number of lines that were removed."""
    start = _LEADING_BLANKS.match(data)
    return (start[1] + data[start.end() :], start[2].count(b"\n")) if start else (data, 0)


def parse_xml(path: Path, content: bytes | str) -> ElementTree.Element:
    """Returns the root element of `content`, which is a file's bytes or the text that xacro made of them."""
    data, skipped = _without_leading_blanks(content.encode() if isinstance(content, str) else content)
    try:
        return ElementTree.fromstring(data, ElementTree.XMLParser(target=_BoundedBuilder(path), encoding=_ENCODING))
    except ElementTree.ParseError as error:
        if error.code == errors.codes[errors.XML_ERROR_AMPLIFICATION_LIMIT_BREACH]:
            raise TooLarge(path, MAX_XML_BYTES, EXPANDED) from error
        line, cause = skipped + error.position[0], str(error).partition(":")[0]
        if cause == errors.XML_ERROR_INVALID_TOKEN:
            cause = "it has a stray character such as &, or is not UTF-8 or UTF-16 text. Correct it, or save as UTF-8."
        raise ConfigError(f"{path}, line {line}: this is not well-formed XML: {cause}") from error


def xml_text(data: bytes) -> str:
    """Decodes data that `parse_xml` has accepted, as the parser does, and keeps its line numbers."""
    data, skipped = _without_leading_blanks(data)
    parser, pieces = ParserCreate(_ENCODING), ["\n" * skipped]
    parser.DefaultHandler = pieces.append
    parser.Parse(data, True)
    return "".join(pieces)

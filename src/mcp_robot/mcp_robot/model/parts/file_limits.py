"""Limits on the files that users write, well above real use. docs/configuration.md lists them."""

from mcp_robot.errors import ConfigError

MIB = 2**20
MAX_YAML_BYTES = MIB
# A YAML alias counts as all the values that it expands to.
MAX_YAML_VALUES = 50_000
MAX_YAML_VALUE_LENGTH = 4_096
MAX_XML_BYTES = 4 * MIB
MAX_XML_ELEMENTS = 50_000
MAX_DEPTH = 32
MAX_XACRO_SECONDS = 10
MAX_XACRO_MEMORY = 512 * MIB
MAX_LINKS = 500
MAX_SHAPES = 500
MAX_MESH_BYTES = 64 * MIB
MAX_TRIANGLES = 500_000
MAX_DECOMPOSITION_SECONDS = 120
MAX_PIECES_IN_A_SCENE = 2_000
MAX_BYTES_OF_ALL_MESHES = 256 * MIB
MAX_PLUGIN_BYTES = MIB
MAX_PARTS = 32
MAX_PICTURE_SIDE = 8_192


class TooLarge(ConfigError):
    def __init__(self, where: object, limit: int, what: str, advice: str = "") -> None:
        super().__init__(f"{where}: too_large: it has more than {limit:,} {what}. {advice}".rstrip())


def require_within(where: object, count: int, limit: int, what: str, advice: str = "") -> None:
    if count > limit:
        raise TooLarge(where, limit, what, advice)

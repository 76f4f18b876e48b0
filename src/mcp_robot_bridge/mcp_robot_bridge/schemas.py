"""Reduces JSON Schemas to the subset that strict clients accept, and keeps them short."""

from typing import Any

from pydantic import BaseModel

from mcp_robot.contracts.limits import MAX_ENTRIES, MAX_MAGNITUDE, MAX_STRING_LENGTH

type Schema = dict[str, Any]
_LEFT_OUT = ("title", "$defs", "discriminator", "minProperties")
_DETAILS = ("description", "default", "minimum", "maximum", "minLength", "pattern")


def _plain(node: Any, definitions: Schema, keeps_null: bool) -> Any:
    """Returns a schema with its references inlined and its constants written as enums.

    Titles and the catch-all bounds of `MAX_MAGNITUDE` are dropped, and so are nulls unless `keeps_null`.
    """
    if isinstance(node, list):
        return [_plain(entry, definitions, keeps_null) for entry in node]
    if not isinstance(node, dict):
        return node
    node = dict(node)
    choices = [entry for entry in node.pop("anyOf", node.pop("oneOf", ())) if keeps_null or entry != {"type": "null"}]
    node = choices[0] | node if len(choices) == 1 else node | ({"anyOf": choices} if choices else {})
    if reference := node.pop("$ref", None):
        node = definitions[reference.rpartition("/")[2]] | node
    if "const" in node:
        node["enum"] = [node.pop("const")]
    plain = {}
    for key, value in node.items():
        if key == "properties":
            plain[key] = {name: _plain(entry, definitions, keeps_null) for name, entry in value.items()}
        elif key not in _LEFT_OUT and value not in (None, MAX_MAGNITUDE, -MAX_MAGNITUDE):
            plain[key] = _plain(value, definitions, keeps_null)
    return plain


def schema_of(model: type[BaseModel], keeps_null: bool = False) -> Schema:
    schema = model.model_json_schema()
    schema.pop("description", None)
    return dict(_plain(schema, schema.get("$defs", {}), keeps_null))


def with_limits(node: Any) -> Any:
    """Adds the general size limit to each string and array of a schema that has no limit of its own."""
    if isinstance(node, list):
        return [with_limits(entry) for entry in node]
    if not isinstance(node, dict):
        return node
    limited = {key: with_limits(value) for key, value in node.items()}
    if node.get("type") == "array":
        limited.setdefault("maxItems", MAX_ENTRIES)
    elif node.get("type") == "string" and "enum" not in node:
        limited.setdefault("maxLength", MAX_STRING_LENGTH)
    return limited


def without(field: str, node: Any) -> Any:
    """Removes a key from a schema at every depth. It is for an optional field that is never filled."""
    if isinstance(node, list):
        return [without(field, entry) for entry in node]
    if not isinstance(node, dict):
        return node
    return {key: without(field, value) for key, value in node.items() if key != field}


def _either(schemas: dict[str, Schema]) -> Schema:
    """Merges schemas into one that accepts what any of them accepts.

    Each is keyed by its owner's name, which labels its part of the description.
    """
    merged: Schema = {}
    for key in dict.fromkeys(key for schema in schemas.values() for key in schema):
        values = [schema.get(key) for schema in schemas.values()]
        if all(value == values[0] for value in values):
            merged[key] = values[0]
        elif key == "description":
            merged[key] = " ".join(f"{owner}: {schema[key]}" for owner, schema in schemas.items() if key in schema)
        elif key.startswith(("min", "max")) and None not in values:
            merged[key] = (min if key.startswith("min") else max)(schema[key] for schema in schemas.values())
    return merged


def bare(node: Any) -> Any:
    """Returns a schema with no descriptions of its keys, nor defaults and bounds of numbers, at any depth."""
    if not isinstance(node, dict):
        return node
    kept = {key: bare(value) for key, value in node.items() if key not in _DETAILS}
    return kept | ({"properties": {k: bare(v) for k, v in node["properties"].items()}} if "properties" in node else {})


def as_one_object(choices: list[Schema], tag: str) -> Schema:
    """Merges object schemas that the key `tag` tells apart into one schema with all their keys.

    The result is much shorter, which matters because clients truncate long schemas.
    """
    owners: dict[str, dict[str, Schema]] = {}
    forms = []
    for choice in choices:
        name, keys = "|".join(choice["properties"][tag]["enum"]), [key for key in choice["properties"] if key != tag]
        listed = ", ".join(key + "?" * (key not in choice["required"]) for key in keys)
        forms.append(f"{name}({listed}) {choice.get('description', '')}".strip())
        for key in keys:
            owners.setdefault(key, {})[name] = choice["properties"][key]
    names = [name for choice in choices for name in choice["properties"][tag]["enum"]]
    tagged = {tag: {"type": "string", "enum": names, "description": "\n".join(forms)}}
    properties = tagged | {key: _either(schemas) for key, schemas in owners.items()}
    return {"type": "object", "properties": properties, "required": [tag], "additionalProperties": False}


def _or_rejected(status: Schema) -> Schema:
    if "anyOf" in status:
        return status | {"anyOf": [_or_rejected(choice) for choice in status["anyOf"]]}
    return status | {"enum": list(dict.fromkeys([*status["enum"], "rejected"]))} if "enum" in status else status


def or_a_rejection(schema: Schema) -> Schema:
    """Widens an output schema so that a rejection fits it too.

    Any tool can be refused, and some clients also validate an error's content against the output schema.
    """
    properties = {"violations": {"type": "array", "items": {"type": "object"}}} | schema.get("properties", {})
    properties["status"] = _or_rejected(properties.get("status", {"type": "string", "enum": []}))
    either = schema | {"properties": properties}
    if set(required := schema.get("required", ())) - {"status"}:
        del either["required"]
        either["anyOf"] = [{"required": required}, {"required": ["status", "violations"]}]
    return either

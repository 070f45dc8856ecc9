"""Reads the released lists, and compares JSON with them.

A shape maps each field's path, such as `pools[].shares.stale`, to the JSON types that it may have.
In a path, `*` stands for any key.
"""

import json
from pathlib import Path

HERE = Path(__file__).parent
TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def released(name):
    return json.loads((HERE / "data" / f"{name}.json").read_text())


def gather(pairs):
    shape = {}
    for path, kind in pairs:
        shape.setdefault(path.removeprefix("."), set()).add(kind)
    return shape


def fields_of(value, path=""):
    yield path, TYPES[type(value)]
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields_of(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields_of(item, f"{path}[]")


def described(document, schema, path=""):
    """Yields each path with a part of an OpenAPI document that gives a type for it."""

    def resolved(part):
        if "$ref" not in part:
            return part
        found = document
        for key in part["$ref"].split("/")[1:]:
            found = found[key]
        return resolved(found)

    schema = resolved(schema)
    for choice in (each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())):
        yield from described(document, choice, path)
    kinds = schema.get("type", [])
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        yield path.removeprefix("."), schema | {"type": kind}
    inner = dict(schema.get("properties", {}))
    if isinstance(values := schema.get("additionalProperties"), dict):
        inner |= dict.fromkeys(resolved(schema.get("propertyNames", {})).get("enum", "*"), values)
    for key, part in inner.items():
        yield from described(document, part, f"{path}.{key}")
    if "items" in schema:
        yield from described(document, schema["items"], f"{path}[]")


def changes(shape, found, may_be_empty=False):
    """A whole number is a number too, and a field that was always null may be given a value."""
    for path, listed in shape.items():
        allowed = set(listed.replace("number", "number|integer").split("|"))
        if path not in found:
            if not (may_be_empty and path.endswith(("[]", "*"))):
                yield f"{path} is gone"
        elif listed != "null" and not found[path] <= allowed:
            yield f"{path} was {listed}, and is {'|'.join(sorted(found[path]))}"


def assert_shape(shape, value):
    problems = list(changes(shape, gather(fields_of(value)), may_be_empty=True))
    assert not problems, "\n".join(problems)


def assert_holds(wanted, found, path=""):
    """`found` has all that `wanted` has, and its objects may have more."""
    if isinstance(wanted, dict):
        for key, item in wanted.items():
            assert key in found, f"{path}.{key} is gone"
            assert_holds(item, found[key], f"{path}.{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), f"{path} should be {wanted}, and is {found}"
        for place, item in enumerate(wanted):
            assert_holds(item, found[place], f"{path}[{place}]")
    else:
        assert found == wanted, f"{path} should be {wanted!r}, and is {found!r}"

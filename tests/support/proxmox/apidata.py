"""Compare the simulator's tables with the API's own schema: the file api-viewer/apidata.js of Proxmox's pve-docs.

It compares each endpoint's parameters, the keys within them, and the privileges. Of a regular expression it can only
tell whether both sides have one.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from tests.support.proxmox import endpoints  # noqa: F401  It fills ENDPOINTS.
from tests.support.proxmox.routing import ENDPOINTS
from tests.support.proxmox.schema import FORMATS, Table

_TYPES = {"boolean": "bool", "integer": "int", "number": "num", "string": "text"}


def read_methods(text):
    """The schema's methods, by route."""
    methods, nodes = {}, json.JSONDecoder().raw_decode(text[text.index("[") :])[0]
    while nodes:
        node = nodes.pop()
        methods |= {f"{method} {node['path']}": info for method, info in node.get("info", {}).items()}
        nodes += node.get("children", ())
    return methods


def differences(methods, version):
    for route, ours in ENDPOINTS.items():
        if (version in ours.versions) != (route in methods):
            yield f"{route}: only {'the schema' if route in methods else 'the simulator'} has it"
        elif theirs := methods.get(route):
            yield from _in_table(route, ours.parameters, theirs["parameters"].get("properties", {}), version)
            # Without a check in the schema, the endpoint's code has one.
            if check := theirs.get("permissions", {}).get("check"):
                named = [set(re.findall(r"[A-Z]\w+(?:\.\w+)+", it)) for it in (ours.privileges(version), str(check))]
                if named[0] != named[1]:
                    yield f"{route}: needs {sorted(named[0])}, and in the schema {sorted(named[1])}"


def _in_table(at, table, properties, version):
    ours = table.of(version)
    for name in sorted(ours.keys() | properties.keys()):
        if name not in ours or name not in properties:
            yield f"{at} {name}: only {'the simulator' if name in ours else 'the schema'} has it"
            continue
        parameter, entry = ours[name], properties[name]
        for fact, value in _facts(entry).items():
            own = getattr(parameter, fact)
            if (set(own) if fact == "choices" else bool(own) if fact == "pattern" else own) != value:
                yield f"{at} {name}: {fact} is {own}, and in the schema {value}"
        if isinstance(entry.get("format"), dict):
            inner = FORMATS.get(parameter.format)
            yield from _in_table(
                f"{at} {name}", inner if isinstance(inner, Table) else Table(""), entry["format"], version
            )


def _facts(entry):
    if "alias" in entry:
        return {"alias": entry["alias"]}
    is_text = entry.get("type", "string") == "string"
    ends = [entry.get(key) for key in (("minLength", "maxLength") if is_text else ("minimum", "maximum"))]
    least, most = (None if end is None else float(end) for end in ends)
    return {
        "type": _TYPES.get(entry.get("type", "string")),
        "required": not int(entry.get("optional", 0)),
        "is_default_key": bool(entry.get("default_key")),
        "requires": entry.get("requires"),
        "least": least,
        "most": most,
        "choices": set(entry.get("enum") or ()),
        "pattern": "pattern" in entry,
    } | ({} if isinstance(entry.get("format"), dict) else {"format": entry.get("format")})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.support.proxmox.apidata", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--version", type=int, choices=(8, 9), default=9)
    options = parser.parse_args()
    found = list(differences(read_methods(options.file.read_text()), options.version))
    print(*found, f"{len(ENDPOINTS)} endpoints, {len(found)} differences", sep="\n")
    sys.exit(bool(found))

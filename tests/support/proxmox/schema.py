"""A compact notation for the API's parameters, and the check of values against it.

A table is a text of entries with white space between them. An entry is `NAMES[MARKS]=RULE&RULE...`.

| NAMES, MARKS | Meaning | RULE | Meaning |
|---|---|---|---|
| `a,b` | Both have these rules | `bool`, `text` | The type. The default is `text` |
| `net[32]` | net0 to net31 | `int:1..9`, `num:0..` | A number, and its range if it has one |
| `@8`, `@9` | Only in that version | `text:..40` | The greatest length |
| `!` | Required | `a|b` | One of these |
| `*` | Its key may be left out | `<name>` | A format, as `define_format` gave it |
| `>other` | Only together with `other` | `~pattern` | A regular expression |
| | | `->other` | Another name for `other` |

The checks follow pve-common, JSONSchema.pm: check_object, check_prop and parse_property_string.
"""

import re
from dataclasses import dataclass

_ENTRY = re.compile(r"([^@!*>=]+)(?:@(\d))?(!?)(\*?)(?:>([^=]+))?=(.+)")
_TYPES = {
    "bool": "(?i:[01]|on|off|yes|no|true|false)",
    "int": r"[+-]?\d+",
    "num": r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?",
}
FORMATS = {}  # by name: a table of properties, or a function that raises ValueError


@dataclass
class Parameter:
    name: str
    version: int | None = None
    required: bool = False
    is_default_key: bool = False
    requires: str | None = None
    count: int = 0
    type: str = "text"
    least: float | None = None
    most: float | None = None
    choices: tuple = ()
    format: str | None = None
    pattern: str | None = None
    alias: str | None = None

    def check(self, value, version):
        """Raises ValueError with the reason."""
        if self.type != "text" and not re.fullmatch(_TYPES[self.type], value):
            raise ValueError(f"type check ('{self.type}') failed - got '{value}'")
        if self.least is not None or self.most is not None:
            measure = len(value) if self.type == "text" else float(value)
            if not (self.least is None or self.least <= measure) or not (self.most is None or measure <= self.most):
                raise ValueError(f"value is out of range ({self.least}..{self.most})")
        if self.choices and value not in self.choices:
            raise ValueError(f"value '{value}' is not one of {', '.join(self.choices)}")
        if self.pattern and not re.fullmatch(self.pattern, value):
            raise ValueError("value does not match the regex pattern")
        if self.format:
            check_format(self.format, value, version)


class Table:
    def __init__(self, text):
        self._parameters = [parameter for entry in text.split() for parameter in _parsed(entry)]

    def of(self, version):
        return {it.name: it for it in self._parameters if it.version in (None, version)}

    def find(self, key, version):
        parameters = self.of(version)
        if (found := parameters.get(key)) and not found.count:
            return found
        if (numbered := re.fullmatch(r"(\D+)(0|[1-9]\d*)", key)) and (found := parameters.get(f"{numbered[1]}[n]")):
            return found if int(numbered[2]) < found.count else None
        return None

    def errors(self, values, version):
        """The reason for each parameter that is refused."""
        missing = (it.name for it in self.of(version).values() if it.required and it.name not in values)
        errors = dict.fromkeys(missing, "property is missing and it is not optional")
        for key, value in values.items():
            if (parameter := self.find(key, version)) is None:
                errors[key] = "property is not defined in schema"
            elif parameter.requires and parameter.requires not in values:
                errors[key] = f"missing property '{parameter.requires}'"
            else:
                try:
                    parameter.check(value, version)
                except ValueError as problem:
                    errors[key] = str(problem)
        return errors

    def properties(self, text, version):
        """Parse and check a string such as `virtio,bridge=vmbr0`. Raises ValueError."""
        parameters, values = self.of(version), {}
        bare = next((it for it in parameters.values() if it.is_default_key), None)
        for part in filter(str.strip, text.split(",")):
            key, equals, value = part.partition("=")
            if (not equals and not bare) or (equals and not (key and value)):
                raise ValueError(f"'{part}' lacks a key or a value")
            pairs = [(key, value) if equals else (bare.name, part)]
            if equals and key in parameters and parameters[key].alias:
                # As in virtio=MAC, an alias may also be the value of the default key.
                pairs = [(parameters[key].alias, value), *([(bare.name, key)] if bare and key in bare.choices else [])]
            if twice := values.keys() & dict(pairs):
                raise ValueError(f"duplicate key {twice.pop()}")
            values.update(pairs)
        if errors := self.errors(values, version):
            raise ValueError("format error: " + "; ".join(f"{key}: {reason}" for key, reason in errors.items()))
        return values


def _parsed(entry):
    names, version, required, is_default_key, requires, rules = _ENTRY.fullmatch(entry).groups()
    for name in names.split(","):
        parameter = Parameter(name, version and int(version), bool(required), bool(is_default_key), requires)
        if numbered := re.fullmatch(r"(\w+)\[(\d+)\]", name):
            parameter.name, parameter.count = f"{numbered[1]}[n]", int(numbered[2])
        for rule in rules.split("&"):
            if rule.startswith("~"):
                parameter.pattern = rule[1:]
            elif rule.startswith("->"):
                parameter.alias = rule[2:]
            elif rule.startswith("<"):
                parameter.format = rule[1:-1]
            elif typed := re.fullmatch(r"(bool|int|num|text)(?::(\d*)\.\.(\d*))?", rule):
                parameter.type = typed[1]
                parameter.least, parameter.most = (int(end) if end else None for end in typed.groups()[1:])
            else:
                parameter.choices = tuple(filter(None, rule.split("|")))
        yield parameter


def define_format(name, *, pattern=None, properties=None, check=None):
    """Give one of the three. `check` takes the value and the version, and raises ValueError."""

    def match(value, _):
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"invalid format - not a {name}")

    FORMATS[name] = Table(properties) if properties else check or match


def check_format(name, value, version):
    """NAME-list is a list of NAME, as in pve-common, JSONSchema.pm: check_format."""
    if name not in FORMATS and name.endswith("-list"):
        for item in items_of(value):
            check_format(name.removesuffix("-list"), item, version)
    elif isinstance(rule := FORMATS[name], Table):
        rule.properties(value, version)
    else:
        rule(value, version)


def items_of(text):
    return re.findall(r"[^\s,;]+", text or "")


def is_true(text):
    return str(text).lower() in ("1", "on", "yes", "true")

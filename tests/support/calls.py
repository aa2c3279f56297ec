"""Evaluating an expression with the built-in functions and a few unknown or secret variables."""

from pathlib import Path

from madang._diagnostics import Source
from madang._hcl.files import parse_expression
from madang._lang.evaluator import evaluate
from madang._lang.functions.table import FunctionContext, FunctionTable
from madang._lang.scope import VariableScope
from madang._values.marks import EPHEMERAL, with_marks
from madang._values.model import UNKNOWN, Unknown
from madang._values.types import STRING, ListType

VARIABLES = {
    "untyped": UNKNOWN,
    "text": Unknown(STRING),
    "texts": Unknown(ListType(STRING)),
    "fleeting": with_marks("token", EPHEMERAL),
}


def run(expression, base_dir=Path("/"), environment=None, **context):
    table = FunctionTable(FunctionContext(base_dir, environment or {}, **context))
    return evaluate(parse_expression(Source("test", expression)), VariableScope(VARIABLES, table))

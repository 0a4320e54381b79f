"""The Python export: its templates and literals, for the shared code generator."""

import keyword
from datetime import date, datetime, time

from ruleforge.exporters.code.functions import PYTHON_CALLS
from ruleforge.exporters.code.module import write_module
from ruleforge.exporters.code.syntax import Syntax
from ruleforge.exporters.registry import Request
from ruleforge.language.tree import Value

_HEADING = '''\
"""Rules written by `ruleforge export`. To change them, edit the ruleset and export it again."""

from __future__ import annotations'''

_INTERFACE = '''\
__all__ = [
    "CONTENT_HASH",
    "DECISIONS",
    "ConflictError",
    "InputError",
    "RuleforgeError",
    "UsageError",
    "decide",
    "decide_all",
]


def decide(record: Any, decision: str | None = None) -> dict[str, Any]:
    """The value, rule, rules, confidence, extras and missing of one decision for a record.

    No name is needed if just one decision is read by no other.
    """
    return _RULESET.decide(record, decision)


def decide_all(record: Any) -> dict[str, dict[str, Any]]:
    """The outcome of every decision, by name."""
    return _RULESET.decide_all(record)'''

_EXPRESSIONS = {
    **{operator: f"{{0}} {operator} {{1}}" for operator in ("<", "<=", ">", ">=", "!=")},
    "=": "{0} == {1}",
    "long =": "{0} == {1}",
    "long !=": "{0} != {1}",
    "key": "{0}",
    "keys": "{0}",
    "range": "{0} {3} {1} {4} {2}",
    "in list": "{0} in {1}",
    "not in list": "{0} not in {1}",
    "in set": "{0} in {1}",
    "not in set": "{0} not in {1}",
    "and": "and",
    "or": "or",
    "present": "{0} is not None",
    "absent": "{0} is None",
    "is true": "{0} is True",
    "is false": "{0} is False",
    "holds": "{0}",
    "fails": "not {0}",
    "provided": "{0}\nif {1}\nelse None",
    "truth": "True if {0}\nelse False if {1}\nelse None",
    "case": "{1} if {0}\nelse ",
    "or empty": "{0} or ()",
    "date literal": "datetime.date({0})",
    "timestamp literal": "datetime.datetime({0}, tzinfo=datetime.timezone.utc)",
    "time literal": "datetime.time({0})",
    "set": "{{{0}}}",
    "short list": "{{{0}}}",
    "mapping": "{{{0}}}",
}
_STATEMENTS = {
    "function": "def {0}(values):\n{1}",
    "run": "{0}(values)",
    "read": "{0} = values[{1}]",
    "assign": "{0} = {1}",
    "constant": "{0} = {1}",
    "if": "if {0}:\n{1}",
    "long if": "if ({0}):\n{1}",
    "for": "for {0} in {1}:\n{2}",
    "field": "{0} = None if {1} is None else {1}[{2}]",
    "append": "{0}.append({1})",
    "return": "return {0}",
    "hit": "_Hit({0})",
    "group's hit": "hit",
    "fired": "fired",
    "none fired": "fired = []",
    "fire": "fired.append({0})",
    "any fired": "fired",
}
_WIRING = {
    "facts": '# The SHA-256 of the text of the ruleset.\nCONTENT_HASH = "{0}"\nDECISIONS = [{1}]',
    "ruleset": (
        "_INPUTS = [{0}]\n_STEPS = [{1}]\n_RULESET = _Ruleset(DECISIONS, _INPUTS, _STEPS{2})"
    ),
    "number input": "_NumberInput({0})",
    "exact number input": "_NumberInput({0})",
    "untyped input": "_UntypedInput({0})",
    "interval input": "_IntervalInput({0})",
    "text input": "_TextInput({0})",
    "bool input": "_BoolInput({0})",
    "date input": "_DateInput({0})",
    "timestamp input": "_TimestampInput({0})",
    "time input": "_TimeInput({0})",
    "list input": "_ListInput({0})",
    "record input": "_RecordInput({0})",
    "find nested": "_find_nested",
    "find numbered": "_find_numbered",
    "let": "_Let({0})",
    "projection": "_Extra({0})",
    "decision": "_Decision({0})",
}


def write(request: Request) -> str:
    return write_module(request, PYTHON)


def _literal(value: Value) -> str:
    if isinstance(value, str):
        # repr() escapes all that is not printable, but would choose its own quotes.
        escaped = '\\"'.join(repr(part)[1:-1] for part in value.split('"'))
        return f'"{escaped}"'
    if isinstance(value, datetime):
        return f"{_literal(value.date())}, {_literal(value.time())}"
    if isinstance(value, time):
        return repr(value).partition("(")[2].removesuffix(")")
    if isinstance(value, date):
        return f"{value.year}, {value.month}, {value.day}"
    return repr(value)


PYTHON = Syntax(
    templates=PYTHON_CALLS | _EXPRESSIONS | _STATEMENTS | _WIRING,
    heading=_HEADING,
    interface=_INTERFACE,
    keywords=frozenset(keyword.kwlist),
    runtime=("python_runtime", ".py"),
    indent="    ",
    gap="\n\n\n",
    private="_",
    literal=_literal,
    comment="# {}".format,
    key=_literal,
    has_keyword_arguments=True,
    takes_long_floats=True,
    holds_timestamps_as_text=False,
)

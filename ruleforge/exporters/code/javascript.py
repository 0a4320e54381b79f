"""The JavaScript export: its templates and literals, for the shared code generator."""

import re
from datetime import date, time

from ruleforge.exporters.code.functions import JAVASCRIPT_CALLS
from ruleforge.exporters.code.module import write_module
from ruleforge.exporters.code.syntax import Syntax
from ruleforge.exporters.registry import Request
from ruleforge.language.spelling import spell_value
from ruleforge.language.tree import Value

_HEADING = """\
// Rules written by `ruleforge export`. To change them, edit the ruleset and export it again."""

_INTERFACE = """\
export { ConflictError, InputError, RuleforgeError, UsageError };

/**
 * The outcome of one decision. Dates and times come as ISO text, and long whole numbers as BigInt.
 * @param {object} record An object or a Map.
 * @param {string | null} [decision] Not needed if just one decision is read by no other.
 */
export function decide(record, decision = null) {
  return RULESET.decide(record, decision);
}

/**
 * The outcome of every decision, by name.
 * @param {object} record An object or a Map.
 */
export function decideAll(record) {
  return RULESET.decideAll(record);
}"""

# Those of a module, which is strict, and the names that it cannot or should not bind.
_KEYWORDS = """
    arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in Infinity instanceof interface
    let NaN new null package private protected public return static super switch this throw true
    try typeof undefined var void while with yield
"""

_EXPRESSIONS = {
    **{operator: f"{{0}} {operator} {{1}}" for operator in ("<", "<=", ">", ">=")},
    "=": "{0} === {1}",
    "!=": "{0} !== {1}",
    # A number and a BigInt can be equal, but never strictly.
    "long =": "{0} == {1}",
    "long !=": "{0} != {1}",
    "key": "keyOf({0})",
    "keys": "{0}.map(keyOf)",
    "range": "{0} {3} {1} && {1} {4} {2}",
    "in list": "{1}.includes({0})",
    "not in list": "!{1}.includes({0})",
    "in set": "{1}.has({0})",
    "not in set": "!{1}.has({0})",
    "and": "&&",
    "or": "||",
    "present": "{0} !== null",
    "absent": "{0} === null",
    "is true": "{0} === true",
    "is false": "{0} === false",
    "holds": "{0}",
    "fails": "!{0}",
    "provided": "{1}\n? {0}\n: null",
    "truth": "{0} ? true\n: {1} ? false\n: null",
    "case": "{0} ? {1}\n: ",
    "or empty": "{0} ?? []",
    "set": "new Set([{0}])",
    "short list": "[{0}]",
    "mapping": "{{ {0} }}",
}
_STATEMENTS = {
    "function": "function {0}(values) {{\n{1}\n}}",
    "run": "{0}(values)",
    "read": "const {0} = values.get({1});",
    "declare": "let {0};",
    "assign": "{0} = {1};",
    "constant": "const {0} = {1};",
    "if": "if ({0}) {{\n{1}\n}}",
    "long if": "if ({0}) {{\n{1}\n}}",
    "for": "for (const {0} of {1}) {{\n{2}\n}}",
    "field": "const {0} = {1} === null ? null : {1}[{2}];",
    "append": "{0}.push({1});",
    "return": "return {0};",
    "hit": "new Hit({0})",
    "group's hit": "hit",
    "fired": "fired",
    "none fired": "const fired = [];",
    "fire": "fired.push({0});",
    "any fired": "fired.length > 0",
}
_WIRING = {
    "facts": (
        "/** The SHA-256 of the text of the ruleset. */\n"
        'export const CONTENT_HASH = "{0}";\n'
        "export const DECISIONS = Object.freeze([{1}]);"
    ),
    "ruleset": (
        "const INPUTS = [{0}];\n"
        "const STEPS = [{1}];\n"
        "const RULESET = new Ruleset(DECISIONS, INPUTS, STEPS{2});"
    ),
    "number input": "new NumberInput({0})",
    "exact number input": "new ExactNumberInput({0})",
    "untyped input": "new UntypedInput({0})",
    "text input": "new TextInput({0})",
    "bool input": "new BoolInput({0})",
    "date input": "new DateInput({0})",
    "timestamp input": "new TimestampInput({0})",
    "time input": "new TimeInput({0})",
    "list input": "new ListInput({0})",
    "record input": "new RecordInput({0})",
    "timestamps": "(outcome) => withTimestampTexts(outcome, {0})",
    "find nested": "findNested",
    "find numbered": "findNumbered",
    "let": "new LetStep({0})",
    "projection": "new ExtraStep({0})",
    "decision": "new DecisionStep({0})",
}


def write(request: Request) -> str:
    return write_module(request, JAVASCRIPT)


def _literal(value: Value) -> str:
    if value is None:
        return "null"
    if type(value) is int:
        return f"{value}n"
    # The language spells text, numbers and bools as JavaScript does.
    return _inert(spell_value(value.isoformat() if isinstance(value, date | time) else value))


def _inert(code: str) -> str:
    """Escape what would end or derail a `<script>` element that holds the module."""
    return re.sub("<(?=[/!])", r"\\u003c", code)


def _key(name: str) -> str:
    # Unless it is computed, this key sets the prototype.
    return f"[{_literal(name)}]" if name == "__proto__" else _literal(name)


JAVASCRIPT = Syntax(
    templates=JAVASCRIPT_CALLS | _EXPRESSIONS | _STATEMENTS | _WIRING,
    heading=_HEADING,
    interface=_INTERFACE,
    keywords=frozenset(_KEYWORDS.split()),
    runtime=("javascript_runtime", ".mjs"),
    indent="  ",
    gap="\n\n",
    private="",
    literal=_literal,
    comment=lambda text: f"// {_inert(text)}",
    key=_key,
    has_keyword_arguments=False,
    takes_long_floats=False,
    holds_timestamps_as_text=True,
)

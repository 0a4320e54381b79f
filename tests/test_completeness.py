"""Every back end has every row of the language's tables. Each failure names one that lacks a row.

Mypy does the same for each `match` on a kind of expression or a type.
"""

import json
from importlib.resources import files
from random import Random
from typing import get_args

import pytest

from ruleforge import loads
from ruleforge.data import locale_inference
from ruleforge.engine import explain, fields
from ruleforge.engine import strategies as reference
from ruleforge.engine.record import inputs as record_inputs
from ruleforge.engine.table import aggregates
from ruleforge.engine.table import strategies as table_strategies
from ruleforge.exporters.code import functions as code
from ruleforge.exporters.code.javascript import JAVASCRIPT
from ruleforge.exporters.code.python import PYTHON
from ruleforge.exporters.pmml import functions as pmml_functions
from ruleforge.exporters.pmml import lists as pmml_lists
from ruleforge.exporters.pmml import strategies as pmml_strategies
from ruleforge.exporters.pmml import xml_writer
from ruleforge.exporters.sql import expressions as sql_expressions
from ruleforge.exporters.sql import lists as sql_lists
from ruleforge.exporters.sql import own_templates, templates
from ruleforge.exporters.sql import strategies as sql_strategies
from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS, Items
from ruleforge.language.printer import print_file
from ruleforge.language.program import Definition
from ruleforge.language.strategies import GROUP_STRATEGIES, STRATEGIES
from ruleforge.language.types import Type
from ruleforge.serialization.decode_expressions import OPERATORS
from ruleforge.serve import openapi
from tests.generate import Generator
from tests.support import ROOT

SCHEMA = json.loads((files("ruleforge") / "ruleset.schema.json").read_text("utf-8"))["$defs"]
MANUAL = (ROOT / "docs" / "language.md").read_text("utf-8")


def having(test):
    return {name for name, builtin in FUNCTIONS.items() if any(map(test, builtin.signatures))}


OF_LISTS = having(lambda signature: isinstance(signature.takes[0], Items))
OF_SCALARS = having(lambda signature: not isinstance(signature.takes[0], Items))
TESTS = having(lambda signature: signature.gives is Type.BOOL)
UNRANKED = {name for name, strategy in STRATEGIES.items() if not strategy.ranked}

# By place, what it has and what it needs.
PLACES = {
    "engine/table/aggregates.py LIST_FUNCTIONS": (aggregates.LIST_FUNCTIONS, OF_LISTS),
    "exporters/sql/templates.py COMMON": (
        {*templates.COMMON, *own_templates.OWN, *sql_expressions.FUNCTIONS},
        {*OF_SCALARS, *(f"read {kind}" for kind in Type if kind is not Type.NUMBER)},
    ),
    "exporters/sql/lists.py FUNCTIONS": (sql_lists.FUNCTIONS, OF_LISTS),
    "exporters/code/functions.py FUNCTIONS": (
        code.FUNCTIONS,
        {*OF_SCALARS, *(f"not {n}" for n in TESTS - OF_LISTS), *(f"{n} of list" for n in OF_LISTS)},
    ),
    "exporters/pmml/functions.py FUNCTIONS": (
        pmml_functions.FUNCTIONS,
        OF_SCALARS - {"number", "split", "upper"},  # It refuses these.
    ),
    "exporters/pmml/lists.py FUNCTIONS": (pmml_lists.FUNCTIONS, OF_LISTS),
    "engine/strategies.py STRATEGIES": (reference.STRATEGIES, STRATEGIES),
    "engine/explain.py VERDICTS": (explain.VERDICTS, STRATEGIES),
    "engine/table/strategies.py STRATEGIES": (table_strategies.STRATEGIES, UNRANKED),
    "exporters/sql/strategies.py STRATEGIES": (sql_strategies.STRATEGIES, UNRANKED),
    "exporters/code/functions.py STRATEGIES": (code.STRATEGIES, {f"by {s}" for s in UNRANKED}),
    "exporters/pmml/strategies.py STRATEGIES": (pmml_strategies.STRATEGIES, UNRANKED),
    "engine/fields.py CONVERTERS": (fields.CONVERTERS, Type),
    "engine/record/inputs.py NEEDS_CONVERSION": (record_inputs.NEEDS_CONVERSION, Type),
    "exporters/sql/templates.py TYPES": (templates.TYPES, Type),
    "exporters/code/python.py": (PYTHON.templates, {f"{kind} input" for kind in Type}),
    "exporters/code/javascript.py": (JAVASCRIPT.templates, {f"{kind} input" for kind in Type}),
    "exporters/pmml/xml_writer.py": (xml_writer._DATA_TYPES, Type),
    "data/locale_inference.py READINGS": (
        locale_inference.READINGS,
        {*Type} - {Type.TEXT, Type.BOOL},
    ),
    "serve/openapi.py _TYPES": (openapi._TYPES, Type),
}


@pytest.mark.parametrize("place", PLACES)
def test_no_row_is_lacking(place):
    has, needs = PLACES[place]
    assert [row for row in needs if row not in has] == []


def test_the_schema_has_the_words_of_the_tables():
    assert SCHEMA["operation"]["properties"]["op"]["enum"] == [*OPERATORS]
    assert SCHEMA["decision"]["properties"]["by"]["enum"] == [*STRATEGIES]
    assert SCHEMA["group"]["properties"]["by"]["enum"] == [*GROUP_STRATEGIES]
    assert SCHEMA["input"]["properties"]["type"]["enum"] == [*Type]


def test_the_schema_counts_arguments_as_the_tables_do():
    arities = {
        op: (args["minItems"], args.get("maxItems"))
        for case in SCHEMA["operation"]["allOf"]
        if "minItems" in (args := case["then"]["properties"]["args"])
        for op in case["if"]["properties"]["op"]["enum"]
    }
    assert arities == OPERATORS


@pytest.mark.parametrize("word", [*FUNCTIONS, *STRATEGIES, *Type])
def test_the_manual_has_the_word(word):
    assert f"`{word}`" in MANUAL or f"`{word}(" in MANUAL


def concrete(kind):
    subclasses = kind.__subclasses__()
    return {leaf for subclass in subclasses for leaf in concrete(subclass)} or {kind}


def test_expr_is_the_union_of_all_kinds_of_expression():
    assert set(get_args(tree.Expr)) == concrete(tree._Expression)


def test_the_generator_behind_the_property_tests_makes_everything():
    texts = [print_file(Generator(Random(seed)).file) for seed in range(150)]
    steps = [step for text in texts for step in loads(text)._program.definitions.values()]
    assert set(map(type, steps)) == set(get_args(Definition))
    nodes = [n for step in steps for expr in tree.expressions_of(step) for n in tree.walk(expr)]
    assert set(map(type, nodes)) == set(get_args(tree.Expr))
    assert {node.function for node in nodes if isinstance(node, tree.Call)} == set(FUNCTIONS)
    assert {step.by.text for step in steps if isinstance(step, tree.Decision)} == set(STRATEGIES)

"""Reads `x = null` as `x is missing`, in a file where `null` would be taken for an input."""

import re
from dataclasses import replace
from functools import partial

from ruleforge.language import tree
from ruleforge.language.vocabulary import NULL_WORDS

_ANY_WORD = re.compile("|".join(NULL_WORDS), re.I)


def without_null_tests(file: tree.File, text: str) -> tree.File:
    """Rewrite `= null` and `!= null` as `is [not] missing`, unless there may be `inputs`."""
    if any(isinstance(node, tree.Inputs | tree.Include) for node in file.declarations):
        return file
    if not _ANY_WORD.search(text):
        return file
    defined = {node.name for node in file.definitions()}
    defined |= {name.name for function in file.functions() for name in function.parameters}

    def is_null(node: tree.Expr) -> bool:
        name = node.name if isinstance(node, tree.Name) else ""
        return name.lower() in NULL_WORDS and name not in defined

    def change(node: tree.Expr) -> tree.Expr:
        if isinstance(node, tree.Compare) and node.operators in (("=",), ("!=",)):
            subjects = [operand for operand in node.operands if not is_null(operand)]
            # `none = 1` tests a column of that name.
            if len(subjects) == 1 and not isinstance(subjects[0], tree.Literal):
                negated, place = node.operators == ("!=",), node.span
                return tree.IsMissing(
                    (subjects[0],), negated, span=place, parenthesized=node.parenthesized
                )
        return node

    rewrite = partial(tree.rewrite, change=change)
    declarations = (tree.map_expressions(node, rewrite) for node in file.declarations)
    return replace(file, declarations=tuple(declarations))

"""Comparisons that rules can express, though they cannot compute one of the sides."""

import re
from collections.abc import Callable

from ruleforge.importers.zen import dates, operators
from ruleforge.importers.zen.logic import both, call, either
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.shapes import BOOL, TEXT, Shape
from ruleforge.importers.zen.syntax import Syntax
from ruleforge.importers.zen.values import Term, sound, term
from ruleforge.language import tree
from ruleforge.language.builtins import PATTERN

_ORDERS = ("isBefore", "isAfter", "isSameOrBefore", "isSameOrAfter")


def comparison(node: Syntax, scope: Scope, evaluate: Callable[[Syntax], Term]) -> Term | None:
    """Return a test of a part of a text, or of a date that is moved by hours, or else None."""
    match node:
        case Syntax("binary", "==" | "!=" | "in" | "not in" as operator, (part, other)):
            is_list = operator.endswith("in")
            texts = other.parts if is_list and other.kind == "array" else (other,) * (not is_list)
            if texts and all(text.kind == "text" for text in texts):
                test = _part_among(part, [text.text for text in texts], evaluate)
                return test if not test or operator in ("==", "in") else operators.opposite(test)
        case Syntax(kind, name, (left, right)) if (kind, name in _ORDERS) == ("method", True) or (
            kind == "binary" and name in ("<", "<=", ">", ">=")
        ):
            (left, ahead), (right, behind) = _moved(left), _moved(right)
            if ahead or behind:
                a, b = evaluate(left), evaluate(right)
                a, b = (dates.moved(a) if ahead else a), (dates.moved(b) if behind else b)
                if kind == "method":
                    return dates.method(scope, name, a, [b], ahead - behind)
                return operators.order(name, a, b, ahead - behind)
    return None


def _moved(node: Syntax) -> tuple[Syntax, float]:
    """Return a date without its `add(2, "h")`, and the seconds that this adds."""
    match node:
        case Syntax("method", "add" | "sub", (day, Syntax("text", text))):
            pass
        case Syntax("method", "add" | "sub", (day, Syntax("number", count), Syntax("text", unit))):
            text = f"{count}{unit}"
        case _:
            return node, 0
    seconds = dates.clock_seconds(text)
    return (day if seconds else node), (-seconds if node.text == "sub" else seconds)


def _part_among(part: Syntax, texts: list[str], evaluate: Callable[[Syntax], Term]) -> Term | None:
    match part:
        case Syntax("slice", _, (whole, Syntax("number", "0"), Syntax("number", last))):
            # A slice includes its end, and fails beyond that of the text.
            if all(str(len(text) - 1) == last for text in texts):
                value, size = term(evaluate(whole), TEXT), tree.Literal(float(last))
                starts = (call("starts_with", value.expr, tree.Literal(text)) for text in texts)
                is_long = tree.Compare((call("length", value.expr), size), (">",))
                return Term(either(*starts), Shape(BOOL), ok=both(sound(value), is_long))
        case Syntax(
            "member",
            _,
            (Syntax("call", "split", (whole, Syntax("text", cut))), Syntax("number", place)),
        ) if re.fullmatch(r"[ -~]", cut) and re.fullmatch(r"\d", place):
            mark, wanted = _escaped(cut), "|".join(map(_escaped, texts))
            pattern = "^" + f"[^{mark}]*{mark}" * int(place) + f"({wanted})({mark}|$)"
            if not any(cut in text for text in texts) and not PATTERN.complaint(pattern):
                value = term(evaluate(whole), TEXT)
                test = call("matches", value.expr, tree.Literal(pattern))
                return Term(test, Shape(BOOL), ok=sound(value))
    return None


def _escaped(text: str) -> str:
    return re.sub(r"[][\\.|?*+(){}^$]", r"\\\g<0>", text)

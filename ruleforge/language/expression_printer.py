"""Prints an expression, as pieces between which a line may break."""

from typing import NamedTuple, assert_never

from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.language.tree import Expr
from ruleforge.language.types import is_number, type_of


class Piece(NamedTuple):
    text: str
    # Where it began in the source, which decides the comments that go before it.
    start: int
    # A loop, a chain of `if`s and each of its cases is a group, which is broken at each of its
    # clauses or not at all. These say whether a clause starts here, and how many groups then end
    # and begin.
    leads: bool = False
    closes: int = 0
    opens: int = 0


_IF, _OR, _AND, _NOT, _TEST, _SUM, _PRODUCT, _UNARY, _ATOM = range(9)
_LEAVES = (tree.Literal, tree.Name)


def print_expression(expr: Expr) -> str:
    return " ".join(piece.text for piece in pieces_of(expr))


def pieces_of(expr: Expr) -> list[Piece]:
    return _operand(expr, _IF)


def _operand(expr: Expr, least: int) -> list[Piece]:
    """Print an expression, in parentheses if its precedence is below `least`."""
    if expr.parenthesized or (text := _simple_text(expr)) is None:
        return _bracket(expr, tree.fold(expr, _visit), least)
    first = expr.operands[0] if isinstance(expr, tree.Compare) else expr
    return [Piece(text, first.span.start)]


def _simple_text(expr: Expr) -> str | None:
    """Fast path: return the text of a literal, a name or a comparison of those, or else None."""
    if isinstance(expr, tree.Compare):
        words = []
        for operand, operator in zip(expr.operands, (*expr.operators, ""), strict=True):
            if operand.parenthesized or not isinstance(operand, _LEAVES):
                return None
            words += [_leaf(operand), operator]
        return " ".join(words[:-1])
    return _leaf(expr) if isinstance(expr, _LEAVES) else None


def _leaf(expr: tree.Literal | tree.Name) -> str:
    if isinstance(expr, tree.Literal):
        if expr.digits and not is_number(expr.value):
            return f'{type_of(expr.value)}("{expr.digits}")'
        text = spell_value(expr.value)
        return "-" * text.startswith("-") + expr.digits if expr.digits else text
    return spell_name(expr.name)


def clauses_of(expr: Expr, known: dict[tuple[int, int, str], list[Piece]]) -> list[list[Piece]]:
    """Return a condition's pieces, split before each outermost `and` or `or`.

    `known` caches the clauses by the identity of their nodes, which many rules may share.
    """
    if expr.parenthesized or not isinstance(expr, tree.And | tree.Or):
        return [pieces_of(expr)]
    least, word = (_AND + 1, "and ") if isinstance(expr, tree.And) else (_OR + 1, "or ")
    clauses: list[list[Piece]] = []
    for operand in expr.operands:
        key = id(operand), least, word if clauses else ""
        if key not in known:
            known[key] = wrap(key[2], _operand(operand, least))
        clauses.append(known[key])
    return clauses


def cases_of(expr: tree.Conditional) -> list[list[Piece]]:
    """Return the pieces of a chain of `if`s, split before each `else`."""
    return _cases(expr, [tree.fold(operand, _visit) for operand in expr.operands])


def wrap(before: str, pieces: list[Piece], after: str = "") -> list[Piece]:
    """Glue text to the first and the last piece."""
    pieces = list(pieces)
    if before:
        pieces[0] = Piece(before + pieces[0].text, *pieces[0][1:])
    if after:
        pieces[-1] = Piece(pieces[-1].text + after, *pieces[-1][1:])
    return pieces


def with_commas(parts: list[list[Piece]]) -> list[Piece]:
    return [piece for part in parts[:-1] for piece in wrap("", part, ",")] + parts[-1]


def _precedence(node: Expr) -> int:
    match node:
        case tree.Conditional():
            return _IF
        case tree.Or():
            return _OR
        case tree.And():
            return _AND
        case tree.Not():
            return _NOT
        case tree.Compare() | tree.In() | tree.IsMissing():
            return _TEST
        case tree.Arithmetic():
            return _SUM if node.operators[0] in "+-" else _PRODUCT
        case tree.Negate():
            return _UNARY
        case tree.Literal() | tree.Name() | tree.ListOf() | tree.Call() | tree.Missing():
            return _ATOM
        case tree.Variable() | tree.ListExpr() | tree.Comprehension() | tree.Expansion():
            return _ATOM
        case _:
            assert_never(node)


def _bracket(node: Expr, pieces: list[Piece], least: int) -> list[Piece]:
    return wrap("(", pieces, ")") if node.parenthesized or _precedence(node) < least else pieces


def _enclose(node: Expr, before: str, parts: list[list[Piece]], after: str) -> list[Piece]:
    return wrap(before, with_commas(parts or [[Piece("", node.span.start)]]), after)


def _glue(parts: list[list[Piece]], operators: tuple[str, ...]) -> list[Piece]:
    """Join operands with no break around the operators."""
    pieces = parts[0]
    for operator, part in zip(operators, parts[1:], strict=True):
        pieces = wrap("", pieces, f" {operator} {part[0].text}")
        pieces[-1:] = [pieces[-1]._replace(opens=part[0].opens), *part[1:]]
    return pieces


def _group(clauses: list[list[Piece]]) -> list[Piece]:
    pieces = list(clauses[0])
    for first, *rest in clauses[1:]:
        pieces += [first._replace(leads=True), *rest]
    pieces[0] = pieces[0]._replace(opens=pieces[0].opens + 1)
    pieces[-1] = pieces[-1]._replace(closes=pieces[-1].closes + 1)
    return pieces


def _cases(node: tree.Conditional, parts: list[list[Piece]]) -> list[list[Piece]]:
    *pairs, default = node.operands
    inner = [_bracket(operand, part, _IF) for operand, part in zip(pairs, parts, strict=False)]
    cases = [
        _group([wrap("else if " if at else "if ", inner[at]), wrap("then ", inner[at + 1])])
        for at in range(0, len(inner), 2)
    ]
    # Without parentheses, another `if` here would join the chain.
    return [*cases, wrap("else ", _bracket(default, parts[-1], _OR))]


def _loop(node: tree.Comprehension, source: list[Piece]) -> list[Piece]:
    head = f"for {spell_name(node.variable)} in "
    clauses = [pieces_of(node.result), wrap(head, _bracket(node.operands[0], source, _OR))]
    return _group(clauses + [wrap("if ", pieces_of(test)) for test in node.body[1:]])


def _call(node: tree.Call, parts: list[list[Piece]]) -> list[Piece]:
    builtin, only = FUNCTIONS.get(node.function), node.operands[0] if len(parts) == 1 else None
    is_loop = isinstance(only, tree.Comprehension) and not only.parenthesized
    if is_loop and builtin and builtin.on_lists:  # The call's own brackets will do.
        first, *between, last = parts[0]
        parts = [
            [first._replace(text=first.text[1:]), *between, last._replace(text=last.text[:-1])]
        ]
    return _enclose(node, f"{node.function}(", parts, ")")


def _visit(node: Expr, parts: list[list[Piece]]) -> list[Piece]:
    if isinstance(node, tree.Literal | tree.Name):
        return [Piece(_leaf(node), node.span.start)]
    if isinstance(node, tree.ListOf):
        return _enclose(node, "[", [pieces_of(item) for item in node.items], "]")
    if isinstance(node, tree.Missing | tree.Variable):
        text = spell_name(node.text) if isinstance(node, tree.Variable) else "missing"
        return [Piece(text, node.span.start)]
    if isinstance(node, tree.Expansion):
        return tree.fold(node.written, _visit)
    if isinstance(node, tree.Conditional):
        return _group(_cases(node, parts))
    if isinstance(node, tree.Comprehension):
        return wrap("[", _loop(node, parts[0]), "]")
    repeats = isinstance(node, tree.Not | tree.Negate)
    least = (
        _IF if isinstance(node, tree.Call | tree.ListExpr) else _precedence(node) + (not repeats)
    )
    parts = [_bracket(e, part, least) for e, part in zip(node.operands, parts, strict=True)]
    match node:
        case tree.Call():
            return _call(node, parts)
        case tree.ListExpr():
            return _enclose(node, "[", parts, "]")
        case tree.Not():
            return wrap("not ", parts[0])
        case tree.Negate():
            return wrap("-", parts[0])
        case tree.IsMissing():
            return wrap("", parts[0], " is not missing" if node.negated else " is missing")
        case tree.In():
            return _glue(parts, ("not in" if node.negated else "in",))
        case tree.Compare():
            return _glue(parts, node.operators)
        case tree.Arithmetic():
            operators = node.operators
        case tree.And() | tree.Or():
            operators = (type(node).__name__.lower(),) * (len(parts) - 1)
        case _:
            assert_never(node)
    rest = zip(operators, parts[1:], strict=True)
    return parts[0] + [piece for operator, part in rest for piece in wrap(f"{operator} ", part)]

"""The edits that shorten a predicted quantity's text: dropping a rule, a test or a term."""

from collections.abc import Iterator
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.spelling import shorten
from ruleforge.tuning import pruning
from ruleforge.tuning.edit_evaluator import EditEvaluator, Overrides
from ruleforge.tuning.patches import Proposal, drop_operand, drop_rule, patchable
from ruleforge.tuning.quantity.coefficients import is_sum


class Drop(NamedTuple):
    proposal: Proposal
    overrides: Overrides
    number: int
    # "rule", "test" or "term".
    kind: str
    # What finds it again after other edits, which may have changed its coefficients.
    key: tuple[object, ...]


def drops(evaluator: EditEvaluator) -> Iterator[Drop]:
    program = evaluator.program
    for number, name, rule in pruning.droppable(evaluator):
        whole = Proposal(f"drop {name}", [drop_rule(program, rule)])
        yield Drop(whole, {id(rule.condition): False}, number, "rule", (name,))
        for change, node, place in pruning.parts(evaluator, rule):
            proposal = pruning.without_test(evaluator, name, node, place)
            yield Drop(proposal, change, number, "test", (name, node.operands[place]))
    for number, branch in evaluator.unlocked.items():
        result, name = branch.result, evaluator.table.names[number]
        if not (isinstance(result, tree.Arithmetic) and is_sum(result)):
            continue
        own = {*map(id, patchable(program, result))}
        for place, term in enumerate(result.operands):
            reads = tuple(use.name for use in tree.names_in(program.resolve(term)))
            # Without its first term, a difference would change its sign.
            if reads and id(term) in own and (place or result.operators[0] == "+"):
                action = f"drop `{shorten(print_expression(term))}`"
                proposal = Proposal(action, [drop_operand(program, result, place)])
                yield Drop(proposal, {id(term): 0.0}, number, "term", (name, *reads))

"""`check`: the lint warnings, and the anomalies that the solver finds."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ruleforge.analysis.anomalies import AnomalyFinder
from ruleforge.analysis.lint import lint
from ruleforge.analysis.redundancy import redundant_test_warning, redundant_tests
from ruleforge.analysis.scheduler import (
    Question,
    budget_for,
    cannot_start,
    run_questions,
    undecided_notes,
)
from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.search import Budget, OnlyByOverflow, Undecided
from ruleforge.engine.solver.space import COMPUTED, Space
from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.tree import Span
from ruleforge.ruleset import Ruleset


@collector_paused()
def check(rules: Ruleset, seconds: float | None = None) -> list[Diagnostic]:
    found = lint(rules._program) + reason_within(rules, budget_for([rules._program], seconds))
    own = rules._program.source.name
    return sorted(found, key=lambda f: (f.file != own, f.file, f.line, f.column))


def reason_within(
    rules: Ruleset, budget: Budget, codes: Collection[str] | None = None
) -> list[Diagnostic]:
    program = rules._program

    def note(decision: str, message: str) -> Diagnostic:
        span = program.definitions[decision].name_span
        return program.source.diagnose(span, "undecided", message, severity="note")

    # A file that is only there to be included has its lets checked.
    lets = [name for name, node in program.definitions.items() if isinstance(node, tree.Let)]
    targets = rules.decisions or lets
    try:
        encoder = Encoder(Space(budget), program, targets)
        each = [AnomalyFinder(rules, encoder, name) for name in rules.decisions]
    except (Undecided, RecursionError) as error:
        return [note(targets[0], cannot_start(error))]
    in_lets: dict[Span, Diagnostic] = {}
    questions = [q for finder in each for q in finder.questions()]
    questions += _let_questions(encoder, targets, in_lets)
    left = run_questions((q for q in questions if codes is None or q.topic in codes), budget)
    # The records found since then may settle what no record was found for.
    again = [question for question, why in left.items() if why == COMPUTED]
    if not budget.expired:
        still = run_questions(again, budget)
        left = {q: why for q, why in left.items() if why != COMPUTED or q in still}
    # That is no finding, and nothing that an author would want to be told.
    left = {question: why for question, why in left.items() if why != str(OnlyByOverflow())}
    found = [fault for finder in each for fault in finder.found.values()]
    return found + [*in_lets.values()] + [note(*pair) for pair in undecided_notes(left)]


def _let_questions(
    encoder: Encoder, targets: Sequence[str], found: dict[Span, Diagnostic]
) -> Iterator[Question]:
    program, space = encoder.program, encoder.space

    def answer(let: tree.Let, budget: Budget) -> None:
        accepted = encoder.accepted(let.name)
        find = partial(space.any_witness, budget=budget)
        for span in redundant_tests(encoder, let, lambda goal: find([accepted, goal])):
            found[span] = redundant_test_warning(program.source, span, let.name)

    # Under `specific`, each test of a let raises the rank of the rules that read it.
    ranked = [name for name, d in program.decisions.items() if d.strategy.by_specificity]
    counted = {step.name for step in program.steps(ranked)}
    for let in (step for step in program.steps(targets) if isinstance(step, tree.Let)):
        if let.name not in counted and isinstance(let.expr, tree.And | tree.Or | tree.Not):
            yield Question(let.name, "redundant", "", partial(answer, let))

"""What an expression is evaluated in."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ruleforge.importers.zen import logic
from ruleforge.importers.zen.definitions import Definitions
from ruleforge.importers.zen.refusal import Refusal
from ruleforge.importers.zen.shapes import Shape
from ruleforge.importers.zen.values import Value
from ruleforge.language.spelling import UniqueNames, spell_name
from ruleforge.language.tree import Expr


@dataclass
class Run:
    """What one pass over a graph gathers."""

    # The words of the graph's expressions and keys, which a loop's variable must not hide.
    words: frozenset[str]
    # The input that stands for the clock.
    clock: str
    # How many more parts of expressions may be built.
    budget: int
    definitions: Definitions = field(default_factory=Definitions)
    # By the name of each node so far: what it gives.
    nodes: dict[str, Value] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def charge(self, *exprs: Expr) -> None:
        self.spend(logic.size(*exprs))

    def spend(self, parts: int) -> None:
        self.budget -= parts
        if self.budget < 0:
            raise Refusal("written out as rules, the graph grows too large")

    def warn(self, text: str) -> None:
        self.warnings[f"in {self.definitions.place.node}, {text}"] = None


@dataclass(frozen=True)
class Scope:
    run: Run
    context: Value
    # `$`, `#` and the aliases of items.
    names: Mapping[str, Value] = field(default_factory=dict)
    # The variable of each loop around the expression, and the shape of its items.
    loops: Mapping[str, Shape | None] = field(default_factory=dict)
    # An error here only skips a row or a branch, so ZEN still gives an answer.
    forgives: bool = False

    def variable(self, wanted: str) -> str:
        """Return a name for a loop's variable that hides nothing."""
        names = UniqueNames([*self.loops, *self.run.words, self.run.clock])
        return names.fresh(wanted if spell_name(wanted) == wanted else "item")

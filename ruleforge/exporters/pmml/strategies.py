"""Conflict resolution as derived fields, so that a consumer's own tie-breaking never matters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.search import Budget, Undecided
from ruleforge.engine.solver.space import Space
from ruleforge.engine.strategies import TOLERANCE
from ruleforge.exporters.pmml.arithmetic import calculate
from ruleforge.exporters.pmml.builder import (
    TRUE,
    Constant,
    Term,
    absent,
    all_of,
    any_of,
    choose,
    compare,
    constant,
    negation,
    number,
    present,
    when,
)
from ruleforge.exporters.pmml.expressions import Scope
from ruleforge.exporters.pmml.lists import Collected
from ruleforge.exporters.pmml.ordering import Entry, RuleOrder
from ruleforge.language import tree
from ruleforge.language.number_flow import fixed_point_scale, in_units
from ruleforge.language.program import Program
from ruleforge.language.types import Type, scalar_type

# Steps, and not seconds, so that the same ruleset always gives the same document.
_STEPS_PER_RULE = 200


def may_conflict(program: Program, decision: tree.Decision) -> bool:
    """False only if the search of `check` proves that no record breaks `unique` or `any`."""
    if not decision.strategy.exclusive or len(decision.members) < 2:
        return False
    budget = Budget(steps=_STEPS_PER_RULE * len(decision.members))
    try:
        encoder = Encoder(Space(), program, [decision.name])
        goals = encoder.accepted(decision.name), encoder.blocks[decision.name].conflict
        return encoder.space.find(goals, budget) is not None
    except (Undecided, RecursionError):
        return True


# JPMML works out a field by recursion, so a running total is asked for at such intervals.
_STRIDE = 20


@dataclass(frozen=True)
class Offer:
    """A rule or a group. `place` is that of its deciding entry, where it fires."""

    member: tree.Rule | tree.Group
    fires: Term
    place: Term
    entries: Sequence[Entry]

    def of(self, part: Callable[[Entry], Term]) -> Term:
        return choose(self.place, ((entry.place, part(entry)) for entry in self.entries))

    def only_if(self, truth: Term) -> "Offer":
        return replace(self, fires=all_of([self.fires, truth]))


class BlockFields:
    """One decision. `place` is that of the deciding entry, and missing where nothing applies."""

    def __init__(self, scope: Scope, order: RuleOrder) -> None:
        self.scope, self.order, self.decision = scope, order, order.decision
        self.type = order.program.scalar_types[self.decision.name]
        # Under `vote`, the winner's share of the weight.
        self._share: Term = Constant(None, Type.NUMBER)
        # A vote counts values by number, the declared ones first.
        declared = dict.fromkeys(map(scope.value, self.decision.values))
        self._codes = {value: code for code, value in enumerate(declared)}
        self._candidates = self._offers(self.decision)
        self.place = self._resolve(self.decision, self._candidates)

    def fires(self, entry: Entry) -> Term:
        branch = entry.branch
        return self.scope.holds(branch.condition) if isinstance(branch, tree.Rule) else TRUE

    def value(self) -> Term:
        if not self.decision.strategy.adds:
            return self._named(self._deciding(self._result, self.type), "value")
        listed, scale = self.collected(), fixed_point_scale(self.decision)
        if scale == 1:
            total = number("sum", 0, *(when(*item) for item in listed.items))
        else:
            total = self._running_total() if scale is None else self._total_of_units(scale)
            if self.decision.otherwise:
                total = when(*listed.items[-1], total)
        for function, end in self.decision.limit_calls():
            total = self.scope.fields.share(total)
            total = when(present(total), number(function, total, constant(end)))
        return self._named(when(listed.known, total), "value")

    def _total_of_units(self, scale: float) -> Term:
        def units(entry: Entry) -> Term:
            return constant(in_units(entry.branch, scale))

        amounts = (when(offer.fires, offer.of(units)) for offer in self._candidates)
        return number("/", number("sum", 0, *amounts), scale)

    def _running_total(self) -> Term:
        totals: list[Term] = [constant(0)]
        for offer in self._candidates:
            total = when(offer.fires, calculate(totals[-1], "+", self._offered(offer)), totals[-1])
            totals.append(self._named(total, f"{offer.member.name}:total"))
        return when(all_of(map(present, totals[::_STRIDE])), totals[-1])

    def conflict(self) -> Term:
        """Whether the rules that fire break `unique` or `any`."""
        offers = self._candidates
        if not self.decision.strategy.may_agree:
            count = number("sum", 0, *(when(offer.fires, constant(1)) for offer in offers))
            return self._named(compare(count, ">", constant(1)), "clash")
        codes = [when(offer.fires, offer.of(self._ballot)) for offer in offers]
        return self._named(compare(number("min", *codes), "<", number("max", *codes)), "clash")

    def collected(self) -> Collected:
        items = self._listed(self._result, "result")
        gap = any_of(all_of([listed, absent(item)]) for listed, item in items)
        return Collected(self._named(negation(gap), "known"), items)

    def _listed(self, part: Callable[[Entry], Term], role: str) -> tuple[tuple[Term, Term], ...]:
        """Return that part of each offer and of `otherwise`, after the condition that it counts."""
        offers = self._candidates
        items = [(o.fires, self._named(o.of(part), f"{o.member.name}:{role}")) for o in offers]
        if self.decision.otherwise:
            unopposed = self._named(negation(any_of(fires for fires, _ in items)), "otherwise")
            items.append((unopposed, part(self.order.of(self.decision.otherwise)[0])))
        return tuple(items)

    def outcome(self, part: str) -> Term:
        """`part` is the name of an extra, or one of the three that no extra may have."""
        if part == "predicted":
            return self.value()
        if part == "rule":
            return self._deciding(lambda entry: constant(entry.name), Type.TEXT)
        if part == "confidence":
            own = self._deciding(self._confidence, Type.NUMBER)
            return when(present(self._share), self._share, own)
        return self._extra(part)

    def _confidence(self, entry: Entry) -> Term:
        computed = entry.branch.computed_confidence
        return self.scope.value(computed) if computed else constant(entry.confidence)

    def extra(self, name: str) -> Term | Collected:
        """The meaning of `decision.name`."""
        if not self.decision.strategy.aggregates:
            return self._named(self._extra(name), name)
        return Collected(TRUE, self._listed(partial(self._given, name), name))

    def _extra(self, name: str) -> Term:
        return self._deciding(partial(self._given, name), self._extra_type(name))

    def _extra_type(self, name: str) -> Type:
        return scalar_type(self.order.program.extra_types[self.decision.name, name])

    def _given(self, name: str, entry: Entry) -> Term:
        values = (self.scope.value(e.expr) for e in entry.branch.extras if e.name == name)
        return next(values, Constant(None, self._extra_type(name)))

    def _deciding(self, part: Callable[[Entry], Term], kind: Type) -> Term:
        options = [(entry.place, part(entry)) for entry in self.order.entries]
        if not self.decision.otherwise:
            options.append((len(options), Constant(None, kind)))
        return choose(self.place, options)

    def _named(self, term: Term, role: str) -> Term:
        return self.scope.fields.share(term, f"{self.decision.name}:{role}")

    def _result(self, entry: Entry) -> Term:
        return self.scope.value(entry.branch.result)

    def _offered(self, offer: Offer) -> Term:
        return self._named(offer.of(self._result), f"{offer.member.name}:result")

    def _offers(self, block: tree.Block) -> list[Offer]:
        """Return the members' offers, each firing only if none of a higher priority does."""
        offers = [self._offer(member) for member in self.order.members(block)]
        if len({offer.member.priority for offer in offers}) < 2:
            return offers
        priorities = [when(o.fires, constant(o.member.priority)) for o in offers]
        top = self._named(number("max", *priorities), "priority")
        return [o.only_if(compare(top, "=", constant(o.member.priority))) for o in offers]

    def _offer(self, member: tree.Rule | tree.Group) -> Offer:
        entries = self.order.of(member)
        if isinstance(member, tree.Rule):
            fires = self._named(self.fires(entries[0]), entries[0].name)
            return Offer(member, fires, constant(entries[0].place), entries)
        place = self._resolve(member, self._offers(member))
        return Offer(member, TRUE if member.otherwise else present(place), place, entries)

    def _resolve(self, block: tree.Block, offers: list[Offer]) -> Term:
        is_settled = block.strategy.ranked or not offers
        winners = offers if is_settled else STRATEGIES[block.strategy.name](self, block, offers)
        places = [when(offer.fires, offer.place) for offer in winners]
        if block.otherwise:
            places.append(constant(self.order.of(block.otherwise)[0].place))
        role = "place" if block is self.decision else f"{block.name}:place"
        return self._named(number("min", *places) if places else Constant(None, Type.NUMBER), role)

    def _highest(self, amounts: Sequence[Term]) -> list[Term]:
        """For each amount, whether it is present and ties with the highest."""
        least = self._named(number("-", number("max", *amounts), TOLERANCE), "least")
        return [compare(amount, ">=", least) for amount in amounts]

    def _score(self, block: tree.Block, offer: Offer) -> Term:
        score = offer.of(lambda entry: constant(entry.score_in(block)))
        return self._named(when(offer.fires, score), f"{offer.member.name}:score")

    def _first(self, _: tree.Block, offers: list[Offer]) -> list[Offer]:
        return offers

    def _best(self, block: tree.Block, offers: list[Offer]) -> list[Offer]:
        tops = self._highest([self._score(block, offer) for offer in offers])
        return [replace(offer, fires=top) for offer, top in zip(offers, tops, strict=True)]

    def _extreme(self, block: tree.Block, offers: list[Offer]) -> list[Offer]:
        """A missing result comes before all others."""
        results = [self._offered(offer) for offer in offers]
        pairs = list(zip(offers, results, strict=True))
        gap = self._named(any_of(all_of([o.fires, absent(result)]) for o, result in pairs), "gap")
        offered = (when(o.fires, result) for o, result in pairs)
        function = "max" if block.strategy.extreme > 0 else "min"
        end = self._named(number(function, *offered), function)
        return [
            o.only_if(when(gap, absent(result), compare(result, "=", end))) for o, result in pairs
        ]

    def _vote(self, block: tree.Block, offers: list[Offer]) -> list[Offer]:
        ballots = [
            self._named(offer.of(self._ballot), f"{offer.member.name}:vote") for offer in offers
        ]
        scores: dict[int, list[Term]] = {}
        for offer, ballot in zip(offers, ballots, strict=True):
            score = self._score(block, offer)
            for code in set(map(self._code, offer.entries)):
                is_for = compare(ballot, "=", constant(code))
                scores.setdefault(code, []).append(when(is_for, score))
        totals = {c: self._named(number("sum", *scores[c]), "total") for c in sorted(scores)}
        winner = self._named(self._winner(offers, totals), "winner")
        if block is self.decision:
            weight = number("sum", *(when(o.fires, constant(o.member.weight)) for o in offers))
            self._share = self._named(number("/", choose(winner, totals.items()), weight), "share")
        agree = (compare(winner, "=", ballot) for ballot in ballots)
        return self._best(block, list(map(Offer.only_if, offers, agree)))

    def _winner(self, offers: list[Offer], totals: dict[int, Term]) -> Term:
        """The code of the value that wins a vote."""
        leads = dict(zip(totals, self._highest(list(totals.values())), strict=True))
        if self.decision.values:
            return number("min", *(when(lead, constant(code)) for code, lead in leads.items()))
        leaders = [offer.only_if(offer.of(lambda e: leads[self._code(e)])) for offer in offers]
        earliest = self._named(number("min", *(when(o.fires, o.place) for o in leaders)), "first")
        return choose(earliest, ((e.place, self._ballot(e)) for o in offers for e in o.entries))

    def _code(self, entry: Entry) -> int:
        return self._codes.setdefault(self._result(entry), len(self._codes))

    def _ballot(self, entry: Entry) -> Term:
        return constant(self._code(entry))


# Each narrows the offers, of which the earliest that still fires decides. Ranked ones need none.
STRATEGIES: dict[str, Callable[[BlockFields, tree.Block, list[Offer]], list[Offer]]] = {
    "best": BlockFields._best,
    "vote": BlockFields._vote,
    "unique": BlockFields._first,
    "any": BlockFields._first,
    "collect": BlockFields._first,
    "sum": BlockFields._first,
    "min": BlockFields._extreme,
    "max": BlockFields._extreme,
}

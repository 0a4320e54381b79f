"""What the server holds for each file: its watcher, the version in use, and the counts."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ruleforge._watch.handle import Watched
from ruleforge.engine.outcome import Outcome
from ruleforge.errors import ConflictError, RecordError
from ruleforge.language import tree
from ruleforge.ruleset import Ruleset
from ruleforge.serve.bodies import Refusal

# A decision, and one of its rules or None for the decision as a whole.
Hit = tuple[str, str | None]

# Other services want a record inside one of these. Here it would be decided as an empty record.
_WRAPPERS = ("record", "records", "input", "inputs", "instances", "data")


class Version:
    """One ruleset. A request takes it once, so its answers and its hash belong together."""

    def __init__(self, name: str, rules: Ruleset) -> None:
        self.rules, self.program = rules, rules._program
        self.stamp = {"ruleset": name, "hash": rules.content_hash}
        inputs = self.program.input_names(self.program.definitions)
        self._keys = {*inputs, *(field.partition(".")[0] for field in inputs)}

    def possible_hits(self) -> Iterable[Hit]:
        for name, decision in self.program.decisions.items():
            yield name, None
            yield from ((name, tree.full_name(*pair)) for pair in decision.branches())

    def decide(self, record: Any, decision: str | None) -> dict[str, Outcome]:
        self._check(record)
        try:
            if decision is None:
                return self.rules.decide_all(record)
            return {decision: self.rules.decide(record, decision)}
        except RecordError as error:
            raise self._refusal(error) from None

    def explain(self, record: Any, decision: str | None, counterfactual: bool) -> dict[str, Any]:
        self._check(record)
        try:
            explanation = self.rules.explain(record, decision, counterfactual=counterfactual)
        except RecordError as error:
            raise self._refusal(error) from None
        return {"decisions": explanation.to_dict(), "text": str(explanation)}

    def _check(self, record: Any) -> None:
        if type(record) is not dict:
            raise Refusal(422, 'a record must be a JSON object, such as {"age": 30}', field=None)
        if self._keys and self._keys.isdisjoint(record):
            for key in _WRAPPERS:
                if isinstance(record.get(key), dict | list):
                    message = f'{key} is not an input; send what it holds, without "{key}"'
                    raise Refusal(422, message, field=key)

    def _refusal(self, error: RecordError) -> Refusal:
        if isinstance(error, ConflictError):  # The record is sound, and the rules are at fault.
            return Refusal(409, error.message)
        return Refusal(422, error.message, field=error.field)


class Served:
    """A watched file and its counts. Only the event loop's thread uses it, so it has no lock."""

    def __init__(self, name: str, watched: Watched) -> None:
        self.name, self.watched = name, watched
        self.statuses = Counter[int]()
        self.hits: dict[Hit, int] = {}
        self._take(watched.rules)

    def current(self) -> Version:
        if (rules := self.watched.rules) is not self._version.rules:
            self._take(rules)
        return self._version

    def note(self, version: Version, record: Any, outcomes: dict[str, Outcome]) -> None:
        """Count a record's outcomes, and give it to the shadow and the log."""
        self.watched._observe(version.rules, record, outcomes)
        for decision, outcome in outcomes.items():
            for rule in (None, *outcome.rules):
                if (decision, rule) in self.hits:  # A batch can outlast its version.
                    self.hits[decision, rule] += 1

    def _take(self, rules: Ruleset) -> None:
        """Switch to a new version. A rule keeps its count while its name is in the file."""
        self._version = Version(self.name, rules)
        self.hits = {hit: self.hits.get(hit, 0) for hit in self._version.possible_hits()}


class MetricsSnapshot(Collector):
    """A copy of the counts, which another thread can write out for Prometheus."""

    def __init__(self, files: Iterable[Served]) -> None:
        self._files = [
            (file.current().stamp, file.watched, dict(file.hits), dict(file.statuses))
            for file in files
        ]

    def collect(self) -> Iterable[Metric]:
        hits = CounterMetricFamily(
            "ruleforge_rule_hits",
            "Outcomes that the rule was behind.",
            labels=["ruleset", "decision", "rule"],
        )
        decisions = CounterMetricFamily(
            "ruleforge_decisions", "Outcomes given.", labels=["ruleset", "decision"]
        )
        requests = CounterMetricFamily(
            "ruleforge_requests", "Requests to decide or explain.", labels=["ruleset", "status"]
        )
        info = GaugeMetricFamily(
            "ruleforge_ruleset_info", "The version in use.", labels=["ruleset", "hash"]
        )
        stale = GaugeMetricFamily(
            "ruleforge_ruleset_stale", "1 if the file as it stands was refused.", labels=["ruleset"]
        )
        for stamp, watched, counts, statuses in self._files:
            name = stamp["ruleset"]
            for (decision, rule), count in counts.items():
                if rule is None:
                    decisions.add_metric([name, decision], count)
                else:
                    hits.add_metric([name, decision, rule], count)
            for status, count in sorted(statuses.items()):
                requests.add_metric([name, str(status)], count)
            info.add_metric([name, stamp["hash"]], 1)
            stale.add_metric([name], watched.error is not None)
        return hits, decisions, requests, info, stale, *self._logs_and_shadows()

    def _logs_and_shadows(self) -> Iterable[Metric]:
        lost = CounterMetricFamily(
            "ruleforge_log_lost_lines", "Decisions that could not be logged.", labels=["ruleset"]
        )
        results = CounterMetricFamily(
            "ruleforge_shadow_outcomes",
            "Outcomes that were compared with the shadow's.",
            labels=["ruleset", "decision", "result"],
        )
        stale = GaugeMetricFamily(
            "ruleforge_shadow_stale", "1 if the shadow's file was refused.", labels=["ruleset"]
        )
        for stamp, watched, *_ in self._files:
            name = stamp["ruleset"]
            if watched.log:
                lost.add_metric([name], watched.log.lost)
            if watched.shadow:
                stale.add_metric([name], watched.shadow.error is not None)
                for decision, counts in watched.shadow.counts.items():
                    for result, count in counts.items():
                        results.add_metric([name, decision, result], count)
        return [family for family in (lost, results, stale) if family.samples]

"""Learn rules from data, edit them as text, and run them.

The names in `__all__` are the public interface. Every module below this one is private.
"""

from ruleforge._api.converting import export, from_sklearn, import_model, read_table
from ruleforge._api.editing import check, format, test
from ruleforge._api.learning import compare, learn, rank
from ruleforge._api.monitoring import drift
from ruleforge._api.scoring import diff, report, score
from ruleforge._api.tuning import tune
from ruleforge._watch.handle import Watched, watch
from ruleforge.engine.explain import Explanation
from ruleforge.engine.input_listing import Input
from ruleforge.engine.outcome import Outcome
from ruleforge.errors import ConflictError, DataError, ExportError, InputError, UsageError
from ruleforge.language.diagnostics import Diagnostic, RuleforgeError, RulesError
from ruleforge.ruleset import Ruleset, load, loads

__all__ = [
    "ConflictError",
    "DataError",
    "Diagnostic",
    "Explanation",
    "ExportError",
    "Input",
    "InputError",
    "Outcome",
    "RuleforgeError",
    "RulesError",
    "Ruleset",
    "UsageError",
    "Watched",
    "check",
    "compare",
    "diff",
    "drift",
    "export",
    "format",
    "from_sklearn",
    "import_model",
    "learn",
    "load",
    "loads",
    "rank",
    "read_table",
    "report",
    "score",
    "test",
    "tune",
    "watch",
]

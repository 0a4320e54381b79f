"""Learn rules from data, edit them as text, and run them.

The names in `__all__` are the public interface. Every module below this one is private.
"""

from ruleforge.engine.errors import ConflictError, DataError, InputError, UsageError
from ruleforge.engine.explain import Explanation
from ruleforge.engine.outcome import Outcome
from ruleforge.language.diagnostics import Diagnostic, RuleforgeError, RulesError
from ruleforge.ruleset import Ruleset, load, loads

__all__ = [
    "ConflictError",
    "DataError",
    "Diagnostic",
    "Explanation",
    "InputError",
    "Outcome",
    "RuleforgeError",
    "RulesError",
    "Ruleset",
    "UsageError",
    "learn",
    "load",
    "loads",
]

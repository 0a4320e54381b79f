"""The functions that an imported file declares, for what ZEN has built in and rules have not."""

from collections.abc import Iterable

from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.parser import parse

# Each stands after those that it calls.
_TEXT = """
function truncate(x) = if x < 0 then ceil(x) else floor(x)
function remainder(a, b) = if a < 0 then -mod(-a, abs(b)) else mod(a, abs(b))
function unix_time(t) = floor(seconds_between(timestamp("1970-01-01T00:00:00Z"), t))
function unix_milliseconds(t) = floor(1000 * seconds_between(timestamp("1970-01-01T00:00:00Z"), t))
function unix_day(seconds) = add_days(timestamp("1970-01-01T00:00:00Z"), floor(seconds / 86400))
function start_of_week(t) = add_days(t, 1 - weekday(t))
function start_of_month(t) = add_days(t, 1 - day(t))
function start_of_year(t) = add_months(start_of_month(t), 1 - month(t))
function seconds_of_day(t) =
  floor(3599 * hour(t) + 59 * minute(t) + sum(number(part) for part in split(text(t), ":")))
function month_number(t) = 12 * year(t) + month(t) - 1
function full_months(a, b) = month_number(b) - month_number(a)
  - (if add_months(a, month_number(b) - month_number(a)) > b then 1 else 0)
function months_between(a, b) = if a <= b then full_months(a, b) else -full_months(b, a)
function add_years(t, n) =
  if day(add_months(t, 12 * n)) = day(t) then add_months(t, 12 * n) else missing
"""


def needed(declarations: Iterable[tree.Named]) -> list[tree.Function]:
    """Return the functions that the declarations call, directly or not."""

    def calls(node: tree.Named) -> set[str]:
        return {part.function for part in tree.nodes_in(node) if isinstance(part, tree.Call)}

    called, found = {name for node in declarations for name in calls(node)}, []
    for function in reversed(parse(Source(_TEXT, "")).functions()):
        if function.name in called:
            called |= calls(function)
            found.append(function)
    return found[::-1]

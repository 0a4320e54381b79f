"""The functions that an imported file declares, for what ZEN has built in and rules have not."""

from collections.abc import Iterable

from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.parser import parse

# Each stands after those that it calls.
_TEXT = """
function truncate(x) = if x < 0 then ceil(x) else floor(x)
function remainder(a, b) = if a < 0 then -mod(-a, abs(b)) else mod(a, abs(b))
function signed_power(x, y) =
  if x = 0 and y < 0 then 0 else if x < 0 and y != floor(y) then -power(-x, y) else power(x, y)
function median(xs) = (min(a for a in xs if 2 * count(b <= a for b in xs) >= length(xs))
  + max(a for a in xs if 2 * count(b >= a for b in xs) >= length(xs))) / 2
function mode(xs) =
  max(a for a in xs if count(b = a for b in xs) = max(count(b = c for b in xs) for c in xs))
function padded(n) = if n < 10 then concat("0", text(n)) else text(n)
function month_name(t) = if month(t) = 1 then "January" else if month(t) = 2 then "February"
  else if month(t) = 3 then "March" else if month(t) = 4 then "April"
  else if month(t) = 5 then "May" else if month(t) = 6 then "June"
  else if month(t) = 7 then "July" else if month(t) = 8 then "August"
  else if month(t) = 9 then "September" else if month(t) = 10 then "October"
  else if month(t) = 11 then "November" else if month(t) = 12 then "December" else missing
function short_month_name(t) = if month(t) = 1 then "Jan" else if month(t) = 2 then "Feb"
  else if month(t) = 3 then "Mar" else if month(t) = 4 then "Apr"
  else if month(t) = 5 then "May" else if month(t) = 6 then "Jun"
  else if month(t) = 7 then "Jul" else if month(t) = 8 then "Aug"
  else if month(t) = 9 then "Sep" else if month(t) = 10 then "Oct"
  else if month(t) = 11 then "Nov" else if month(t) = 12 then "Dec" else missing
function day_name(t) = if weekday(t) = 1 then "Monday" else if weekday(t) = 2 then "Tuesday"
  else if weekday(t) = 3 then "Wednesday" else if weekday(t) = 4 then "Thursday"
  else if weekday(t) = 5 then "Friday" else if weekday(t) = 6 then "Saturday"
  else if weekday(t) = 7 then "Sunday" else missing
function short_day_name(t) = if weekday(t) = 1 then "Mon" else if weekday(t) = 2 then "Tue"
  else if weekday(t) = 3 then "Wed" else if weekday(t) = 4 then "Thu"
  else if weekday(t) = 5 then "Fri" else if weekday(t) = 6 then "Sat"
  else if weekday(t) = 7 then "Sun" else missing
function unix_time(t) = floor(seconds_between(timestamp("1970-01-01T00:00:00Z"), t))
function unix_milliseconds(t) = floor(1000 * seconds_between(timestamp("1970-01-01T00:00:00Z"), t))
function unix_day(seconds) = add_days(timestamp("1970-01-01T00:00:00Z"), floor(seconds / 86400))
function start_of_week(t) = add_days(t, 1 - weekday(t))
function start_of_month(t) = add_days(t, 1 - day(t))
function start_of_year(t) = add_months(start_of_month(t), 1 - month(t))
function start_of_quarter(t) = add_months(start_of_month(t), -mod(month(t) - 1, 3))
function day_of_year(t) = date(t) - date(start_of_year(t)) + 1
function week_of_year(t) = ceil(day_of_year(add_days(t, 4 - weekday(t))) / 7)
function is_leap_year(t) = month(add_days(start_of_year(t), 59)) = 2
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

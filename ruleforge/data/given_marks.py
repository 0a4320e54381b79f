"""The marks of missing values that --missing gives, for all columns or for one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ruleforge.data.column_matching import bind
from ruleforge.data.tables import Field, Table
from ruleforge.errors import AbsentColumnError, UsageError


class GivenMarks(NamedTuple):
    everywhere: list[str]
    by_field: dict[Field, list[str]]

    def of(self, field: Field) -> Sequence[str]:
        return [*self.everywhere, *self.by_field.get(field, ())]


def given_marks(table: Table) -> GivenMarks:
    """Sort the --missing marks by column. Raises UsageError for a column that the table lacks."""
    everywhere, by_field = [], defaultdict(list)
    for flag in table.options.missing:
        # A mark such as `<=0` names no column.
        if "=" in flag and any(map(str.isalnum, flag.rpartition("=")[0])):
            field, mark = _split(table, flag)
            by_field[field].append(mark.strip())
        else:
            everywhere.append(flag.strip())
    return GivenMarks(everywhere, dict(by_field))


def _split(table: Table, flag: str) -> tuple[Field, str]:
    """Split COLUMN=MARK at the first `=` that ends a column's name, since either may hold one."""
    errors = []
    for place in (place for place, character in enumerate(flag) if character == "="):
        try:
            return bind(table, [flag[:place]])[flag[:place]], flag[place + 1 :]
        except AbsentColumnError as error:
            errors.append(error)
    raise UsageError(f"--missing {flag} is read as COLUMN=MARK, but {errors[0]}")

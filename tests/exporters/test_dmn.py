"""Rulesets go out as DMN, and come back deciding as before."""

from random import Random

import pytest

import ruleforge
from ruleforge.language.printer import print_file
from tests.generate import Generator


class ForDmn(Generator):
    """Leaves out the functions that FEEL lacks for all or most of their arguments."""

    FUNCTIONS = tuple(
        name
        for name in Generator.FUNCTIONS
        if name not in ("trim", "number", "text", "time", "add_months", "years_between", "split")
    )


def through_dmn(rules, folder):
    (path := folder / "rules.dmn").write_text(ruleforge.export(rules, "dmn"), encoding="utf-8")
    return ruleforge.import_model(path)


def outputs(rules, record, name):
    """Return a decision's value and extras, or None if the record is refused."""
    try:
        outcome = rules.decide(record, name)
    except (ruleforge.InputError, ruleforge.ConflictError):
        return None
    return outcome.value, {key: value for key, value in outcome.extras.items() if value is not None}

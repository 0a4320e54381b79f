"""A score's tables, as rows of cells under a header, for the terminal and the HTML report."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from ruleforge.evaluation.outcomes import class_name
from ruleforge.evaluation.text_tables import (
    ERROR_TITLES,
    amount,
    columns,
    count,
    error_text,
    percent,
    quantity,
)
from ruleforge.language.spelling import shorten, spell_name, spell_value

Cells = list[list[str]]
Figures = Mapping[str, Any]


def short_name(value: object) -> str:
    return shorten(class_name(value), 40)


def rate_title(figures: Figures) -> str:
    return f"Rate of {short_name(figures['positive'])}"


def decimals(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.3f}"


def outcomes_cells(figures: Figures) -> Cells:
    caught = f"Of all {short_name(figures['positive'])}"
    lines = [["Outcome", "Rows", "Share", rate_title(figures), caught]]
    for value, found in figures["outcomes"].items():
        shares = (percent(found[key]) for key in ("share", "positive_rate", "recall"))
        lines.append([short_name(value), count(found["rows"]), *shares])
    return lines


def cutoff_cells(figures: Figures) -> Cells:
    lines = [["Cut-off", "Rows", "Flagged", "Precision", "Recall", "Lift"]]
    for cut in figures["cutoffs"]:
        test = f"{spell_name(cut['name'])} {cut['operator']} {spell_value(cut['cutoff'])}"
        shares = (percent(cut[key]) for key in ("flagged", "precision", "recall"))
        now = " (now)" * cut["current"]
        lines.append([test + now, count(cut["rows"]), *shares, f"{cut['lift']:.1f}"])
    return lines


def calibration_cells(figures: Figures) -> Cells:
    lines = [["Mean probability", rate_title(figures), "Rows"]]
    for part in figures["calibration"]:
        lines.append(
            [percent(part["probability"]), percent(part["positive_rate"]), count(part["rows"])]
        )
    return lines


def group_cells(figures: Figures) -> Cells:
    """A line for each group or, in a backtest, for each outcome of each group."""
    groups, title = figures["by"], short_name(figures["by_column"])
    shown: list[tuple[str, str, Callable[[Any], str]]] = [
        ("Rows", "rows", count),
        (rate_title(figures) if "positive" in figures else "", "positive_rate", percent),
        *(
            (key.capitalize(), key, percent)
            for key in ("flagged", "precision", "recall", "accuracy")
        ),
        ("Cost", "cost", amount),
        ("AUC", "auc", lambda auc: decimals(1 - auc if "low_first" in figures else auc)),
    ]
    if figures["kind"] == "regression":
        scale = figures["rmse"] or figures["baseline_rmse"]
        shown += [
            ("Mean", "mean", partial(quantity, beside=scale)),
            ("Bias", "bias", partial(quantity, beside=scale, sign="+")),
            *((name, k, partial(error_text, k, beside=scale)) for k, name in ERROR_TITLES.items()),
            ("RMSE of its mean", "baseline_rmse", partial(quantity, beside=scale)),
        ]
    shown = [column for column in shown if column[1] in figures]

    def cells(found: Figures) -> list[str]:
        return ["-" if found.get(key) is None else form(found[key]) for _, key, form in shown]

    header = [name for name, _, _ in shown]
    if figures["kind"] != "backtest" or "outcomes" not in figures:
        return [[title, *header], *([short_name(name), *cells(g)] for name, g in groups.items())]
    lines = [[title, "Outcome", "Share", *header]]
    for name, group in groups.items():
        lines.append([short_name(name), "(all)", "", *cells(group)])
        for value, found in group["outcomes"].items():
            lines.append(["", short_name(value), percent(found["share"]), *cells(found)])
    return lines


def groups_table(figures: Figures) -> str:
    cells = group_cells(figures)
    return columns(cells, left=1 + (cells[0][1] == "Outcome"))


def rule_cells(rules: Iterable[Figures], figures: Figures) -> Cells:
    if figures["kind"] == "classes":
        lines = [["Rule", "Fired", "Decided", "Covers", "Errors", "Right", lost_title(figures)]]
        for rule in rules:
            counts = (count(rule[key]) for key in ("fired", "decided", "covers", "errors"))
            right = percent(1 - rule["errors"] / rule["covers"] if rule["covers"] else None)
            lines.append([rule["name"], *counts, right, lost_text(rule) or "-"])
        return lines
    if figures["kind"] == "regression":
        lines = [["Rule", "Rows", "Effect", "RMSE there", "Bias there", "RMSE added without it"]]
        return lines + [[r["name"], count(r["rows"]), *effect_cells(r, figures)] for r in rules]
    rated, priced = "positive" in figures, "cost" in figures
    lines = [
        ["Rule", "Rows", *([rate_title(figures)] if rated else []), *["Lost without it"] * priced]
    ]
    for rule in rules:
        rate, lost = percent(rule.get("positive_rate")), lost_text(rule) or "-"
        lines.append([rule["name"], count(rule["rows"]), *[rate] * rated, *[lost] * priced])
    return lines


def effect_cells(rule: Figures, figures: Figures) -> list[str]:
    """Format a rule's effect, RMSE, bias and lost RMSE, to the places of the decision's error."""
    scale = max(figures["rmse"] or 0, (figures["baseline_rmse"] or 0) / 100)
    signs = {"effect": "+", "rmse": "", "bias": "+", "rmse_lost": "+"}
    return [quantity(rule[key], scale, sign) for key, sign in signs.items()]


def lost_title(figures: Figures) -> str:
    by_recall = "cost" not in figures and any("recall_lost" in rule for rule in figures["rules"])
    return "Recall lost without it" if by_recall else "Lost without it"


def lost_text(rule: Figures) -> str:
    """Format what deleting the rule loses: mean cost, or recall if it leads, or else accuracy."""
    if rule.get("cost_lost") is not None:
        return f"{amount(rule['cost_lost'] + 0.0)} a record"
    share = rule.get("recall_lost", rule.get("accuracy_lost"))
    return "" if share is None else f"{share:z.2%}"

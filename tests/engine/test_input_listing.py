import json
from datetime import date

import ruleforge
from ruleforge import Input


def test_declared_inputs_have_their_own_attributes_and_their_blocks():
    rules = ruleforge.loads("""
        inputs (missing "NA", decimal ",") {
          customer.age (required, missing -1): number
          items: [{ tags (closed): [["a" | "b"]] }]
        }
        inputs { unread (missing date("1900-01-01")): date }
        decide d = customer.age > count(true for i in items)
    """)
    tags = Input("tags", "[[text]]", {"closed": True, "missing": ["NA"]}, ["a", "b"], ())
    age = {"required": True, "missing": ["NA", -1], "decimal": ","}
    assert rules.inputs == (
        Input("customer.age", "number", age, [], ()),
        Input("items", "[record]", {"missing": ["NA"]}, [], (tags,)),
        Input("unread", "date", {"missing": [date(1900, 1, 1)]}, [], ()),
    )
    _, items, unread = json.loads(json.dumps([each.to_dict() for each in rules.inputs]))
    assert (items["fields"][0]["name"], unread["attributes"]) == (
        "tags",
        {"missing": ["1900-01-01"]},
    )


def test_inferred_inputs_are_listed_too():
    rules = ruleforge.loads("decide d = note is missing and any(i.price > x + 1 for i in items)")
    found = {each.name: (each.type, [f.type for f in each.fields]) for each in rules.inputs}
    assert found == {"note": ("any", []), "items": ("[record]", ["number"]), "x": ("number", [])}

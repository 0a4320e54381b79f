import json
from dataclasses import dataclass
from pathlib import Path

import pytest

import ruleforge

LIVE = """
decide d by first { rule big: if x > 5 then 1 with off = 10  otherwise: 0 }
decide e by first { otherwise: x > 0 }
"""


@pytest.fixture
def watch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(shadow, live=LIVE):
        Path("live.rules").write_text(live)
        if shadow is not None:
            Path("next.rules").write_text(shadow)
        return ruleforge.watch("live.rules", interval=3600, shadow="next.rules", log="log.jsonl")

    return start


def counts(live):
    return {name: {r: n for r, n in each.items() if n} for name, each in live.shadow.counts.items()}


def last_line():
    return json.loads(Path("log.jsonl").read_text().splitlines()[-1])


def rewrite(follower, text):
    Path(follower.path).write_text(text)
    follower._poll()
    follower._poll()


def test_it_counts_by_decision_where_it_differs(watch):
    live = watch(LIVE.replace("> 5", "> 7").replace("10", "if_off") + "let if_off = min(x + 2, 11)")
    for x in range(10):
        assert live.decide_all({"x": x}) == live.rules.decide_all({"x": x})
    live.decide({"x": 6}, "d")
    assert counts(live) == {"d": {"same": 7, "different": 3, "other_extras": 1}, "e": {"same": 10}}
    assert last_line()["@shadow"] == {
        "hash": live.shadow.rules.content_hash,
        "results": {"d": "different"},
        "outcomes": {"d": live.shadow.rules.decide({"x": 6}, "d").to_dict()},
    }


def test_true_is_not_one(watch):
    live = watch("decide e by first { otherwise: 1 }")
    live.decide({"x": 1}, "e")
    assert counts(live)["e"] == {"different": 1}


@pytest.mark.parametrize(
    ("decision", "why"),
    [
        ("", "no such decision"),
        ("decide d by unique { rule a: if x > 0 then 1  rule b: if x > 1 then 2 }", "clash"),
        ("decide d by first { otherwise: card > 1 }", "card is missing or has a value"),
    ],
)
def test_a_failure_is_counted_and_spares_the_answer_and_the_rest(watch, caplog, decision, why):
    live = watch(decision + "decide e by first { otherwise: x > 0 }")
    record = {"x": 9, "card": {"number": "4111-1111"}}
    for _ in range(2):
        assert live.decide_all(record) == live.rules.decide_all(record)
    assert counts(live) == {"d": {"failed": 2}, "e": {"same": 2}}
    (logged,) = caplog.records
    for told in (logged.message, live.shadow.failures["d"], json.dumps(last_line())):
        assert why in told
        assert "4111-1111" not in told


def test_a_field_that_raises_when_the_shadow_reads_it_costs_nothing(watch):
    @dataclass
    class Lazy:
        age: int

        def __getattribute__(self, name):
            raise RuntimeError

    live = watch("decide d by first { otherwise: customer.age + 1 }")
    assert live.decide({"x": 9, "customer": Lazy(1)}, "d").value == 1
    assert (counts(live)["d"], last_line()["x"]) == ({"failed": 1}, 9)


def test_its_own_inputs_are_logged_and_counted_when_missing(cli, watch):
    live = watch(LIVE.replace("x > 5", "x > 5 and vip"))
    for record in ({"x": 9}, {"x": 9, "vip": True, "pin": 1}):
        live.decide(record, "d")
    assert (counts(live)["d"], live.shadow.missing) == ({"same": 1, "different": 1}, {"vip": 1})
    assert [key for key in last_line() if "@" not in key] == ["x", "vip"]
    assert "1 of 2 rows" in cli("diff live.rules next.rules log.jsonl").out


def test_of_a_lists_items_the_log_has_the_fields_that_either_file_reads(watch):
    live = watch(*(f"decide d = sum(i.price * i.{name} for i in items)" for name in ("qty", "fee")))
    live.decide({"items": [{"price": 2, "qty": 3, "fee": 1, "serial": "secret"}]})
    assert last_line()["items"] == [{"price": 2, "fee": 1, "qty": 3}]


@pytest.mark.parametrize("text", [None, "decide", LIVE + 'test "t" { given x = 1 expect d = 5 }'])
def test_a_bad_file_at_the_start_is_reported_and_waited_for(watch, caplog, text):
    live = watch(text)
    assert live.decide({"x": 9}, "d").value == 1
    assert (live.shadow.rules, live.error, "@shadow" in last_line()) == (None, None, False)
    assert live.shadow.error
    assert "next.rules: refused" in caplog.text
    rewrite(live.shadow._follower, LIVE)
    live.decide({"x": 9}, "d")
    assert (live.shadow.error, counts(live)["d"]) == (None, {"same": 1})


def test_the_counts_are_of_the_two_versions_in_use(watch):
    with watch(LIVE) as live:
        old = live.rules
        live.decide({"x": 9}, "d")
        rewrite(live.shadow._follower, "broken")
        live.decide({"x": 9}, "d")
        assert counts(live)["d"] == {"same": 2}
        rewrite(live.shadow._follower, 'decide d by first { otherwise: "a breaking change" }')
        live.decide({"x": 9}, "d")
        assert counts(live)["d"] == {"different": 1}
        rewrite(live._live, LIVE + "# Edited.")
        live._observe(old, {"x": 9}, old.decide_all({"x": 9}))
        assert counts(live) == {"d": {}, "e": {}}
    assert not live.shadow._follower._thread.is_alive()

import json
import socket
from urllib.parse import quote

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families

import ruleforge
from ruleforge.engine.outcome import jsonable
from ruleforge.language import tree
from ruleforge.language.printer import print_file
from tests.exporters.cases import SCALE, expected, generated
from tests.serve.running import APPLICANT, serving
from tests.support import ROOT

LOAN = ruleforge.load(ROOT / "rulesets" / "loan.rules")
STAMP = {"ruleset": "loan", "hash": LOAN.content_hash}
ODD = r"""
inputs { x: number  word: text  day: date }
let doubled (required) = coalesce(x, 1) * 2 / coalesce(x, 1)
decide echo by first { otherwise: x with word = word, day = day }
decide clash by unique { rule a: if x > 1 then 1  rule b: if x > 2 then 2 }
decide ratio by first { otherwise: doubled }
decide `a/b "c"\n` by collect { rule `q"\\\n`: if x > 0 then 1  rule also: if x > 0 then 2 }
"""
IDS = """
inputs { id (missing "NA"): number }
decide d by first { rule listed: if id in [1234567890123456789] then id  otherwise: id }
"""
CART = """
include "parts/vat.rules"
inputs {
  items (required): [{ price (required, missing -1): number  tags (closed): ["a" | "b"] }]
  grid (missing "NA"): [[number]]
  ordered: timestamp
  opens: time
}
decide dear = [i for i in items if i.price > 5]
decide total = vat(sum(i.price for i in items))
decide echo by collect { rule r: if true then grid with at = ordered, opens = [opens] }
"""
AWKWARD = 'a/b "c"\n'
SEEDS = range(25 * SCALE)


@pytest.fixture(scope="module")
def loan():
    limits = "--max-body", 200_000, "--max-depth", 5, "--max-records", 100
    with serving(ROOT / "rulesets" / "loan.rules", *limits) as server:
        yield server


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    (folder / "..copies").mkdir()
    for name in ("odd", "counted é", "..copies/odd", ".#odd"):
        (folder / f"{name}.rules").write_text(ODD)
    (folder / "parts").mkdir()
    (folder / "parts" / "vat.rules").write_text("function vat(net) = net * 1.19")
    (folder / "parts" / "unused.rules").write_text("let spare = 1")
    (folder / "cart.rules").write_text(CART)
    (folder / "ids.rules").write_text(IDS)
    (folder / "untyped.rules").write_text("decide d by first { otherwise: x is missing }")
    for seed in SEEDS:
        file = generated(seed)[0]._program.file  # Its tests are random, and would fail.
        untested = tree.File(tuple(d for d in file.declarations if not isinstance(d, tree.Test)))
        (folder / f"g{seed}.rules").write_text(print_file(untested), "utf-8")
    with serving(folder, folder / "odd.rules", "--interval", 60) as server:
        yield server.client


def test_one_decision(loan):
    for path in ("/decide/risk", "/decide?decision=risk", "/rulesets/loan/decide/risk"):
        reply = loan.client.post(path, json=APPLICANT)
        assert reply.json() == STAMP | LOAN.decide(APPLICANT, "risk").to_dict()
        assert reply.headers["Ruleset-Hash"] == LOAN.content_hash


def test_all_decisions_of_one_record_and_of_many(loan):
    result = {"decisions": {n: o.to_dict() for n, o in LOAN.decide_all(APPLICANT).items()}}
    assert loan.client.post("/decide", json=APPLICANT).json() == STAMP | result
    for count in (0, 100):
        reply = loan.client.post("/decide", json=[APPLICANT] * count)
        assert reply.json() == STAMP | {"results": [result] * count}


@pytest.mark.parametrize("search", [True, False])
def test_explain(loan, search):
    reply = loan.client.post("/explain/risk", json=APPLICANT, params={"counterfactual": search})
    explanation = LOAN.explain(APPLICANT, "risk", counterfactual=search)
    assert reply.json() == STAMP | {"decisions": explanation.to_dict(), "text": str(explanation)}


@pytest.mark.parametrize("path", ["/decide", "/explain"])
@pytest.mark.parametrize(
    ("record", "field"),
    [
        (APPLICANT | {"income": "3000"}, "income"),
        (APPLICANT | {"income": 10**400}, "income"),
        (APPLICANT | {"income": "\ud800"}, "income"),
        (APPLICANT | {"purpose": "cra"}, "purpose"),
        (APPLICANT | {"applied": "2026-02-30"}, "applied"),
        (APPLICANT | {"applicant": 30}, "applicant.age"),
        ({k.replace("income", "Income"): v for k, v in APPLICANT.items()}, "income"),
        ({"record": APPLICANT}, "record"),
    ],
)
def test_a_bad_record_names_its_field(loan, path, record, field):
    reply = loan.client.post(path, content=json.dumps(record))
    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert reply.json()["error"].startswith(field)
    assert reply.json()["hash"] == LOAN.content_hash


def test_a_bad_record_in_a_batch_is_named_by_its_index(loan):
    batch = [APPLICANT, APPLICANT | {"income": True}, 7]
    error = {
        "error": "income must be a number, but is the bool true",
        "field": "income",
        "index": 1,
    }
    reply = loan.client.post("/decide/risk", json=batch)
    assert (reply.status_code, reply.json()) == (422, STAMP | error)
    good, bad, worse = loan.client.post("/decide/risk?errors=record", json=batch).json()["results"]
    assert (good["value"], bad, worse["index"]) == ("refer", error, 2)


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/decide", b"", 400, "not JSON"),
        ("/decide", b'{"a": 1,\n}', 400, "not JSON"),
        ("/decide", b'{"a": "\xff"}', 400, "not UTF-8 text, at byte 8"),
        ("/decide", b"\x00\x00\x00", 400, "not"),
        ("/decide", b"1" * 5000, 400, "too many digits"),
        ("/decide", b"[" * 100_000, 400, "5 levels"),
        ("/decide", b'{"a": [[[[[]]]]]}', 400, "5 levels"),
        ("/decide", b'{"a": [[[[]]]], "b": "[[[[[["}', 422, "applicant.age is required"),
        ("/decide", b"{}".ljust(200_001), 413, "200,000 bytes"),
        ("/decide", b"{}".ljust(200_000), 422, "applicant.age is required"),
        ("/decide", json.dumps([{}] * 101), 413, "101 records"),
        ("/decide", b"null", 422, "JSON object"),
        ("/explain", b"[]", 422, "one record"),
        ("/decide/riks", b"[]", 404, "did you mean risk?"),
        ("/rulesets/lone/decide", b"{}", 404, "did you mean loan?"),
        ("/decide?error=record", b"{}", 400, "did you mean errors?"),
        ("/decide?errors=skip", b"{}", 400, "raise or record"),
        ("/predict", b"{}", 404, "POST to /decide"),
        ("/metrics", b"{}", 405, "GET"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_bad_request_is_told_why(loan, path, body, status, words):
    reply = loan.client.post(path, content=body)
    assert reply.status_code == status
    assert words in reply.json()["error"]


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 9000000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + (b"400\r\n" + b" " * 1024 + b"\r\n") * 200,
    ],
    ids=["announced", "chunked"],
)
def test_a_large_body_is_refused_before_it_ends(loan, rest):
    with socket.create_connection(loan.address, 60) as connection:
        connection.sendall(b"POST /decide HTTP/1.1\r\nHost: localhost\r\n" + rest)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("body", "value", "extras"),
    [
        (b'{"x": NaN}', None, {}),
        (b'{"x": -Infinity}', "-Infinity", {}),
        (b'{"x": 1e999}', "Infinity", {}),
        (b'\xef\xbb\xbf{"x": 2.0}\r\n', 2, {}),
        (rb'{"word": "\ud800 \u0000"}', None, {"word": "\ud800 \0"}),
        (b'{"day": "2026-03-02T10:00:00Z"}', None, {"day": "2026-03-02"}),
    ],
)
def test_odd_values_come_back_as_strict_json(several, body, value, extras):
    decided, explained = (
        json.loads(several.post(path, content=body).content.decode(), parse_constant=pytest.fail)
        for path in ("/rulesets/odd/decide/echo", "/rulesets/odd/explain/echo")
    )
    for outcome in (decided, explained["decisions"]["echo"]):
        assert outcome["value"] == value
        assert outcome["extras"] == {"word": None, "day": None} | extras


@pytest.mark.parametrize("end", ["", ".0"])
@pytest.mark.parametrize("number", [1234567890123456789, 1234567890123456788, 2**64 - 1, 1 - 2**63])
def test_long_whole_numbers_go_in_and_come_back_exact(several, number, end):
    body, rule = f'{{"id": {number}{end}}}', "listed" if number % 100 == 89 else "otherwise"
    for outcome in (
        several.post("/rulesets/ids/decide/d", content=body).json(),
        several.post("/rulesets/ids/decide/d", content=f"[{body}]").json()["results"][0],
        several.post("/rulesets/ids/explain", content=body).json()["decisions"]["d"],
    ):
        assert (outcome["value"], outcome["rule"]) == (number, rule)


def test_a_clash_is_a_conflict_and_a_required_let_is_a_field(several):
    clash = several.post("/rulesets/odd/decide/clash", json=[{"x": 2}, {"x": 3}])
    assert (clash.status_code, clash.json()["index"]) == (409, 1)
    assert "a and b fired" in clash.json()["error"]
    assert several.post("/rulesets/odd/decide/ratio", json={"x": 0}).json()["field"] == "doubled"


def test_several_rulesets_go_by_name(several):
    names = set(several.get("/rulesets").json()["rulesets"])
    assert names == {"odd", "counted é", "cart", "ids", "untyped", *(f"g{n}" for n in SEEDS)}
    reply = several.post("/decide", json={})
    assert reply.status_code == 404
    assert "/rulesets/NAME/decide" in reply.json()["error"]


def test_metrics_count_each_rule_behind_an_outcome(several):
    path = f"/rulesets/counted é/decide/{quote(AWKWARD, safe='')}"
    for body in ({"x": 1}, [{"x": 1}, {"x": 0}], [{"x": 1}, {"x": "bad"}]):
        several.post(path, json=body)
    found = {
        (
            sample.name,
            *(v for k, v in sorted(sample.labels.items()) if k != "ruleset"),
        ): sample.value
        for family in text_string_to_metric_families(several.get("/metrics").text)
        for sample in family.samples
        if sample.labels["ruleset"] == "counted é"
    }
    assert found["ruleforge_rule_hits_total", "clash", "a"] == 0
    assert {key: count for key, count in found.items() if count} == {
        ("ruleforge_rule_hits_total", AWKWARD, 'q"\\\n'): 2,
        ("ruleforge_rule_hits_total", AWKWARD, "also"): 2,
        ("ruleforge_decisions_total", AWKWARD): 3,
        ("ruleforge_requests_total", "200"): 2,
        ("ruleforge_requests_total", "422"): 1,
        ("ruleforge_ruleset_info", ruleforge.loads(ODD).content_hash): 1,
    }


def validator(document, part):
    schema = part["content"]["application/json"]["schema"]
    return jsonschema.Draft202012Validator(schema | {"components": document["components"]})


def test_openapi_is_made_from_the_inputs(loan):
    document = loan.client.get("/openapi.json").json()
    takes = validator(document, document["paths"]["/decide/risk"]["post"]["requestBody"])
    takes.check_schema(takes.schema)
    record = APPLICANT | {"applicant.age": 30}
    assert all(map(takes.is_valid, (record, [record], record | {"purpose": None})))
    for change in ({"income": "3000"}, {"purpose": "boat"}, {"applied": None}):
        assert not takes.is_valid(record | change)
    gives = validator(document, document["paths"]["/explain"]["post"]["responses"]["200"])
    gives.validate(loan.client.post("/explain", json=record).json())
    assert "openapi.json" in loan.client.get("/docs").text


@pytest.mark.parametrize(
    ("name", "record", "is_taken"),
    [("ids", {"id": "NA"}, True), ("ids", {"id": "no"}, False), ("untyped", {"x": 1}, True)],
)
def test_openapi_agrees_on_marks_and_on_inputs_of_any_type(several, name, record, is_taken):
    document, path = several.get("/openapi.json").json(), f"/rulesets/{name}/decide"
    takes = validator(document, document["paths"][path]["post"]["requestBody"])
    assert takes.is_valid(record) == several.post(path, json=record).is_success == is_taken


ORDER = {
    "items": [{"price": 10, "tags": ["a", None], "other": 1}, {"price": 0}],
    "grid": [[1], [], None],
    "ordered": "2026-05-04T12:00:00+02:00",
    "opens": "9:30",
}


def test_lists_and_times_go_in_and_come_back_as_described(several):
    document, path = several.get("/openapi.json").json(), "/rulesets/cart/decide"
    operation, reply = document["paths"][path]["post"], several.post(path, json=ORDER).json()
    dear, _, echo = reply["decisions"].values()
    assert dear["value"] == [{"price": 10, "tags": ["a", None]}]
    assert echo["value"] == [ORDER["grid"]]
    assert echo["extras"] == {"at": ["2026-05-04T10:00:00Z"], "opens": [["09:30:00"]]}
    takes = validator(document, operation["requestBody"])
    gives = validator(document, operation["responses"]["200"])
    for each, body in ((takes, ORDER), (gives, reply)):
        each.check_schema(each.schema)
        each.validate(body)
    dear["value"][0]["price"] = "ten"
    assert not gives.is_valid(reply)
    assert several.post("/rulesets/cart/explain", json=ORDER).is_success
    for change, is_taken in [
        ({"items": []}, True),
        ({"grid": "NA"}, True),
        ({"grid": [["NA"]], "opens": "23:59:59.5"}, True),
        ({"items": None}, False),
        ({"items": [{}]}, False),
        ({"items": [None]}, False),
        ({"items": [{"price": 1, "tags": ["c"]}]}, False),
        ({"items": {"price": 1}}, False),
        ({"grid": [1]}, False),
        ({"opens": "24:00"}, False),
        ({"ordered": 5}, False),
    ]:
        record = ORDER | change
        assert takes.is_valid(record) == several.post(path, json=record).is_success == is_taken


def test_generated_rulesets_answer_as_the_reference_and_as_described(several):
    document = several.get("/openapi.json").json()
    labels = [each["operationId"] for path in document["paths"].values() for each in path.values()]
    assert len(set(labels)) == len(labels)
    for seed in SEEDS:
        rules, records = generated(seed)
        body = json.dumps(records, default=jsonable)
        for decision in rules.decisions:
            path = f"/rulesets/g{seed}/decide/{quote(decision, safe='')}"
            reply = several.post(f"{path}?errors=record", content=body).json()
            validator(document, document["paths"][path]["post"]["responses"]["200"]).validate(reply)
            for record, result in zip(json.loads(body), reply["results"], strict=True):
                wanted = expected(rules, record, decision)
                if isinstance(wanted, ruleforge.Outcome):
                    assert result == wanted.to_dict()
                else:
                    assert result["error"] == str(wanted)
                    assert bool(result.get("field")) == isinstance(wanted, ruleforge.InputError)

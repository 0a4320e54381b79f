import json
from pathlib import Path

import pytest

from tests.serve.running import serving, wait_for

RULES = "decide d by first { rule big: if x > 5 then 1  otherwise: 0 }"


def test_each_ruleset_has_its_log_and_shadow(tmp_path):
    live, logs, shadows = (tmp_path / name for name in ("live", "logs", "next"))
    for folder in (live, logs, shadows):
        folder.mkdir()
    for name in ("a.rules", "b.rules"):
        (live / name).write_text(RULES)
    (shadows / "a.rules").write_text("broken")
    with serving(live, "--log", logs, "--shadow", shadows, "--interval", 0.01) as server:

        def post(path, body):
            return server.client.post(f"/rulesets/{path}", json=body)

        before = post("a/decide/d", {"x": 6, "pin": 1}).json()
        assert "syntax" in server.state("a")["shadow"]["error"]
        (shadows / "a.rules").write_text(RULES.replace("5", "6"))
        wait_for(lambda: server.state("a")["shadow"]["hash"])
        assert post("a/decide/d", {"x": 6}).json() == before
        assert post("a/decide", [{"x": 1}, {"x": "bad"}]).status_code == 422
        assert post("a/decide?errors=record", [{"x": 2}, {"x": "bad"}, {"x": 3}]).is_success
        assert post("a/explain", {"x": 4}).is_success
        (logs / "b.jsonl").unlink()
        (logs / "b.jsonl").mkdir()
        assert post("b/decide", {"x": 1}).is_success

        counts = {"same": 2, "different": 1, "other_extras": 0, "failed": 0}
        assert server.state("a")["shadow"]["counts"] == {"d": counts}
        assert (server.state("b")["log"]["lost"], "shadow" in server.state("b")) == (1, False)
        metrics = server.client.get("/metrics").text
    assert 'shadow_outcomes_total{decision="d",result="different",ruleset="a"} 1.0' in metrics
    assert 'ruleforge_log_lost_lines_total{ruleset="b"} 1.0' in metrics
    lines = [json.loads(line) for line in (logs / "a.jsonl").read_text().splitlines()]
    assert [line["x"] for line in lines] == [6, 6, 2, 3]
    assert list(lines[0]) == ["@time", "@hash", "x", "@outcomes"]


@pytest.mark.parametrize("flag", ["--log", "--shadow"])
def test_several_rulesets_cannot_share_one_file(cli, flag):
    result = cli(f"serve loan.rules penguins.rules {flag} one.jsonl --port 0")
    assert (result.status, Path("one.jsonl").exists()) == (2, False)
    assert f"{flag} must be a folder" in result.err

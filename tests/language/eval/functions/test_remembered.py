import pytest

from madang._base.diagnostics import DiagnosticError
from madang._language.eval.functions import remembered
from madang._language.eval.functions.remembered import RememberedResults
from madang._language.values.marks import SENSITIVE, with_marks
from tests.support.calls import run


def test_a_text_is_worked_on_once_until_there_is_no_room(monkeypatch):
    monkeypatch.setattr(remembered, "MAX_CHARACTERS", 5)
    results, calls = RememberedResults(), []

    def is_empty(text):
        calls.append(text)
        return not text

    assert [results.call("is_empty", is_empty, text) for text in ("abc", "def", "abc", "def")] == [False] * 4
    assert calls == ["abc", "def", "def"]


def test_functions_do_not_share_results():
    assert run('[yamldecode("no"), can(jsondecode("no")), base64gunzip(base64gzip("no"))]') == (False, False, "no")


def test_each_call_has_the_marks_of_its_own_argument():
    secret = with_marks(1, SENSITIVE)
    assert run('[yamldecode(sensitive("1")), yamldecode("1"), yamldecode(sensitive("1"))]') == (secret, 1, secret)


def test_a_failure_is_explained_anew_for_a_secret():
    results = RememberedResults()
    with pytest.raises(DiagnosticError, match="hunter2"):
        run('yamldecode("*hunter2")', remembered=results)
    with pytest.raises(DiagnosticError, match="alias") as refusal:
        run('yamldecode(sensitive("*hunter2"))', remembered=results)
    assert "hunter2" not in str(refusal.value)

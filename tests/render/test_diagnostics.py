import pytest

from madang._base.diagnostics import Range, Source, error, suggestion, warning
from madang._base.records import replace
from madang._render.style import Style
from madang._render.text.diagnostics import diagnostic_json, format_diagnostics, validation_json

TEXT = 'variable "a" {}\nresource "t" "n" {\n  한 = var.oops\n}\n'


def at(text, words, name="main.tf"):
    start = text.index(words)
    return Range(Source(name, text), start, start + len(words))


def rendered(*diagnostics, color=False, **options):
    return "".join(text for _, text in format_diagnostics(diagnostics, Style(color), **options))


def test_layout():
    problem = error("Bad value", "It is wrong.", at(TEXT, "var.oops"))
    assert rendered(replace(problem, address="t.n[0]", values=(("var.oops", "is 3"),))) == (
        "\nError: Bad value\n\n"
        "  with t.n[0],\n"
        '  on main.tf line 3, in resource "t" "n":\n'
        "   3:   한 = var.oops\n"
        "    ├────────────────\n"
        "    │ var.oops is 3\n\n"
        "It is wrong.\n"
    )
    assert "\x1b[4mvar.oops\x1b[0m" in rendered(problem, color=True)


@pytest.mark.parametrize(
    ("name", "text", "words", "block"),
    [
        ("main.tf", TEXT, 'resource "t"', None),
        ("main.tf", "a {\nb {\n}\nc = oops\n}\n", "oops", "a"),
        ("main.tf", 'a "b" {\n  c = = oops\n}\n', "oops", 'a "b"'),
        ("main.tf", "a {\n}\nc = = oops\n", "oops", None),
        ("x.tfvars", "a = oops\n", "oops", None),
        ("main.tf.json", '{"a": {"x": {}, "b": [{"c": "oops"}]}}', "oops", "a.b[0]"),
    ],
)
def test_the_enclosing_block_is_named(name, text, words, block):
    assert diagnostic_json(error("Bad", "", at(text, words, name)))["snippet"]["context"] == block


def test_excerpts_are_clipped_around_the_place():
    wide = rendered(error("Bad", "", at("#" + "x" * 100_000 + "oops" + "y" * 100_000, "oops")))
    assert "xoopsy" in wide and len(wide) < 300
    tall = "# line\n" * 1000
    assert rendered(error("Bad", "", at(tall, tall))).count("# line") == 8


def test_text_cannot_steer_the_terminal():
    text = rendered(error("Bad\x1b[2J", "a\x9b\rb", at("# \x1b[2J\u202e oops\r\n", "oops")))
    assert not set(text) & set("\x1b\x9b\r\u202e")
    assert "oops\n" in text


def test_a_withheld_excerpt_appears_nowhere():
    problem = replace(error("Bad", "", at('a = "hunter2"', "hunter2")), show_excerpt=False)
    assert "main.tf line 1" in rendered(problem)
    assert "hunter2" not in rendered(problem) + str(diagnostic_json(problem))


@pytest.mark.parametrize("text", ["", "a = ", "a = \n"])
def test_a_place_at_the_end_of_the_file(text):
    problem = error("Bad", "", Range(Source("main.tf", text), len(text), len(text)))
    assert f"line {text.count(chr(10)) + 1}:" in rendered(problem)
    assert diagnostic_json(problem)["range"]["end"]["byte"] == len(text) + 1


def test_warnings_come_first_and_are_merged():
    warnings = [warning("Old", name, at(TEXT, name)) for name in ("oops", "variable", "resource")]
    text = rendered(error("Bad"), *warnings)
    assert text.count("Warning: Old") == 1 and text.index("Warning:") < text.index("Error:")
    assert "variable\n\n(and 2 more similar warnings elsewhere)" in text
    assert rendered(*warnings, consolidate_warnings=False).count("Warning: Old") == 3
    assert "- Old\n  on main.tf line 1 (and 2 more)\n" in rendered(*warnings, compact_warnings=True)
    assert rendered(error("Bad"), *warnings, compact_warnings=True) == text


def test_json_counts_bytes():
    report = validation_json([warning("Old"), error("Bad", "", at(TEXT, "var.oops"))])
    assert (report["valid"], report["error_count"], report["warning_count"]) == (False, 1, 1)
    found = report["diagnostics"][1]
    assert found["range"]["start"] == {"line": 3, "column": 7, "byte": 43}
    assert (found["snippet"]["highlight_start_offset"], found["snippet"]["highlight_end_offset"]) == (8, 16)


@pytest.mark.parametrize("typed", ["xeb_1234_server", "web_1234_servre", "web_1234server"])
def test_a_suggestion_among_thousands_of_names(typed):
    names = [f"web_{number}_server" for number in range(3000)]
    assert suggestion(typed, names) == ' Did you mean "web_1234_server"?'

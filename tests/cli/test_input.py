"""Prompts, flags from the environment, and the log."""

import os
import pty
import select
import time

ASKING = """
    variable "names" {
      type        = list(string)
      description = "Who is there."
    }
    variable "word" { sensitive = true }
    output "names" { value = var.names }
    output "length" { value = nonsensitive(length(var.word)) }
"""


def test_prompts_on_a_terminal_do_not_echo_a_secret(madang):
    madang.write(ASKING)
    controller, terminal = pty.openpty()
    screen = ""
    with madang.start("apply", stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True) as process:
        for count, answer in enumerate(['["a", 1]', "medlar", "yes"], 1):
            while screen.count("Enter a value:") < count:
                assert select.select([controller], [], [], 60)[0], screen
                screen += os.read(controller, 65536).decode()
            time.sleep(0.3)  # Input typed before the echo is switched off is thrown away.
            os.write(controller, f"{answer}\n".encode())
    os.close(terminal), os.close(controller)
    assert process.returncode == 0 and "Who is there." in screen and "medlar" not in screen
    assert madang.outputs() == {"names": ["a", "1"], "length": 6}


def test_only_yes_approves(madang):
    madang.write('resource "terraform_data" "a" {}')
    for answer in ("y\n", "YES\n", ""):
        madang.run("apply", stdin=answer, status=1)
    assert not madang.objects()
    madang.run("apply", stdin="yes\r\n")
    assert madang.objects()


def test_without_input_every_missing_variable_is_named(madang):
    errors = madang.write(ASKING).refused("plan", env={"TF_INPUT": "0"})
    assert "var.names" in errors and "var.word" in errors


def test_flags_from_the_environment_come_before_typed_ones(madang):
    madang.write('variable "a" {}\nvariable "b" {}\noutput "ab" { value = "${var.a}|${var.b}" }')
    madang.run(
        "apply",
        "-var",
        "b=typed",
        env={"TF_CLI_ARGS": "-no-color", "TF_CLI_ARGS_apply": "-auto-approve -var 'a=x y' -var b=z"},
    )
    assert madang.outputs() == {"ab": "x y|typed"}


def test_the_log_names_calls_and_holds_no_value(madang):
    madang.write('variable "word" {}\nresource "null_resource" "a" { triggers = { w = var.word } }').init()
    madang.run("apply", "-auto-approve", "-var", "word=sloe-12", env={"TF_LOG_CORE": "trace", "TF_LOG_PATH": "log"})
    log = madang.read("log")
    assert "[TRACE] hashicorp/null: ApplyResourceChange" in log and "null_resource.a: create finished" in log
    assert "sloe-12" not in log

"""A value that is sensitive in another state or in a dependency is hidden from people, and unmarked for programs."""

import json
import zipfile

import pytest

from madang import Project, Stack
from tests.support.engines import Engine, assert_same, steady

SOURCE = """
variable "word" { default = "quince&4410" }
output "host" { value = "in-the-open" }
output "password" {
  value     = var.word
  sensitive = true
}
output "more" {
  value     = { pin = 917, by_user = { quince-user = "pear-5521" }, json = jsonencode({ key = "quince-inner" }) }
  sensitive = true
}
"""
REMOTE = """
data "terraform_remote_state" "source" {
  backend = "local"
  config  = { path = "../source/terraform.tfstate" }
}
locals { got = data.terraform_remote_state.source.outputs }
"""
USES = """
resource "terraform_data" "first" {
  input = {
    host    = local.got.host
    url     = "postgres://me:${urlencode(local.got.password)}@db"
    json    = jsonencode({ password = local.got.password })
    script  = base64encode("login ${local.got.password}")
    loud    = upper(local.got.password)
    inner   = jsondecode(local.got.more.json).key
    pin     = local.got.more.pin
    by_user = local.got.more.by_user
    set     = toset(["a", local.got.password])
  }
}
resource "terraform_data" "second" {
  triggers_replace = "${terraform_data.first.id}/${terraform_data.first.output.url}"
}
resource "terraform_data" "keyed" { for_each = toset([local.got.password]) }
output "url" { value = terraform_data.first.output.url }
output "host" { value = local.got.host }
"""
UNIT = """
dependency "source" { config_path = "../source" }
inputs = { got = dependency.source.outputs, reversed = strrev(dependency.source.outputs.password) }
"""
VARIABLES = """
variable "got" { type = any }
variable "reversed" {}
locals { got = var.got }
output "reversed" { value = var.reversed }
"""
SHOWING = ("show", "output", "state show terraform_data.first", "state show terraform_data.second")


@pytest.fixture
def source(peer_env, tmp_path):
    engine = Engine("madang", tmp_path / "source", peer_env).write(SOURCE)
    engine.apply()
    return engine


def assert_hidden(text):
    assert not [word for word in ("quince", "ecniuq", "pear", "= 917", "bg9naw4g") if word in text.lower()], text


def check(engine, *lines):
    for line in lines:
        result = engine.run(*line.split())
        assert_hidden(result.stdout + result.stderr)
    return result.stdout


def check_a_whole_life(engine, source):
    reports = ("show saved", "show -markdown saved", "show -html saved")
    assert "in-the-open" in check(engine, "plan -json", "plan -out=saved", *reports)
    assert 'host = "in-the-open"' in check(engine, "apply saved")
    assert "(sensitive value)" in check(engine, *SHOWING)
    assert "quince" in engine.run("show", "-show-sensitive").stdout
    assert engine.run("output", "-raw", "url").stdout == "postgres://me:quince%264410@db"
    source.apply("-var=word=quince-new")
    check(engine, "plan -refresh-only", "plan -out=saved", *reports, "apply -auto-approve -json", *SHOWING)
    check(engine, "plan -destroy -out=saved", *reports, "destroy -auto-approve")


def test_from_a_remote_state(madang, source):
    check_a_whole_life(madang.write(REMOTE + USES), source)


@pytest.mark.wide
def test_from_a_dependency(madang, source):
    source.write("", "terragrunt.hcl").apply()
    madang.write(VARIABLES + USES).write(UNIT, "terragrunt.hcl")
    check_a_whole_life(madang, source)


def test_the_state_alone_is_enough(madang, source):
    madang.write(REMOTE + USES).apply()
    madang.run("state", "mv", "terraform_data.second", "terraform_data.moved")
    madang.run("state", "rm", "data.terraform_remote_state.source", "terraform_data.first")
    assert "quince" not in json.dumps(madang.state()["madang"]["hidden"]["objects"]["terraform_data.moved"])
    source.write(None, "terraform.tfstate")
    check(madang.write("locals {}"), "show", "output", "plan", "apply -auto-approve")
    assert "madang" not in madang.state()


def test_what_other_engines_read_is_the_same(twins, source):
    twins.write(REMOTE + USES).init()
    for engine in twins.both:
        engine.run("plan", "-out=saved")
    ours, theirs = (steady(json.loads(result.stdout)) for result in twins.run("show", "-json", "saved"))
    assert_same(ours, theirs, ("resource_changes", "output_changes", "planned_values", "prior_state"))
    twins.run("apply", "saved")
    twins.same_state()
    Engine("tofu", twins.ours.folder, twins.ours.environment).run("plan", "-detailed-exitcode")


@pytest.mark.wide
def test_after_another_engine_has_written_the_state(madang, source):
    madang.write(REMOTE + USES.replace("upper(", "(").replace("jsondecode(local.got.more.json).key", "1"))
    Engine("tofu", madang.folder, madang.environment).init().apply()
    assert "in-the-open" in check(madang, *SHOWING, "show")
    kept = madang.read("main.tf")
    assert "3 to destroy" in check(madang.write("locals {}"), "plan -concise")
    madang.write(kept)
    source.apply("-var=word=other-word")
    check(madang, *SHOWING, "plan -concise")
    source.write(None, "terraform.tfstate")
    assert "cannot be read now" in " ".join(madang.run("show").stderr.split())
    check(madang, *SHOWING)


def test_it_is_passed_on_through_a_plain_output(madang, source, peer_env, tmp_path):
    madang.write(REMOTE + USES).apply()
    third = Engine("madang", tmp_path / "third", peer_env)
    third.write(REMOTE.replace("../source", "../madang") + 'output "again" { value = local.got.url }')
    check(third, "apply -auto-approve", "show")


def test_an_output_that_is_no_longer_sensitive_shows_again(madang, source):
    madang.write(REMOTE + 'output "word" { value = local.got.password }').apply()
    source.write(SOURCE.replace("var.word\n  sensitive = true", "var.word")).apply()
    madang.apply()
    assert madang.run("output").stdout == 'word = "quince&4410"\n'


def test_messages_progress_and_the_console(madang, source, scripted):
    thing = """
        resource "scripted_thing" "a" {
          name = local.got.password
          provisioner "local-exec" { command = "echo '${local.got.password}'" }
        }
        check "long" {
          assert {
            condition     = local.got.password == "" || local.got.more.pin == 0
            error_message = "It is ${local.got.password}."
          }
        }
    """
    text = check(madang.write(REMOTE + thing).init(), "apply -auto-approve")
    assert "[id=(sensitive value)-1]" in text and "It is (sensitive value)." in text and "917" not in text
    answers = madang.run("console", stdin="local.got.password\nnonsensitive(local.got.password)\n").stdout
    assert answers == '(sensitive value)\n"quince&4410"\n'


def test_an_apply_that_is_killed_has_recorded_it(madang, source, scripted):
    things = """
        variable "word" {}
        resource "scripted_thing" "a" {
          name  = "a"
          value = var.word
        }
        resource "scripted_thing" "b" {
          name   = "b"
          value  = scripted_thing.a.id
          script = ["sleep_create"]
        }
    """
    source.write("", "terragrunt.hcl").apply()
    madang.write(things).write(UNIT.replace("reversed = strrev", "word = "), "terragrunt.hcl").init()
    with madang.start("apply", "-auto-approve") as run:
        scripted.wait_for("create b")
        run.kill()
    # Without the dependency, so that only the journal can know.
    madang.write('inputs = { word = "" }', "terragrunt.hcl")
    assert "scripted_thing.a" in check(madang, "show")


KEYED = """
resource "scripted_thing" "a" {
  for_each = toset([local.got.password])
  name     = "a"
}
"""


def test_the_question_about_a_pending_create(madang, source, scripted):
    scripted.steer("crash_create")
    madang.write(REMOTE + KEYED).init()
    madang.refused("apply", "-auto-approve")
    result = madang.run("apply", stdin="no\n", status=1)
    assert 'scripted_thing.a["(sensitive value)"] may exist already' in result.stdout + result.stderr
    assert_hidden(result.stdout + result.stderr)


@pytest.mark.parametrize("flag", ["-no-color", "-json"])
def test_what_a_test_leaves_behind(madang, source, scripted, flag):
    scripted.steer("fail_delete")
    madang.write(REMOTE + KEYED).write('run "one" {}', "main.tftest.hcl").init()
    result = madang.run("test", flag, status=1)
    assert "errored_test.tfstate" in result.stdout + result.stderr
    assert_hidden(result.stdout + result.stderr)


def test_outputs_that_are_only_planned_and_hooks(madang, peer_env, tmp_path):
    hook = 'terraform {\n before_hook "a" {\n commands = ["plan"]\n execute = ["printenv", "TF_VAR_reversed"]\n}\n}'
    madang.write(SOURCE, "source/main.tf").write("", "source/terragrunt.hcl")
    madang.write(VARIABLES + USES, "user/main.tf").write(UNIT + hook, "user/terragrunt.hcl")
    text = check(madang, "run --all --planned-outputs -- plan -json", "run --all --planned-outputs -- plan")
    assert "[user] (sensitive value)" in text


def test_a_secret_that_is_not_stored_is_not_recorded(madang, source):
    source.write("", "terragrunt.hcl").apply()
    madang.write('variable "reversed" { ephemeral = true }\noutput "a" { value = 1 }').write(UNIT, "terragrunt.hcl")
    madang.run("plan", f"-out={madang.folder}/saved")
    assert json.loads(zipfile.ZipFile(madang.folder / "saved").read("madang-plan.json"))["hidden"] == []


def test_a_sensitive_argument_that_a_provider_copies_into_another_attribute(madang, scripted):
    text = """
        variable "word" {
          default   = "quince-4410"
          sensitive = true
        }
        resource "terraform_data" "first" { input = { user = "admin", password = var.word } }
        resource "terraform_data" "second" { triggers_replace = terraform_data.first.output }
        data "scripted_thing" "echo" {
          name  = "echo"
          value = "pear ${var.word}"
        }
        output "echo" { value = data.scripted_thing.echo.result }
    """
    madang.write(text).init()
    assert '"admin"' in check(madang, "apply -auto-approve", "plan -var=word=quince-new", *SHOWING)
    assert madang.objects()["terraform_data.second"]["sensitive_attributes"] == []


def test_only_a_real_mark_is_announced(madang, source):
    text = REMOTE + 'resource "terraform_data" "a" { input = {} }'
    madang.write(text.replace("{}", '"plain"')).apply()
    assert "marked as sensitive" not in check(
        madang.write(text.replace("{}", "local.got.password")), "apply -auto-approve"
    )
    assert "marked as sensitive" in check(madang.write(text.replace("{}", "sensitive(local.got.password)")), "plan")


def test_stack_output_and_render(madang):
    madang.write(SOURCE, "catalog/source/main.tf").write("", "catalog/source/terragrunt.hcl")
    madang.write('unit "source" {\n source = "./catalog/source"\n path = "source"\n}', "terragrunt.stack.hcl")
    madang.run("stack", "run", "apply", "--queue-exclude-dir=catalog/*")
    assert "in-the-open" in check(madang, "stack output", "stack output source")
    for words in (["source.password"], ["--json"]):
        assert "quince" in madang.run("stack", "output", *words).stdout
    unit = 'dependency "a" { config_path = "../.terragrunt-stack/source" }\n'
    madang.write(unit + 'inputs = { a = "is ${dependency.a.outputs.password}" }', "user/terragrunt.hcl")
    assert 'a = "(sensitive value)"' in madang.run("render", "--working-dir=user").stdout
    madang.run("render", "--working-dir=user", "--write")
    assert "is quince" in madang.read("user/terragrunt.rendered.hcl")
    assert (madang.folder / "user/terragrunt.rendered.hcl").stat().st_mode & 0o077 == 0


def test_the_library(madang, source):
    project = Project(
        madang.write(REMOTE + USES.replace("toset([local.got.password])", "{}")).folder, environment=madang.environment
    )
    plan = project.plan()
    result = project.apply(plan)
    state = project.state()
    assert result.outputs["url"] == "postgres://me:quince%264410@db"
    for shown in (plan, plan.changes, [item.after for item in plan.changes], result, project.outputs(), state):
        assert_hidden(str(shown))
    assert_hidden(str([item.values for item in state.resources.values()]))


def test_the_librarys_stacks(madang):
    madang.write(SOURCE, "source/main.tf").write("", "source/terragrunt.hcl")
    madang.write(VARIABLES + USES, "user/main.tf").write(UNIT, "user/terragrunt.hcl")
    events = []
    user = Stack(madang.folder, environment=madang.environment, on_event=events.append).apply()["user"]
    assert events and user.outputs["reversed"] == "0144&ecniuq"
    assert_hidden(f"{events!r} {user.plan} {user.outputs}")


@pytest.mark.wide
@pytest.mark.parametrize("record", [[], {"objects": []}, {"outputs": {"url": [[0, 0, 1]]}}, {"outputs": {"url": 1}}])
def test_a_damaged_record_is_refused(madang, source, record):
    madang.write(REMOTE + USES).apply()
    madang.write(json.dumps(madang.state() | {"madang": {"version": 1, "hidden": record}}), "terraform.tfstate")
    assert "damaged" in madang.refused("show")

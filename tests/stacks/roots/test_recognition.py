"""Which folders are roots."""

import pytest

from tests.support.roots import LOCAL, backend, calling, reading

PROVIDER = 'provider "random" {}\n'
THING = 'resource "terraform_data" "a" {}\n'
NAMED = backend("local", 'path = "own.tfstate"')


def test_each_sign_makes_a_root_and_find_says_which(tree):
    tree.files({"a": LOCAL, "b": PROVIDER, "c": THING, "c/terraform.tfstate": "", "d": reading("a"), "e": THING})
    tree.files({"f/main.tf.json": '{"terraform": {"backend": {"local": {}}}}', "g/main.tofu": PROVIDER})
    tree.files({"h": 'provider "random" {\n alias = "x"\n}\n', "i": f"/*\n{LOCAL}*/\n"})
    assert tree.found() == ["a", "b", "c", "d", "f", "g"]
    reasons = tree.reasons()
    assert [reasons[name] for name in "abcd"] == [
        "it has a backend",
        "it configures a provider",
        "it has a state",
        "it has a terraform_remote_state",
    ]
    assert "e  not a root: it has no backend" in tree.run("find", "--why").stdout


def test_a_first_stage_is_a_root_once_another_reads_its_state(tree):
    assert tree.files({"first": THING, "second": reading("first")}).needs() == {"second": ["first"]}
    assert tree.reasons()["first"] == "second reads its state"


@pytest.mark.parametrize(
    "call",
    [calling("../lib"), calling("./../lib/"), calling("../link"), calling("${local.up}/lib") + 'locals { up = ".." }'],
)
def test_a_called_module_is_no_root_wherever_the_run_starts(tree, call):
    tree.files({"live": LOCAL + call, "lib": NAMED + PROVIDER + calling("./inner"), "lib/inner": PROVIDER}).commit()
    (tree.folder / "link").symlink_to("lib")
    assert tree.found() == ["live"]
    assert tree.found("--working-dir", "lib") == []
    assert tree.reasons()["lib"] == "live calls it as a module"


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        ("modules/unused", PROVIDER + reading("live")),
        ("modules/unused", backend("s3", "")),
        ("lib/examples/basic", NAMED),
        ("examples/basic", PROVIDER),
        ("lib/tests/setup", PROVIDER),
        ("lib/test", NAMED),
        ("test/fixtures/one", NAMED),
        ("test/one", PROVIDER),
        (".hidden", NAMED),
        ("data/modules/vpc", NAMED),
        ("x", PROVIDER + "terraform {\n required_providers {\n random = { configuration_aliases = [random.a] }\n}\n}"),
    ],
)
def test_modules_examples_and_tests_are_left_alone(tree, folder, text):
    tree.files({"live": LOCAL, "lib": THING, folder: text, "data/modules/modules.json": "{}"})
    assert tree.found() == ["live"]


def test_working_among_modules_finds_none_but_among_examples_finds_those(tree):
    tree.files({"modules/a": PROVIDER, "modules/a/terraform.tfstate": "", "examples/b/one": PROVIDER}).commit()
    assert "find --why" in tree.refused("run", "--all", "--non-interactive", "--working-dir", "modules", "--", "apply")
    assert tree.found("--working-dir", "examples/b") == ["one"]


def test_names_that_only_look_like_those_of_modules_and_tests(tree):
    tree.files({"envs/test": PROVIDER, "envs/prod": PROVIDER, "test/net": NAMED, "modules/dns": NAMED})
    assert tree.found() == ["envs/prod", "envs/test", "modules/dns", "test/net"]


def test_a_folder_of_shared_files_is_no_root(tree):
    tree.files({"common/provider.tf": PROVIDER, "a": THING})
    (tree.folder / "a/provider.tf").symlink_to("../common/provider.tf")
    assert tree.found() == ["a"]


def test_a_mixed_tree_has_roots_only_with_the_flag(tree):
    tree.files({"unit/terragrunt.hcl": 'terraform { source = "../lib//x" }', "lib/x": NAMED, "plain": LOCAL})
    tree.files({"own/terragrunt.hcl": "", "own": LOCAL}).commit()
    assert tree.found() == ["own", "unit"]
    assert tree.found("--roots") == ["own", "plain", "unit"]
    assert tree.found("--working-dir", "lib") == []
    assert "add --roots" in tree.reasons()["plain"]


def test_the_roots_file_adds_and_excludes(tree):
    tree.files({"bare": THING, "examples/demo": THING, "old/a": LOCAL, "tmp-1": LOCAL, "kept": LOCAL, "other": THING})
    text = '\ufeffexclude = ["./old/", "tmp-*"]\r\nroot "bare" {}\r\nroot "examples/demo" {}\r\nroot "*" {}\r\n'
    tree.write(text.encode(), "madang.roots.hcl")
    assert tree.found() == ["bare", "examples/demo", "kept"]
    assert tree.found("--working-dir", "old") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('root "nett" {}', 'Did you mean "net"'),
        ('root "../x" {}', "must lie in the folder"),
        ('root "net" { after = ["nothing"] }', '"nothing" matches no root'),
        ('root "net" { after = "x" }', "must be a list of strings"),
        ('root "net" { workspaces = ["a/b"] }', "Invalid workspace name"),
        ('root "net" { workspaces = [] }', "List at least one"),
        ('root "net" { var_files = ["${env}.tfvars"] }', 'no variable named "env"'),
        ('root "net" { workspace = ["a"] }', 'Did you mean "workspaces"'),
        ('exclude = ["[a"]', "not a valid pattern"),
        ("version = 2\nnews = 1", "reads version 1"),
    ],
)
def test_mistakes_in_the_roots_file(tree, text, message):
    assert message in tree.files({"net": LOCAL, "madang.roots.hcl": text}).refused("find", "--dag")


def test_a_root_that_cannot_be_read_stops_a_run_unless_it_is_filtered_out(tree):
    tree.files({"good": LOCAL, "bad": 'terraform {\n backend "local" {\n', "examples/bad": "provider {{"})
    assert "bad/main.tf" in tree.all("apply", status=1)
    assert not (tree.folder / "good/.terraform").exists()
    assert "Units: 1 succeeded" in tree.all("plan", flags=["--filter", "!bad"])


def test_a_run_with_no_unit_fails_unless_a_filter_chose_none(tree):
    assert "No units" in tree.all("plan", status=1)
    assert "filters choose none" in tree.files({"a": LOCAL}).all("plan", flags=["--filter", "b"])


def test_a_module_with_a_provider_block_is_known_by_its_examples(tree):
    tree.files({"main.tf": PROVIDER, "examples/one": PROVIDER + calling("acme/thing/random")})
    assert tree.found() == []
    assert tree.write(LOCAL, "backend.tf").found() == ["."]


def test_a_module_that_is_called_at_a_tag_of_its_own_repository_is_no_root(tree):
    url = "git::https://git.example.com/infra.git"
    tree.files({"lib/vpc": PROVIDER, "lib/db": PROVIDER, "dns": NAMED, "net": PROVIDER + calling(f"{url}//net")})
    tree.files({"live": LOCAL + calling(f"{url}//lib/vpc?ref=v1") + calling(f"{url}//dns", name="dns")})
    tree.files({"unit/terragrunt.hcl": f'terraform {{ source = "{url}//lib/db?ref=v1" }}'})
    assert tree.found("--roots") == ["dns", "live", "net", "unit"]


def test_a_typo_in_a_caller_makes_no_root_of_its_module(tree):
    tree.files({"live": LOCAL + calling("../lib") + "resource {{", "lib": PROVIDER})
    assert tree.found("--filter", "!live") == []


def test_korean_names_line_up(tree):
    lines = (
        tree.files({"abcd": LOCAL, "서울": LOCAL})
        .run("run", "--all", "--", "validate", "-no-color")
        .stdout.splitlines()
    )
    assert [line.partition("succeeded")[0] for line in lines[-4:-2]] == ["abcd  ", "서울  "]

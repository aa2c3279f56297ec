"""Matching each terraform_remote_state to the root that owns the state."""

import json

import pytest

from tests.support.roots import LOCAL, backend, calling, reading

SETTINGS = {
    "local": 'path = "../states/%s.tfstate"',
    "s3": 'bucket = "b"\n key = "%s/terraform.tfstate"',
    "gcs": 'bucket = "b"\n prefix = "%s"',
    "azurerm": 'storage_account_name = "s"\n container_name = "c"\n key = "%s.tfstate"',
    "consul": 'path = "tf/%s"',
    "http": 'address = "https://states.example.com/%s"',
    "kubernetes": 'secret_suffix = "%s"',
    "pg": 'conn_str = "postgres://db.example.com/%s"',
}


def s3(name):
    return backend("s3", SETTINGS["s3"] % name)


def reading_s3(key, more=""):
    return reading("it", f'{{ bucket = "b", key = {key} }}', "s3", more)


@pytest.mark.parametrize("kind", SETTINGS)
def test_on_each_backend(tree, kind):
    tree.files({name: backend(kind, SETTINGS[kind] % name) for name in ("net", "dns")})
    tree.files({"app": reading("it", f"{{\n{SETTINGS[kind] % 'net'}\n}}", kind)})
    tree.files({"far": reading("it", f"{{\n{SETTINGS[kind] % 'elsewhere'}\n}}", kind)})
    assert tree.needs() == {"app": ["net"]}
    assert tree.found("--dag") == ["dns", "far", "net", "app"]
    assert '"app" -> "net"' in tree.run("dag", "graph").stdout


@pytest.mark.parametrize("kind", sorted(SETTINGS.keys() - {"http", "local"}))
def test_workspaces_are_told_apart(tree, kind):
    reader = reading("it", f"{{\n{SETTINGS[kind] % 'net'}\n}}", kind, "workspace = terraform.workspace")
    tree.files({"net": backend(kind, SETTINGS[kind] % "net"), "app": reader})
    tree.write('root "*" { workspaces = ["default", "prod"] }', "madang.roots.hcl")
    assert tree.needs() == {"app@default": ["net@default"], "app@prod": ["net@prod"]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "app": reading_s3('"${var.of}/terraform.tfstate"') + 'variable "of" { default = "dns" }',
                "app/x.auto.tfvars": 'of = "net"',
            },
            ["net"],
        ),
        ({"app": reading_s3('"${each.key}/terraform.tfstate"', 'for_each = toset(["net", "dns"])')}, ["dns", "net"]),
        ({"app": reading_s3('"net/terraform.tfstate"', "count = 0")}, None),
        (
            {
                "app": LOCAL + calling("../m", 'for_each = { a = "dns" }\n of = each.value'),
                "m": reading_s3('"${var.of}/terraform.tfstate"') + 'variable "of" {}',
            },
            ["dns"],
        ),
        (
            {
                "app": calling("../m") + reading_s3("module.m.key"),
                "m": 'output "key" { value = "net/terraform.tfstate" }',
            },
            ["net"],
        ),
        (
            {
                "app": reading("it", 'merge(local.s3, { key = "net/terraform.tfstate" })', "s3")
                + 'locals { s3 = { bucket = "b" } }'
            },
            ["net"],
        ),
        ({"app": reading("it", '{ bucket = data.x.y.name, key = "net/terraform.tfstate" }', "s3")}, ["net"]),
        ({"app": reading("it", '{ bucket = "other", key = "net/terraform.tfstate" }', "s3")}, None),
        ({"app": reading_s3('format("n%s/terraform.tfstate", data.x.y.name)')}, ["net"]),
        (
            {"app": reading_s3('"dns/terraform.tfstate"'), "app/override.tf": reading_s3('"net/terraform.tfstate"')},
            ["net"],
        ),
        ({"app": reading_s3('"moved/terraform.tfstate"'), "net/a_override.tf": s3("moved")}, ["net"]),
        (
            {
                "app/main.tf.json": json.dumps(
                    {
                        "data": {
                            "terraform_remote_state": {
                                "it": {
                                    "backend": "s3",
                                    "config": {"bucket": "b", "key": "${data.x.y.z}et/terraform.tfstate"},
                                }
                            }
                        }
                    }
                )
            },
            ["net"],
        ),
        ({"app": s3("app") + reading_s3('"app/terraform.tfstate"')}, None),
        (
            {
                "app": reading_s3("local.a") + "locals {\n a = local.b\n b = local.a\n}",
                "madang.roots.hcl": 'root "app" { after = [] }',
            },
            None,
        ),
    ],
)
def test_settings_are_evaluated(tree, files, expected):
    assert tree.files({"net": s3("net"), "dns": s3("dns")} | files).needs().get("app") == expected


def test_a_partial_backend_is_completed_by_the_roots_file_or_the_last_init(tree):
    tree.files({"a": backend("local", ""), "b": backend("local", ""), "b/b.hcl": 'path = "../b.tfstate"'})
    tree.files({"app": reading("a", '{ path = "../a.tfstate" }') + reading("b", '{ path = "../b.tfstate" }')})
    assert tree.needs() == {}
    tree.run("run", "--working-dir", "a", "--", "init", "-backend-config=path=../a.tfstate")
    assert tree.write('root "b" { backend_config = ["b.hcl"] }', "madang.roots.hcl").needs() == {"app": ["a", "b"]}


def test_a_state_that_cannot_be_told_puts_its_reader_after_all_that_may_own_it(tree):
    tree.files({"net": s3("net"), "dns": s3("dns"), "app": s3("app") + reading_s3("data.x.y.key"), "other": LOCAL})
    tree.files({"web": s3("web") + reading_s3('"app/terraform.tfstate"')})
    assert tree.needs() == {"app": ["dns", "net"], "web": ["app"]}
    assert "Cannot tell whose state" in tree.run("find", "--dag").stderr
    tree.write('root "app" { after = ["net"] }', "madang.roots.hcl")
    assert tree.needs()["app"] == ["net"]
    assert tree.run("find", "--dag").stderr == ""


def test_the_server_decides_between_states_that_are_alike(tree):
    tree.files({name: backend("consul", f'path = "tf"\n address = "{name}.example.com"') for name in "ab"})
    tree.files({"app": reading("it", '{ path = "tf", address = "b.example.com" }', "consul")})
    assert tree.needs() == {"app": ["b"]}


def test_a_cycle_is_refused_until_the_roots_file_breaks_it(tree):
    tree.files({"a": reading("b"), "b": reading("a")})
    said = tree.refused("find", "--dag")
    assert "a -> b -> a" in said and "not_after" in said
    assert tree.write('root "a" { not_after = ["b"] }', "madang.roots.hcl").found("--dag") == ["a", "b"]


def test_after_keeps_to_the_workspace(tree):
    text = 'root "*" { workspaces = ["test", "prod"] }\nroot "b" { after = ["a"] }\nroot "c" { after = ["a@test"] }'
    tree.files(dict.fromkeys("abc", LOCAL) | {"madang.roots.hcl": text})
    assert tree.needs() == {"b@prod": ["a@prod"], "b@test": ["a@test"], "c@prod": ["a@test"], "c@test": ["a@test"]}
    assert tree.found("--filter", "a") == ["a@prod", "a@test"]
    assert (
        tree.found("--filter", "*@test") == tree.found(env={"TF_WORKSPACE": "test"}) == ["a@test", "b@test", "c@test"]
    )


def test_filters_follow_the_graph_beyond_the_working_folder(tree):
    tree.files(
        {"base/net": LOCAL, "apps/web": reading("net", '{ path = "../../base/net/terraform.tfstate" }')}
    ).commit()
    assert tree.found("--filter", "...net") == ["apps/web", "base/net"]
    assert tree.found("--working-dir", "apps") == ["web"]
    assert tree.found("--working-dir", "apps", "--external", "--dag") == ["../base/net", "web"]


def test_roots_that_share_a_state_are_not_run(tree):
    tree.files({name: backend("local", 'path = "../one.tfstate"') for name in "ab"})
    assert "a and b have the same state" in tree.all("apply", status=1)
    assert not (tree.folder / "one.tfstate").exists()


def test_a_key_that_is_left_to_init_goes_by_the_folder_that_the_reader_names(tree):
    tree.files(dict.fromkeys(("dns", "net"), backend("s3", "")))
    tree.files({"app": backend("s3", "") + reading_s3('"${data.x.y.stack}/net.tfstate"')})
    assert tree.needs() == {"app": ["net"]}


def test_a_destroy_is_refused_if_its_order_is_a_toss_up(tree):
    tree.files({name: LOCAL + reading("it", "{ path = data.x.y.path }") for name in "ab"})
    assert "Cannot tell the order of the destroy" in tree.all("destroy", status=1)
    tree.write('root "a" { after = [] }', "madang.roots.hcl")
    assert "Cannot tell the order" not in tree.all("destroy", status=1)

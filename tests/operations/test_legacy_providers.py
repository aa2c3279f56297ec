"""States from Terraform 0.12, whose providers have no source."""

import json

import pytest

pytestmark = pytest.mark.wide

REQUIRED = 'terraform {\n required_providers {\n tool = { source = "hashicorp/null" }\n }\n}\n'
BLOCK = 'resource "null_resource" "it" { provider = tool }\n'


@pytest.mark.parametrize("provider", ["provider.tool", 'provider["registry.terraform.io/-/tool"]'])
@pytest.mark.parametrize(("main", "action"), [(REQUIRED + BLOCK, "no-op"), (REQUIRED, "delete")])
def test_the_source_comes_from_the_configuration(madang, provider, main, action):
    instance = {"schema_version": 0, "attributes": {"id": "1", "triggers": None}}
    resource = {"mode": "managed", "type": "null_resource", "name": "old", "provider": provider}
    state = {"version": 4, "serial": 1, "lineage": "x", "resources": [resource | {"instances": [instance]}]}
    madang.write(main).write(json.dumps(state), "terraform.tfstate").init()
    madang.run("state", "mv", "null_resource.old", "null_resource.it")
    assert madang.actions() == {"null_resource.it": action}
    madang.run("apply", "p.plan")
    assert all(item["provider"].endswith('/hashicorp/null"]') for item in madang.state()["resources"])

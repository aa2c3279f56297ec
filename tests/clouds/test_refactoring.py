"""Generated moved blocks and generated resource blocks, with real providers. AWS is the moto simulator."""

import pytest

from tests.support.engines import Engine

PROVIDER = 'provider "aws" { region = "us-east-1" }\n'
NETWORK = """
resource "aws_vpc" "VPC" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "main" }
}
resource "aws_internet_gateway" "GATE" { vpc_id = aws_vpc.VPC.id }
resource "aws_subnet" "NET" {
  REPEAT
  vpc_id     = aws_vpc.VPC.id
  cidr_block = "10.0.${INDEX}.0/24"
}
resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = aws_vpc.VPC.id
  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = [for net in aws_subnet.NET : net.cidr_block]
  }
}
resource "aws_route_table" "OUT" {
  vpc_id = aws_vpc.VPC.id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.GATE.id
  }
}
resource "aws_route_table_association" "OUT" {
  REPEAT
  subnet_id      = aws_subnet.NET[KEY].id
  route_table_id = aws_route_table.OUT.id
}
data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
    condition {
      test     = "StringEquals"
      variable = "aws:SourceVpc"
      values   = [aws_vpc.VPC.id]
    }
  }
}
resource "aws_iam_role" "ROLE" {
  name               = "web"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}
resource "random_password" "PASS" {
  REPEAT
  length = 16
}
resource "local_sensitive_file" "PASS" {
  REPEAT
  filename = "password-${INDEX}"
  content  = "password=${random_password.PASS[KEY].result}"
}
"""
OLD = {"REPEAT": "count = 2", "INDEX": "count.index", "KEY": "count.index"}
NEW = {"REPEAT": "for_each = { a = 0, b = 1 }", "INDEX": "each.value", "KEY": "each.key"}


def network(repetition, name):
    text = NETWORK
    for word, written in (repetition | dict.fromkeys(("VPC", "GATE", "NET", "OUT", "ROLE", "PASS"), name)).items():
        text = text.replace(word, written)
    return PROVIDER + text


def plan_of(program, madang):
    return Engine(program, madang.folder, madang.environment).init().run("plan", "-no-color").stdout


def test_a_renamed_network_is_found_in_one_go(aws, madang):
    madang.write(network(OLD, "old")).init().apply()
    shown = madang.write(network(NEW, "new")).run("plan", "-no-color", "-generate-moves-out=moves.tf").stdout
    assert "0 to add, 0 to change, 0 to destroy" in shown, shown
    assert "0 to add, 0 to change, 0 to destroy" in plan_of("tofu", madang)


@pytest.mark.parametrize("collection", ['{{ a = "{}", b = "{}" }}', '["{}", "{}"]'], ids=["for_each", "count"])
def test_imports_with_for_each_plan_no_change(aws, madang, collection):
    ec2 = aws("ec2")
    vpcs = [ec2.create_vpc(CidrBlock=f"10.{number}.0.0/16")["Vpc"]["VpcId"] for number in (1, 2)]
    ec2.create_tags(Resources=vpcs[:1], Tags=[{"Key": "Name", "Value": "first"}])
    for name, keys in (("one", ["HASH"]), ("two", ["HASH", "RANGE"])):
        aws("dynamodb").create_table(
            TableName=f"table-{name}",
            BillingMode="PAY_PER_REQUEST",
            KeySchema=[{"AttributeName": key.lower(), "KeyType": key} for key in keys],
            AttributeDefinitions=[{"AttributeName": key.lower(), "AttributeType": "S"} for key in keys],
        )
    imports = "".join(
        f"import {{\n for_each = {collection.format(*ids)}\n to = {type_name}.all[each.key]\n id = each.value\n}}\n"
        for type_name, ids in (("aws_vpc", vpcs), ("aws_dynamodb_table", ["table-one", "table-two"]))
    )
    shown = madang.write(PROVIDER + imports).init().run("plan", "-no-color", "-generate-config-out=new.tf").stdout
    assert "4 to import, 0 to add, 0 to change, 0 to destroy" in shown, shown
    assert "4 to import, 0 to add, 0 to change, 0 to destroy" in plan_of("tofu", madang)
    assert "4 to import, 0 to add, 0 to change, 0 to destroy" in plan_of("terraform", madang)

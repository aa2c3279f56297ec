"""Providers quote what they are given, and a sensitive value must not show through them."""

SECRET = 'variable "secret" { sensitive = true }\n'


def test_in_the_configuration_of_a_provider(madang):
    madang.write(
        SECRET + 'provider "tls" {\n proxy { url = var.secret }\n}\n'
        'resource "tls_private_key" "a" { algorithm = "ED25519" }'
    ).init()
    errors = madang.refused("plan", "-var", "secret=quince-4410")
    assert "(sensitive value)" in errors and "quince" not in errors


def test_with_its_quotes_escaped(madang):
    madang.write(SECRET + 'resource "time_static" "a" { rfc3339 = var.secret }').init()
    errors = madang.refused("plan", "-var", 'secret=quince"4410')
    assert "(sensitive value)" in errors and "quince" not in errors

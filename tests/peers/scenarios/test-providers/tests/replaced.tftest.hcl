provider "tls" {
  proxy { from_env = run.setup.from_env }
}
mock_provider "local" {
  alias    = "each"
  for_each = toset(["x"])
}
run "setup" {
  module { source = "./tests/setup" }
}
run "replaced" {
  assert {
    condition     = startswith(tls_private_key.key.public_key_openssh, "ssh-ed25519") && !fileexists("file.txt")
    error_message = "Wrong."
  }
}

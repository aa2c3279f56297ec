mock_provider "local" {
  mock_resource "local_file" {
    defaults = { id = ["list"] }
  }
}
run "wrong_type" {}

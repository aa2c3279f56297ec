mock_provider "local" { source = "./tests/data" }
override_module {
  target  = module.zone[1]
  outputs = { name = "fake" }
}
run "applied" {
  assert {
    condition     = local_file.note[0].content_md5 == "shared" && join(",", output.zones) == "real,fake"
    error_message = "Wrong."
  }
}

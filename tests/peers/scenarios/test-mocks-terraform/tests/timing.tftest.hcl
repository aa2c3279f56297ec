mock_provider "local" {
  source = "./tests/data"
  mock_data "local_file" {
    defaults = { content = "own" }
  }
}
mock_provider "random" {
  override_during = plan
  override_resource {
    target          = random_integer.port
    override_during = plan
    values          = { result = 80 }
  }
}
override_resource {
  target          = local_file.note[1]
  override_during = plan
  values          = { content_md5 = "second" }
}
run "early" {
  command = plan
  assert {
    condition     = local_file.note[1].content_md5 == "second" && random_integer.port.result == 80 && local_file.note[0].content == "own"
    error_message = "Wrong."
  }
}
run "late" {
  command = plan
  assert {
    condition     = local_file.note[0].content_md5 == "shared"
    error_message = "Wrong."
  }
}

mock_provider "local" {
  mock_resource "local_file" {
    defaults = { content_md5 = "default" }
  }
  mock_data "local_file" {
    defaults = { content = "seed" }
  }
}
mock_provider "random" { alias = "fake" }
override_module {
  target  = module.zone
  outputs = { name = "fake" }
}
run "planned" {
  command = plan
  assert {
    condition     = local_file.note[1].content_md5 == "default" && local_file.note[1].content == "seed" && length(local_file.note[0].id) > 0
    error_message = "Wrong."
  }
}
run "passed" {
  command   = plan
  providers = { local = local, random = random.fake }
  assert {
    condition     = random_integer.port.result == 0
    error_message = "Wrong."
  }
}
run "applied" {
  override_data {
    target = data.local_file.seed
    values = { content = "run" }
  }
  override_resource {
    target = local_file.note
    values = { content_md5 = "override" }
  }
  assert {
    condition     = local_file.note[0].content == "run" && local_file.note[0].content_md5 == "override" && random_integer.port.result == 7
    error_message = "Wrong."
  }
  assert {
    condition     = join(",", output.zones) == "fake,fake" && module.zone[0].other == null
    error_message = "Wrong."
  }
}

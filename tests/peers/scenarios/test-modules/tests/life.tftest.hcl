run "setup" {
  module { source = "./tests/setup" }
}
run "main" {
  variables { name = run.setup.name }
  assert {
    condition     = terraform_data.app.output == "tests/setup tests/setup tests/setup/inner"
    error_message = "Wrong."
  }
}
run "targeted" {
  variables { name = "new" }
  plan_options { target = [terraform_data.other] }
  assert {
    condition     = terraform_data.other.output == "new"
    error_message = "Wrong."
  }
}
run "replaced" {
  variables { name = run.targeted.id }
  plan_options {
    refresh = false
    replace = [terraform_data.app]
  }
  assert {
    condition     = output.id != var.name
    error_message = "Wrong."
  }
}
run "refreshed" {
  plan_options { mode = refresh-only }
  assert {
    condition     = terraform_data.app.output != "none"
    error_message = "Wrong."
  }
}

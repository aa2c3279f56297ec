run "variable" {
  command = plan
  variables { size = 0 }
  expect_failures = [var.size]
}
run "resource" {
  command = plan
  variables { size = 3 }
  expect_failures = [terraform_data.disk]
}
run "output" {
  command = plan
  variables { size = 4 }
  expect_failures = [output.double]
}
run "check" {
  variables { size = 13 }
  expect_failures = [check.luck]
  assert {
    condition     = local.double == 26 && terraform_data.disk[1].output == 13
    error_message = "Wrong."
  }
}
run "at_apply" {
  variables { size = 5 }
  expect_failures = [terraform_data.disk]
}

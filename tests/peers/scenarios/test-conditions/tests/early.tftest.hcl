run "cannot_apply" {
  variables { size = 0 }
  expect_failures = [var.size]
}

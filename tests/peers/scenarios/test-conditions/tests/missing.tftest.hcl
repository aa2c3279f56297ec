run "nothing_fails" {
  command         = plan
  expect_failures = [var.size]
}
run "skipped" {}

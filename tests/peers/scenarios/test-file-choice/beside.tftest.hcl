run "beside" {
  assert {
    condition     = output.a == "tests"
    error_message = "Wrong."
  }
}

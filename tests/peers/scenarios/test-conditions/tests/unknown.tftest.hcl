run "false" {
  command = plan
  assert {
    condition     = output.double == 3
    error_message = "Wrong."
  }
}
run "unknown" {
  command = plan
  assert {
    condition     = terraform_data.disk[0].output == 1
    error_message = "Wrong."
  }
}

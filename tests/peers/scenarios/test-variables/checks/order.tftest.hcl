variables {
  f = "file"
  g = "file"
}
run "order" {
  variables { g = upper("${var.g}-run") }
  assert {
    condition     = output.all == "default env root flag tests file FILE-RUN"
    error_message = "Wrong."
  }
}

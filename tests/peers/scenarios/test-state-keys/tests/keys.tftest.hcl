test { parallel = true }
variable "first" {
  type    = string
  default = "a"
}
# Each of the first two waits for the other's file.
run "a" {
  state_key = "a"
  variables { name = var.first }
}
run "b" {
  state_key = "b"
  variables { name = "b" }
}
run "a_again" {
  state_key = "a"
  variables { name = "a" }
  assert {
    condition     = output.id == run.a.id && output.id != run.b.id
    error_message = "Wrong."
  }
}
run "alone" {
  parallel  = false
  command   = plan
  state_key = "b"
  variables { name = "b" }
  assert {
    condition     = output.id == "<never>"
    error_message = "Wrong."
  }
}
run "broken" {
  parallel = false
  variables { name = run.a.absent }
}
run "skipped" {
  parallel = false
  variables { name = "c" }
}

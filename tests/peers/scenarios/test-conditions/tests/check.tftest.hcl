run "unexpected" {
  variables { size = 13 }
}

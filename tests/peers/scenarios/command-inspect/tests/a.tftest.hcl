run "plain" {}
run "own" {
  module { source = "./child/leaf" }
}

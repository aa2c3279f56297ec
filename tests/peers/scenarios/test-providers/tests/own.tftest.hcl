provider "null" {}
mock_provider "time" {}
run "own_block" { command = plan }

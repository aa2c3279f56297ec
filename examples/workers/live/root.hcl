locals {
  state = "${get_env("STATE_URL")}/${path_relative_to_include()}"
}

# A worker keeps no files, so each unit needs a backend.
remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = local.state, lock_address = local.state, unlock_address = local.state }
}

terraform {
  source = "${get_parent_terragrunt_dir()}/../modules/server"
}

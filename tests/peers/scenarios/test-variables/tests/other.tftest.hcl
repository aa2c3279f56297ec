run "elsewhere" {}

run "for_tofu" {}

run "for_terraform" {}

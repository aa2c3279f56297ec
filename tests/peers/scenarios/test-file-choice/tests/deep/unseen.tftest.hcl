run "unseen" {}

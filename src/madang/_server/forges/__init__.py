"""Pull requests and pushes, on Gitea and Forgejo, GitHub and GitLab."""

"""madang's own version, and the language levels that it implements."""

VERSION = "0.1.0"
OPENTOFU_LEVEL = "1.11.5"
TERRAFORM_LEVEL = "1.15.5"

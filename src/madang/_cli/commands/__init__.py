"""The commands, a module for each family. `catalogue` lists them."""

"""Running test files."""

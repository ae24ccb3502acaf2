"""Runs the fuzz targets, from seeds that the tests' generators make. docs/development.md has the details."""

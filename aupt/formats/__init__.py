"""The files that users bring and get: manifests, labels, result tables and feature files."""

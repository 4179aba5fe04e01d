"""The script kind: a maintainer's own scorer, which answers with one JSON object."""

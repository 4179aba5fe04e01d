"""Pull requests, the merges that maintainers ask for, and the record of what main took in."""

"""Commands for running a site."""

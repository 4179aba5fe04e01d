"""Signing in through OpenID Connect, ORCID or GitHub."""

"""Users' Markdown, mathematics and code, and numbers, as pages show them."""

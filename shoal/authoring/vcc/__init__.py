"""Writing a prediction as a .vcc file, which the Virtual Cell Challenge takes."""

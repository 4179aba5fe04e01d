"""The image that a tree names, from its name to a folder that can be a sandbox's root."""

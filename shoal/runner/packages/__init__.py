"""A tree's requirements.txt, from its text to a folder of packages."""

"""Running a tree of code under limits, with its packages. Imports no Django."""

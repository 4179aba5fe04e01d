"""What `shoal benchmark check` finds in a folder: problems bar publishing, and warnings do not."""

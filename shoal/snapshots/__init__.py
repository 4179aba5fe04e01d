"""`shoal snapshot`: a folder that shows and proves a board with no server. It is made from the public API alone."""

"""The mathematics of scores. Arrays go in, and numbers come out. `table` lists the metrics."""

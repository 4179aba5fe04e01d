"""A suite's one table: methods by data sets."""

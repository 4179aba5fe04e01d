"""The rowwise kind: five metrics for each (context, perturbation), averaged and rescaled between controls."""

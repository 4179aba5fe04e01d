"""Questions to the sealed part, their answers, and the error budget that refusals use up."""

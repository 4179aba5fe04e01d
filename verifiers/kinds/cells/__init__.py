"""The cells kind: predicted cells against observed ones, by each condition's profile. The metrics are PerturBench's."""

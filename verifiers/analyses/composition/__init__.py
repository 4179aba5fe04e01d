"""Does the winner depend on the mix of test conditions? For any models, metrics and two sides.

The method is that of Hongmin Li's "Conditional perturbation benchmarking". `curves`, `resampling` and `geometry` take
arrays; `inputs` reads a study from files, `analysis` runs it and `writing` saves it.
"""

"""The back end that runs each task in an allocation of a Slurm cluster. `backend.py` is the place to start."""

"""The places where a job can run. `base.py` says what each must do."""

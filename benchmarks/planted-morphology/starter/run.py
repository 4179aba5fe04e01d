"""The difference between treated and control wells, in each feature's own unit."""

import os
from pathlib import Path

import pandas as pd

profiles = pd.read_parquet(Path(os.environ["SHOAL_DATA"]) / "profiles.parquet")
treated = profiles["Metadata_Treatment"] == "treated"
features = profiles.drop(columns=["Metadata_Plate", "Metadata_Treatment"]).astype("float64")

effect = features[treated].mean() - features[~treated].mean()
effect.rename("effect").to_csv(Path(os.environ["SHOAL_OUTPUT"]) / "effects.csv", index_label="feature")

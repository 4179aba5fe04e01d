"""Centre each feature on its plate and standardise it, then compare treated wells with controls."""

import os
from pathlib import Path

import pandas as pd

profiles = pd.read_parquet(Path(os.environ["SHOAL_DATA"]) / "profiles.parquet")
treated = profiles["Metadata_Treatment"] == "treated"
features = profiles.drop(columns=["Metadata_Plate", "Metadata_Treatment"]).astype("float64")

features -= features.groupby(profiles["Metadata_Plate"]).transform("mean")
features /= features.std()

effect = features[treated].mean() - features[~treated].mean()
effect.rename("effect").to_csv(Path(os.environ["SHOAL_OUTPUT"]) / "effects.csv", index_label="feature")

"""The calibration arms: treated wells against controls, after the normalisation that the argument names."""

import os
import sys
from pathlib import Path

import pandas as pd

profiles = pd.read_parquet(Path(os.environ["SHOAL_DATA"]) / "profiles.parquet")
plate, treated = profiles["Metadata_Plate"], profiles["Metadata_Treatment"] == "treated"
features = profiles.drop(columns=["Metadata_Plate", "Metadata_Treatment"]).astype("float64")

centre = {
    "plate-mean": features.groupby(plate).transform("mean"),
    "plate-controls": features.mask(treated, axis=0).groupby(plate).transform("mean"),
    "all-wells": features.mean(),
    "raw": None,
}[sys.argv[1]]
if centre is not None:
    features = (features - centre) / (features - centre).std()

effect = features[treated].mean() - features[~treated].mean()
effect.rename("effect").to_csv(Path(os.environ["SHOAL_OUTPUT"]) / "effects.csv", index_label="feature")

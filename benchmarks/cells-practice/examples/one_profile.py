"""Predict the mean of the perturbed cells for every pair: a good RMSE, and no knowledge of any pair."""

import os
from pathlib import Path

import anndata as ad
import pandas as pd

data = Path(os.environ["SHOAL_DATA"])
train = ad.read_h5ad(data / "train.h5ad")
wanted = pd.read_csv(data / "conditions.csv")
means = train.to_df().astype("float64").groupby([train.obs[name].astype(str) for name in wanted]).mean()


def predict(line: str, condition: str) -> pd.Series:
    return means.loc[line].drop("control").mean()


profiles = [predict(line, condition) for line, condition in wanted.to_numpy()]

ad.AnnData(
    pd.DataFrame(profiles).clip(lower=0).to_numpy(),
    obs=wanted.set_axis(wanted.index.astype(str)),
    var=pd.DataFrame(index=train.var_names),
).write_h5ad(Path(os.environ["SHOAL_OUTPUT"]) / "prediction.h5ad")

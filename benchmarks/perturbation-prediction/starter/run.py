"""Predict a compound's mean response over the cell types in which it was measured."""

import os
from pathlib import Path

import anndata as ad
import pandas as pd

data = Path(os.environ["SHOAL_DATA"])
train = ad.read_h5ad(data / "de_train.h5ad")
rows = pd.read_csv(data / "id_map.csv")

responses = train.to_df("clipped_sign_log10_pval").astype("float64")
by_compound = responses.groupby(train.obs["sm_name"].astype(str)).mean()
prediction = by_compound.reindex(rows["sm_name"]).fillna(responses.mean())

ad.AnnData(
    layers={"prediction": prediction.to_numpy()},
    obs=rows.set_axis(rows["id"].astype(str).to_numpy()),
    var=pd.DataFrame(index=train.var_names),
).write_h5ad(Path(os.environ["SHOAL_OUTPUT"]) / "prediction.h5ad")

"""Predict each cell type's mean response, whatever the compound."""

import os
from pathlib import Path

import anndata as ad
import pandas as pd

data = Path(os.environ["SHOAL_DATA"])
train = ad.read_h5ad(data / "de_train.h5ad")
rows = pd.read_csv(data / "id_map.csv")

responses = train.to_df("clipped_sign_log10_pval").astype("float64")
by_cell_type = responses.groupby(train.obs["cell_type"].astype(str)).mean()
prediction = by_cell_type.loc[rows["cell_type"]]

ad.AnnData(
    layers={"prediction": prediction.to_numpy()},
    obs=rows.set_axis(rows["id"].astype(str).to_numpy()),
    var=pd.DataFrame(index=train.var_names),
).write_h5ad(Path(os.environ["SHOAL_OUTPUT"]) / "prediction.h5ad")

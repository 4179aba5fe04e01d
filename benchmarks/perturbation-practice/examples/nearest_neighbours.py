"""Average the eight training compounds whose T and NK rows look most like the compound's own."""

import os
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

data = Path(os.environ["SHOAL_DATA"])
train = ad.read_h5ad(data / "de_train.h5ad")
rows = pd.read_csv(data / "id_map.csv")

# Benchmarks of the same shape with other values keep them in their only layer.
layer = "clipped_sign_log10_pval" if "clipped_sign_log10_pval" in train.layers else next(iter(train.layers))
responses = train.to_df(layer).set_axis(pd.MultiIndex.from_frame(train.obs[["cell_type", "sm_name"]].astype(str)))

# A compound is described by its T and NK rows side by side. One that was not measured counts as no response.
features = pd.concat([responses.loc["T cells"], responses.loc["NK cells"]], axis=1).fillna(0)

prediction = np.zeros((len(rows), train.n_vars))
for cell_type, wanted in rows.groupby("cell_type"):
    known = responses.loc[cell_type]
    model = KNeighborsRegressor(n_neighbors=8, metric="cosine", weights="distance")
    model.fit(features.reindex(known.index, fill_value=0).to_numpy(), known.to_numpy())
    prediction[wanted.index] = model.predict(features.reindex(wanted["sm_name"], fill_value=0).to_numpy())

ad.AnnData(
    layers={"prediction": prediction},
    obs=rows.set_axis(rows["id"].astype(str).to_numpy()),
    var=pd.DataFrame(index=train.var_names),
).write_h5ad(Path(os.environ["SHOAL_OUTPUT"]) / "prediction.h5ad")

"""LightGBM on single values, from the same gene in the compound's T and NK rows. List lightgbm in requirements.txt."""

import os
from pathlib import Path

import anndata as ad
import lightgbm
import numpy as np
import pandas as pd

data = Path(os.environ["SHOAL_DATA"])
train = ad.read_h5ad(data / "de_train.h5ad")
rows = pd.read_csv(data / "id_map.csv")

# Benchmarks of the same shape with other values keep them in their only layer.
layer = "clipped_sign_log10_pval" if "clipped_sign_log10_pval" in train.layers else next(iter(train.layers))
responses = train.to_df(layer).set_axis(pd.MultiIndex.from_frame(train.obs[["cell_type", "sm_name"]].astype(str)))


def features(compounds: pd.Index, means: np.ndarray) -> np.ndarray:
    """One row for each compound and gene. What was not measured stays missing, which LightGBM can use."""
    seen = [responses.loc[cell_type].reindex(compounds).to_numpy().ravel() for cell_type in ("T cells", "NK cells")]
    return np.column_stack([*seen, np.tile(means, len(compounds))])


prediction = np.zeros((len(rows), train.n_vars))
for cell_type, wanted in rows.groupby("cell_type"):
    known = responses.loc[cell_type]
    means = known.mean().to_numpy()
    examples = lightgbm.Dataset(features(known.index, means), known.to_numpy().ravel())
    model = lightgbm.train({"num_leaves": 15, "num_threads": 1, "seed": 0, "verbose": -1}, examples, 60)
    prediction[wanted.index] = model.predict(features(wanted["sm_name"], means)).reshape(len(wanted), -1)

ad.AnnData(
    layers={"prediction": prediction},
    obs=rows.set_axis(rows["id"].astype(str).to_numpy()),
    var=pd.DataFrame(index=train.var_names),
).write_h5ad(Path(os.environ["SHOAL_OUTPUT"]) / "prediction.h5ad")

import numpy as np
import pytest

from verifiers.kinds.profiles import linear

GENES = [f"g{number}" for number in range(40)]


def effects_of(names, group=(), seed=0):
    rng = np.random.default_rng(seed)
    return {(*group, name): rng.normal(size=len(GENES)) for name in names}


def test_a_new_gene_gets_the_prediction_of_the_papers_formula():
    effects = effects_of(GENES[:15])
    columns = np.stack(list(effects.values()), axis=1)
    left, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    g = (left * sizes)[:, :10]
    y, p = np.column_stack([columns, np.zeros(40)]), np.vstack([g[:15], np.zeros(10)])
    mean, ridge = y.mean(axis=1, keepdims=True), 0.1 * np.eye(10)
    w = np.linalg.inv(g.T @ g + ridge) @ g.T @ (y - mean) @ p @ np.linalg.inv(p.T @ p + ridge)

    found = linear.predict(effects, GENES, [("g20",), ("g21+g22",)], separator="+")

    np.testing.assert_allclose(found.effects, (g @ w @ np.stack([g[20], g[21] + g[22]]).T + mean).T, atol=1e-9)
    assert found.note.endswith("using the target genes")


def test_a_table_of_targets_stands_in_for_the_names():
    named = effects_of(GENES[:15])
    coded = {(f"guide {name}",): effect for (name,), effect in named.items()}
    found = linear.predict(coded, GENES, [("guide g20",)], targets={f"guide {gene}": [gene] for gene in GENES})
    np.testing.assert_allclose(found.effects, linear.predict(named, GENES, [("g20",)]).effects, atol=1e-9)


def test_a_drug_does_in_a_new_context_what_it_did_elsewhere_on_top_of_that_contexts_mean():
    elsewhere, here = (
        {label: effect - effect.mean() for label, effect in effects_of(names, (group,), seed).items()}
        for seed, (group, names) in enumerate([("T", "abc"), ("B", "de")])
    )
    found = linear.predict(elsewhere | here, GENES, [("B", "a"), ("B", "unknown")])
    own, typical = elsewhere["T", "a"] - np.mean([*elsewhere.values()], axis=0), np.mean([*here.values()], axis=0)
    np.testing.assert_allclose(found.effects, [typical + own / 1.1, typical], atol=0.02)
    assert found.note.endswith("in training for 1 of 2 conditions; the mean effect alone for 1 of 2 conditions")


def test_a_combination_adds_its_singles_and_counts_their_shared_response_once():
    effects = effects_of("abcd")
    found = linear.predict(effects, GENES, [("a+b",), ("a",), ("b",)], separator="+").effects
    np.testing.assert_allclose(found[0], found[1] + found[2] - np.mean([*effects.values()], axis=0), atol=1e-9)


@pytest.mark.parametrize(("trained", "wanted"), [("abc", "d"), ("abc", "g1"), (["g0"], "g1"), ("", "g1")])
def test_there_is_no_baseline_where_nothing_describes_the_perturbations(trained, wanted):
    assert linear.predict(effects_of(trained), GENES, [(wanted,)]) is None


def test_training_effects_of_zero_predict_zero():
    found = linear.predict({(gene,): np.zeros(40) for gene in GENES[:3]}, GENES, [("g0",), ("g9",)])
    assert not found.effects.any()

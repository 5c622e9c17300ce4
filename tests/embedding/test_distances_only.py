from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import get_triple_sets

import kgstore
from kgstore.embedding import landmark_mds


@dataclass(kw_only=True, eq=False)
class SharedTypes(kgstore.Embedder):
    name = "shared-types"

    def _distances(self, graphs, others):
        rows, columns = (
            [{o for _, p, o in triples if p.endswith("#type>")} for triples in get_triple_sets(side)]
            for side in (graphs, others)
        )
        return np.array([[len(row ^ column) ** 0.5 for column in columns] for row in rows])


def test_distance_only_technique_works_in_compare_and_similar_but_not_embed(demo):
    expected = SharedTypes()._distances(demo[0], demo[:5])[0]
    comparison = kgstore.compare(demo[0], demo[1], SharedTypes())
    assert (comparison.distance, comparison.features) == (expected[1], None)
    assert kgstore.similar(demo[:5], "recipe01", SharedTypes())["distance"].to_list() == sorted(expected[1:])
    with pytest.raises(kgstore.UsageError, match="no vectors"):
        kgstore.embed(demo, SharedTypes())


def test_landmark_mds_preserves_euclidean_distances(demo):
    points = landmark_mds.embed_by_distances(demo, SharedTypes()).vectors
    assert cdist(points, points) == pytest.approx(SharedTypes()._distances(demo, demo), abs=1e-6)


@pytest.mark.parametrize("landmarks", [1000, 30])
def test_evaluate_classifies_by_distances(demo, tmp_path, monkeypatch, landmarks):
    monkeypatch.setattr(landmark_mds, "MAX_LANDMARKS", landmarks)
    evaluation = kgstore.evaluate(demo, kgstore.demo_labels(), [SharedTypes()], folds=5, repeats=1)
    technique, *_, majority = evaluation.scores.rows(named=True)
    assert technique["accuracy_low"] > majority["accuracy_high"]

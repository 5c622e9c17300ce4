"""A Dirichlet-multinomial model of the graphs' traits, with one distribution for each field."""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import gammaln, logsumexp

from kgstore._utils.arrays import Floats, Ints, group_by_key

# Uniform priors on the Dirichlet concentration, and on the share of fields in which a cluster differs.
CONCENTRATIONS = 4.0 ** np.arange(-1, 6)
FIELD_SHARES = np.array([0.9, 0.5, 0.1, 0.01])
# The concentration with which graphs are reassigned.
SMOOTHING = 16.0


class TraitModel:
    """The token counts of the graphs in `sample`, and each field's distribution over all of them."""

    def __init__(self, traits: pl.DataFrame, sample: Ints) -> None:
        traits = traits.select("graph", "field", "token", "count").filter(
            pl.col("graph").is_in(sample.tolist())
        )
        # A token that every graph has once is kept only where it shows that a graph has no other.
        is_constant = ((pl.len() == len(sample)) & (pl.max("count") == 1)).over("token")
        traits = traits.with_columns(is_constant=is_constant)
        traits = traits.filter(~pl.col("is_constant") | pl.all("is_constant").over("graph", "field"))
        # The tokens that occur once are merged, so that identifiers carry no information.
        token = pl.when(pl.len().over("token") > 1).then("token").otherwise("field")
        traits = traits.with_columns(token=pl.when("is_constant").then(~pl.col("field")).otherwise(token))
        traits = traits.unique(["graph", "token"], keep="first", maintain_order=True)
        traits = traits.select("graph", pl.col("field", "token").rank("dense").cast(pl.Int64) - 1, "count")
        graph, field, column, count = (series.to_numpy() for series in traits)
        totals = np.bincount(column, count)
        self.counts = sparse.csr_array(
            (count.astype(np.float64), (np.searchsorted(sample, graph), column)), (len(sample), len(totals))
        )
        self._field = np.zeros(len(totals), np.int64)
        self._field[column] = field
        self._token_counts = np.bincount(self._field)
        self._probability = totals / np.bincount(field, count)[self._field]

    def sum_counts(self, cluster: Ints) -> sparse.csr_array:
        """Return the token counts of each cluster. `cluster` has the cluster index of each graph."""
        return sparse.csr_array((np.ones(len(cluster)), (cluster, np.arange(len(cluster))))) @ self.counts

    def reassign_graphs(self, cluster: Ints) -> Ints:
        """Move each graph to the cluster whose other members predict its tokens best."""
        entries = self.counts.tocoo()
        graph, token = entries.coords
        field = self._field[token]
        graph_field = group_by_key(graph.astype(np.int64) * len(self._field) + field)[1]
        draws = np.bincount(graph_field, entries.data)[graph_field]
        likelihoods = []
        for number, counts in enumerate(self.sum_counts(cluster).toarray()):
            is_member = cluster[graph] == number
            hits = counts[token] - is_member * entries.data + SMOOTHING * self._probability[token]
            total = np.bincount(self._field, counts)[field] - is_member * draws + SMOOTHING
            likelihoods.append(np.bincount(graph, entries.data * np.log(hits / total), len(cluster)))
        return np.unique(np.argmax(likelihoods, axis=0), return_inverse=True)[1]

    def compute_components(self, limit: int) -> Floats:
        """Return the scores on up to `limit` principal components of the rarity-weighted tokens."""
        from scipy.sparse.linalg import aslinearoperator, svds

        graph_count = self.counts.shape[0]
        share = self.counts.sum(axis=0) / graph_count
        varying = np.flatnonzero(self.counts.power(2).sum(axis=0) / graph_count - share**2 > 1e-9)
        component_count = min(limit, graph_count - 1, len(varying) - 1)
        if component_count < 1:
            return np.zeros((graph_count, 0))
        weighted = self.counts[:, varying] @ sparse.diags_array(share[varying] ** -0.25)
        mean = aslinearoperator(np.ones((graph_count, 1))) @ aslinearoperator(weighted.mean(axis=0)[None])
        vectors, values, _ = svds(aslinearoperator(weighted) - mean, component_count, rng=0)
        return (vectors * values)[:, np.argsort(-values)].round(9)

    def compute_evidence(self, counts: sparse.csr_array, size: int) -> float:
        """Return the log Bayes factor of a cluster of `size` graphs with the summed token `counts`."""
        if not counts.nnz:
            return -np.inf
        count = counts.data
        probability = self._probability[counts.indices]
        fields, field = np.unique(self._field[counts.indices], return_inverse=True)
        prior = CONCENTRATIONS[:, None] * probability
        concentration = CONCENTRATIONS[:, None]
        by_token = gammaln(prior + count) - gammaln(prior) - count * np.log(probability)
        by_field = np.array([np.bincount(field, row) for row in by_token])
        by_field = by_field + gammaln(concentration) - gammaln(concentration + np.bincount(field, count))
        field_evidence = np.logaddexp.reduce(by_field, axis=0) - np.log(len(CONCENTRATIONS))
        # The other alternative: the cluster uses a subset of the tokens, at their usual relative rates.
        used_counts = np.bincount(field)
        available_counts = self._token_counts[fields]
        subset_cost = (
            gammaln(available_counts + 1)
            - gammaln(used_counts + 1)
            - gammaln(available_counts - used_counts + 1)
            + np.log(available_counts)
        )
        by_subset = -np.bincount(field, count) * np.log(np.bincount(field, probability)) - subset_cost
        field_evidence = np.logaddexp(field_evidence, by_subset) - np.log(2)
        share = FIELD_SHARES[:, None]
        totals = np.logaddexp(np.log(share) + field_evidence, np.log1p(-share)).sum(axis=1)
        membership_cost = size * np.log(self.counts.shape[0] / size)
        return float(logsumexp(totals) - np.log(len(FIELD_SHARES)) - membership_cost)

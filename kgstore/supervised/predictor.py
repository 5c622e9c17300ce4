"""Apply, save and load a trained predictor: a fitted embedder, a kernel ridge model and a decoder."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from kgstore._utils.progress import ProgressCallback, ignore_progress
from kgstore.embedders import serialization
from kgstore.embedders.base import Embedder
from kgstore.errors import KgstoreError, UsageError
from kgstore.graphs.graphset import GraphSet
from kgstore.io.archives import pack_matrix, read_archive, unpack_matrix
from kgstore.io.files import PathLike
from kgstore.messages import Function, Option
from kgstore.rdf.names import expand_iri, is_absolute
from kgstore.rdf.result_files import write_results
from kgstore.rdf.result_triples import build_prediction_triples

from .calibration import ClassDecoder, Decoder, Domain, NumberDecoder
from .kernel_ridge import Estimates, Kernel, KernelRidge, Scaling
from .legacy_calibration import upgrade_decoder

FORMAT = 2
_SECTION = "predictor"
_BATCH_GRAPHS = 10_000


@dataclass(frozen=True)
class Predictor:
    """The pipeline from a graph to its predicted label.

    prefixes: the prefixes that were used to shorten class IRIs.
    """

    embedder: Embedder
    ridge: KernelRidge
    decoder: Decoder
    prefixes: Mapping[str, str]

    def predict(self, graphs: GraphSet, progress: ProgressCallback = ignore_progress) -> pl.DataFrame:
        """Return the table that `kgstore.predict` documents."""
        if not len(graphs):
            raise UsageError("Prediction requires at least one graph; got 0.")
        parts = []
        for start in range(0, len(graphs), _BATCH_GRAPHS):
            progress(f"Predicting with {self.embedder.name}", start, len(graphs))
            vectors, unseen = self.embedder.transform_with_unseen(graphs[start : start + _BATCH_GRAPHS])
            parts.append(self.ridge.predict(vectors, unseen))
        return self.decoder(Estimates.concatenate(parts)).insert_column(0, pl.Series("graph", graphs.names))

    def save(self, path: PathLike) -> None:
        """Write a model file, which `load_model` can also read."""
        scaling = self.ridge.scaling
        kernel = self.ridge.kernel
        header = {
            "format": FORMAT,
            "scaling": {"logarithms": bool(scaling.logarithms), "unit_length": scaling.unit_length},
            "kernel": {"gaussian": kernel.gaussian, "typical": kernel.typical, "unit": kernel.unit},
            "decoder": asdict(self.decoder),
            "prefixes": dict(self.prefixes),
        }
        arrays = pack_matrix(self.ridge.training_vectors) | {
            "columns": scaling.columns,
            "weights": scaling.weights,
            "centre": kernel.centre,
            "coefficients": self.ridge.coefficients,
            "prior": self.ridge.prior,
        }
        prefixed_arrays = {f"{_SECTION}/{name}": array for name, array in arrays.items()}
        serialization.write_model(self.embedder, path, {_SECTION: header}, prefixed_arrays)

    @classmethod
    def load(cls, path: PathLike) -> Predictor:
        header, arrays = read_archive(path, "model", serialization.FORMAT_VERSION)
        if _SECTION not in header:
            raise UsageError(
                t"{path} contains an embedder but no predictor. "
                t"Save a model from labelled graphs, with {Function('evaluate')} and {Option('save_model')}."
            )
        embedder = serialization.restore_model(path, header, arrays)
        predictor_arrays = {name.removeprefix(f"{_SECTION}/"): array for name, array in arrays.items()}
        try:
            section = header[_SECTION]
            if section["format"] not in (1, FORMAT):
                raise KgstoreError(
                    f"{path} has predictor format {section['format']}; this kgstore reads up to {FORMAT}."
                )
            ridge = KernelRidge(
                Scaling(
                    predictor_arrays["columns"], weights=predictor_arrays["weights"], **section["scaling"]
                ),
                Kernel(centre=predictor_arrays["centre"], **section["kernel"]),
                unpack_matrix(predictor_arrays),
                predictor_arrays["coefficients"],
                predictor_arrays["prior"],
            )
            if not ridge.training_vectors.shape[0] == len(ridge.kernel.centre) == len(ridge.coefficients):
                raise ValueError("its arrays differ in length")
            is_legacy = section["format"] == 1
            decoder = (
                upgrade_decoder(section["decoder"], ridge) if is_legacy else _load_decoder(section["decoder"])
            )
            return cls(embedder, ridge, decoder, dict(section["prefixes"]))
        except (KeyError, TypeError, ValueError, AttributeError, pl.exceptions.PolarsError) as error:
            raise KgstoreError(t"The predictor in {path} is damaged: {error}") from error


def _load_decoder(stored: dict[str, Any]) -> Decoder:
    decoder_class = ClassDecoder if "names" in stored else NumberDecoder
    arguments: dict[str, Any] = stored | {"domain": Domain(**stored["domain"])}
    return decoder_class(**arguments)


def write_predictions(
    table: pl.DataFrame, path: PathLike, technique: str, prefixes: Mapping[str, str]
) -> None:
    """Write `table` to `path`. In RDF output, a class label that abbreviates an IRI becomes that IRI."""

    def build_triples() -> pl.DataFrame:
        classes = table.select(pl.col(pl.String)).drop("graph").unpivot()["value"].drop_nulls().unique()
        iris = {name: iri for name in classes if is_absolute(iri := expand_iri(name, prefixes))}
        return build_prediction_triples(table, technique, iris)

    write_results(table, path, build_triples)

"""The option groups that choose a technique, and that control concurrency."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import kgstore
from kgstore._utils.defaults import CHANGE_TECHNIQUE, SIMILARITY_TECHNIQUE
from kgstore._utils.options import format_cli_value
from kgstore.errors import UsageError
from kgstore.messages import Option

from .options import Options, collect_pairs, get_option_specs, option

DEFAULT_TECHNIQUES = {"change": CHANGE_TECHNIQUE, "similarity": SIMILARITY_TECHNIQUE}

seed_option = partial(option, "The seed of every random choice.", minimum=0)
exact_option = partial(option, "Find the neighbours exactly, also among over 20,000 graphs.", default=False)
_stream_option = partial(option, panel="Large sources", in_form=False)


def technique_option(question: str, **settings: Any) -> Any:
    """Declare the option `technique`, with the default for `question`."""
    settings = {"default_text": DEFAULT_TECHNIQUES[question], "label": "Technique"} | settings
    help = "Turns the graphs into vectors and distances."
    return option(help, kind="technique", question=question, **settings)


@dataclass(kw_only=True)
class ParameterOptions(Options):
    """The parameters of one or more techniques."""

    params: Sequence[str] | None = option(
        "Set a parameter of a technique; see `kgstore techniques`.",
        kind="parameters",
        metavar="TECHNIQUE.KEY=VALUE",
        label="Parameters",
    )
    infer: bool = option(
        "Add entailed types and super-properties before embedding.", default=False, in_form=False
    )

    def parse_params(self, techniques: Sequence[str]) -> dict[str, dict[str, str]]:
        """Return the values of `params` by technique. With only one technique, its name can be omitted."""
        pairs = [_parse_param(param, techniques) for param in self.params or ()]
        parsed: dict[str, dict[str, str]] = {}
        for key, value in collect_pairs("params", pairs).items():
            technique, _, name = key.rpartition(".")
            parsed.setdefault(technique, {})[name] = value
        return parsed


@dataclass(kw_only=True)
class TechniqueOptions(ParameterOptions):
    """One technique with its parameters, or a saved model."""

    technique: str | None = technique_option("similarity")
    seed: int | None = seed_option(default=None, default_text="0", in_form=False)
    model: str | None = option(
        "A model that was saved earlier, instead of a new fit.", kind="input", label="Saved model"
    )

    def create_embedder(self, default: str | None = None) -> kgstore.Embedder:
        """Create a new embedder, or load the saved model if no option contradicts it."""
        from kgstore.embedding.inputs import resolve_embedder

        if self.model is None:
            question = get_option_specs(type(self))["technique"].question
            name = self.technique or default or DEFAULT_TECHNIQUES[question]
            return kgstore.embedder(name, **self._get_parameters(name))
        model = kgstore.load_model(self.model)
        if self.technique and self.technique.lower() != model.name.lower():
            raise UsageError(
                t"{self.model} is a {model.name} model. Omit {Option('technique', self.technique)}."
            )
        return resolve_embedder(model, self._get_parameters(model.name))

    def _get_parameters(self, technique: str) -> dict[str, Any]:
        parameters = self.parse_params([technique]).get(technique, {})
        shortcuts = {
            name: value for name, value in self.get_non_defaults().items() if name in ("seed", "infer")
        }
        for name in shortcuts.keys() & parameters.keys():
            if format_cli_value(shortcuts[name]) != parameters[name].lower():
                raise UsageError(
                    t"{Option(name)} contradicts {Option('params', f'{name}={parameters[name]}')}."
                )
        return shortcuts | parameters


@dataclass(kw_only=True)
class BatchOptions(Options):
    """How a source is read in batches."""

    jobs: int | None = _stream_option(
        "Batches at once.", default_text="one for each core, up to four", minimum=0
    )
    batch_size: int | None = _stream_option(
        "Graphs in a batch.", default_text="up to half a million triples", minimum=1
    )


@dataclass(kw_only=True)
class StreamOptions(BatchOptions):
    """How a source is read and embedded in batches."""

    scheduler: str | None = _stream_option("Embed the batches on this Dask scheduler.", metavar="ADDRESS")


def _parse_param(param: str, techniques: Sequence[str]) -> tuple[str, str]:
    """Return the key of `param` as TECHNIQUE.NAME, and its value."""
    key, separator, value = param.partition("=")
    technique, _, name = key.strip().rpartition(".")
    if not separator or not (technique or len(techniques) == 1):
        raise UsageError(t"Write {Option('params')} as TECHNIQUE.KEY=VALUE; got {param}.")
    if technique and technique not in techniques:
        names = ", ".join(techniques)
        raise UsageError(t"{Option('params', param)} is for {technique}, but the techniques are {names}.")
    return f"{technique or techniques[0]}.{name}", value

"""Makes PyG's `MessagePassing` layers constructible on Python 3.15."""

import typing
import warnings
from typing import Any

with warnings.catch_warnings():
    # PyG calls torch.jit.script on import, for layers that kgstore does not use.
    warnings.filterwarnings("ignore", "`torch.jit.script`")
    from torch_geometric import inspector


def patch_type_evaluation() -> None:
    """Replace PyG 2.8's `eval_type`, whose call of the private `typing._eval_type` fails on Python 3.15."""

    def evaluate_type(value: Any, namespace: dict[str, Any]) -> Any:
        if isinstance(value, str):
            value = typing.ForwardRef(value)
        if isinstance(value, typing.ForwardRef):
            return typing.evaluate_forward_ref(value, globals=namespace)
        return value

    inspector.eval_type = evaluate_type

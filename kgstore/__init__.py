"""Choose, trust and use whole-graph embeddings of knowledge graphs."""

import lazy_loader

__version__ = "0.3.0.dev0"

# __init__.pyi lists the public names. Each loads on first use, which keeps `kgstore --help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Fast, leak-free nested cross-validation.

Only the names in `__init__.pyi` are public. They load on first use, so the command starts quickly.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

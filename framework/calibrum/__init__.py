"""Calibrate a simulator against measurements, and propagate its uncertainty.

The public API is the list in `__init__.pyi`. Each name is imported when first used, so that the
command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

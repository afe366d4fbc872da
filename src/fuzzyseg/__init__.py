"""Brain tumour segmentation in MRI by small networks, or by fuzzy clustering.

Names load on first use, so that importing the package, and `fuzzyseg --help`, cost nothing.
__init__.pyi lists them.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Imported first by each worker of an embedded Ray.

Collecting garbage during torch's import, and scanning its objects ever after, costs a second.
"""

import gc

gc.disable()
import torch  # noqa: E402, F401

gc.freeze()
gc.enable()

"""Python imports this at each start, since its folder is on PYTHONPATH. It must be valid in any version."""

import os
import sys

if sys.version_info >= (3, 7):
    __import__("berm_hook")

# The sitecustomize that this one hides gets its turn.
_folder = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)

"""What Optimum imports to run a model. The other modules are ONNX Runtime's own, if it is installed."""

import pkgutil
import sys

__path__ = pkgutil.extend_path(__path__, __name__)

# They import each other by their bare names.
sys.path.extend(__path__[1:])

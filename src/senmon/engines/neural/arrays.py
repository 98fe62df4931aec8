"""Names for the array types that the neural engine passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Bytes = NDArray[np.int8]
Indices = NDArray[np.intp]

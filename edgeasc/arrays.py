"""Array types that the packages share."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]

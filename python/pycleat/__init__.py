"""Arrays on any OpenCL device: a namespace of the Python array API standard, with compiled functions and gradients."""

from pycleat import fft as fft
from pycleat import linalg as linalg
from pycleat import nn as nn
from pycleat import random as random
from pycleat._composed import *
from pycleat._control import *
from pycleat._core import *
from pycleat._core import _version
from pycleat._creation import *
from pycleat._dtypes import *
from pycleat._host import API_VERSIONS as _API_VERSIONS
from pycleat._host import asarray as asarray
from pycleat._host import from_dlpack as from_dlpack
from pycleat._host import load as load
from pycleat._host import save as save
from pycleat._info import __array_namespace_info__ as __array_namespace_info__
from pycleat._sets import *
from pycleat._signatures import inspectable_functions as _inspectable_functions
from pycleat._transforms import *

globals().update(_inspectable_functions())
__version__ = _version
__array_api_version__ = _API_VERSIONS[-1]

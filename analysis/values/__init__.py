"""Value inference: for each element, whether it is dynamic, its value if not, and its bounds."""

from .inference import VALUE_BOUND, VALUE_DYNAMISM, Environment, ValueInference
from .value import ValueRange

__all__ = ["VALUE_BOUND", "VALUE_DYNAMISM", "Environment", "ValueInference", "ValueRange"]

"""Hardware performance counters for ordinary users: marker regions, and measuring from Python."""

from ._measure import Error, Measurement, Result, Value, measure
from ._regions import region

__all__ = ["Error", "Measurement", "Result", "Value", "measure", "region"]

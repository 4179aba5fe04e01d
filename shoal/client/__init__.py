"""A small client for Shoal's API. Imports no Django and no numpy."""

from shoal.client.benchmark import Benchmark
from shoal.client.connection import Client, ShoalError

__all__ = ["Benchmark", "Client", "ShoalError"]

"""Benchmark models. A family is a function of a size factor and a seed."""

"""Lakebed's benchmarks. `python -m benches` runs them all."""

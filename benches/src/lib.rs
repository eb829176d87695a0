//! Lakebed's benchmarks

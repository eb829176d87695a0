//! Errors, limits, predicates, statistics and the pruner that Lakebed's crates share

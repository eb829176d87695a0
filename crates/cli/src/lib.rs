//! The lakebed command

//! Delta Lake tables: the log, checkpoints and commits

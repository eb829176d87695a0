//! Avro container files.

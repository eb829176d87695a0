//! Tests of the server, and of the SQLite catalog and the REST client on either side of it.

mod client;
mod common;
mod conformance;
mod guards;
mod lost_replies;
mod mock;
mod protocol;
mod sqlite;

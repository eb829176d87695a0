//! The catalog's SQL, inside one transaction. In every statement `?1` is the catalog's name.

use std::collections::BTreeSet;

use lakebed_core::{Error, Result};
use lakebed_partition::Location;
use rusqlite::{Connection, Row, params_from_iter};

use super::database::Database;
use crate::catalog::{Namespace, TableName, metadata_file};
use crate::spec::Properties;

/// A namespace is only its rows, so this property keeps one that has no others.
const EXISTS: &str = "exists";

const NAMED: &str = "catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3";

const NAMESPACES: &str = "
    SELECT table_namespace AS name FROM iceberg_tables WHERE catalog_name = ?1
    UNION ALL SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1";

/// The names that start with `?2` and a dot. `LIKE` would ignore case and need escapes.
const UNDER: &str = "name > ?2 || '.' AND name < ?2 || '/'";

pub(super) struct Rows<'a> {
    connection: &'a Connection,
    database: &'a Database,
    /// Whether there is an `iceberg_type` column, and so maybe views among the tables.
    has_types: bool,
}

pub(super) fn no_table(name: &TableName) -> Error {
    Error::not_found(format!("the catalog has no table {name}"))
}

impl<'a> Rows<'a> {
    /// `None` if the database does not have the catalog's layout.
    pub fn new(connection: &'a Connection, database: &'a Database) -> Result<Option<Self>> {
        let rows = Self { connection, database, has_types: false };
        let columns =
            rows.texts("SELECT name, ?1 FROM pragma_table_info('iceberg_tables')", &[])?;
        let has_types = columns.iter().any(|column| column == "iceberg_type");
        Ok((!columns.is_empty()).then_some(Self { has_types, ..rows }))
    }

    pub fn namespaces(&self, parent: Option<&Namespace>) -> Result<Vec<Namespace>> {
        let (names, depth) = match parent {
            None => (self.texts(&format!("SELECT DISTINCT name FROM ({NAMESPACES})"), &[])?, 0),
            Some(parent) => {
                let sql = format!("SELECT DISTINCT name FROM ({NAMESPACES}) WHERE {UNDER}");
                (self.texts(&sql, &[&self.existing(parent)?])?, parent.0.len())
            }
        };
        let child =
            |name: String| Namespace(name.split('.').take(depth + 1).map(String::from).collect());
        Ok(names.into_iter().map(child).collect::<BTreeSet<_>>().into_iter().collect())
    }

    pub fn insert_namespace(&self, namespace: &Namespace, properties: &Properties) -> Result<()> {
        let key = key(namespace)?;
        if self.has_namespace(&key)? {
            return Err(Error::conflict(format!("the namespace {namespace} already exists")));
        }
        self.set_properties(&key, properties)
    }

    pub fn properties(&self, namespace: &Namespace) -> Result<Properties> {
        let sql =
            "SELECT property_key, ifnull(property_value, '') FROM iceberg_namespace_properties
            WHERE catalog_name = ?1 AND namespace = ?2 AND property_key != ?3";
        let pairs = self.query(sql, &[&self.existing(namespace)?, EXISTS], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })?;
        Ok(pairs.into_iter().collect())
    }

    pub fn update_namespace(
        &self,
        namespace: &Namespace,
        set: &Properties,
        remove: &[String],
    ) -> Result<()> {
        let key = self.existing(namespace)?;
        let sql = "DELETE FROM iceberg_namespace_properties
            WHERE catalog_name = ?1 AND namespace = ?2 AND property_key = ?3";
        remove.iter().try_for_each(|property| self.execute(sql, &[&key, property]).map(drop))?;
        self.set_properties(&key, set)
    }

    pub fn delete_namespace(&self, namespace: &Namespace) -> Result<()> {
        let key = self.existing(namespace)?;
        let sql = "SELECT table_name FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2";
        let (tables, children) =
            (self.texts(sql, &[&key])?.len(), self.namespaces(Some(namespace))?.len());
        if tables + children > 0 {
            let message =
                format!("{namespace} is not empty (tables: {tables}, namespaces: {children})");
            return Err(Error::conflict(message));
        }
        let sql =
            "DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2";
        self.execute(sql, &[&key]).map(drop)
    }

    pub fn tables(&self, namespace: &Namespace) -> Result<Vec<TableName>> {
        let sql = format!(
            "SELECT table_name FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2 {} ORDER BY 1",
            self.only_tables()
        );
        let names = self.texts(&sql, &[&self.existing(namespace)?])?;
        Ok(names.into_iter().map(|name| TableName { namespace: namespace.clone(), name }).collect())
    }

    /// The location of a table's current metadata file.
    pub fn pointer(&self, table: &TableName) -> Result<Option<String>> {
        let sql = format!(
            "SELECT metadata_location FROM iceberg_tables WHERE {NAMED} {}",
            self.only_tables()
        );
        Ok(self.texts(&sql, &[&key(&table.namespace)?, &table.name])?.pop())
    }

    pub fn move_pointer(&self, table: &TableName, to: &str) -> Result<()> {
        let sql = format!(
            "UPDATE iceberg_tables SET previous_metadata_location = metadata_location, metadata_location = ?4
            WHERE {NAMED}"
        );
        self.execute(&sql, &[&key(&table.namespace)?, &table.name, to]).map(drop)
    }

    /// Checks that a table could take this name.
    pub fn check_vacant(&self, table: &TableName) -> Result<()> {
        if !is_name(&table.name) {
            return Err(Error::invalid_input(format!("`{}` cannot be a table's name", table.name)));
        }
        let sql = format!("SELECT table_name FROM iceberg_tables WHERE {NAMED}");
        match self.texts(&sql, &[&self.existing(&table.namespace)?, &table.name])?[..] {
            [] => Ok(()),
            _ => Err(Error::conflict(format!("{table} already exists"))),
        }
    }

    pub fn insert_table(&self, table: &TableName, metadata_location: &str) -> Result<()> {
        self.check_vacant(table)?;
        let (column, value) =
            if self.has_types { (", iceberg_type", ", 'TABLE'") } else { ("", "") };
        let sql = format!(
            "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location {column})
            VALUES (?1, ?2, ?3, ?4 {value})"
        );
        self.execute(&sql, &[&key(&table.namespace)?, &table.name, metadata_location]).map(drop)
    }

    pub fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        self.pointer(from)?.ok_or_else(|| no_table(from))?;
        self.check_vacant(to)?;
        let sql = format!(
            "UPDATE iceberg_tables SET table_namespace = ?4, table_name = ?5 WHERE {NAMED}"
        );
        self.execute(&sql, &[&key(&from.namespace)?, &from.name, &key(&to.namespace)?, &to.name])
            .map(drop)
    }

    pub fn delete_table(&self, table: &TableName) -> Result<()> {
        let sql = format!("DELETE FROM iceberg_tables WHERE {NAMED} {}", self.only_tables());
        match self.execute(&sql, &[&key(&table.namespace)?, &table.name])? {
            0 => Err(no_table(table)),
            _ => Ok(()),
        }
    }

    /// Whether a table of any catalog in the database lies in `folder`, however it spells the scheme.
    pub fn is_in_use(&self, folder: &Location) -> Result<bool> {
        let recorded = metadata_file::recorded(folder);
        let path = recorded.split_once("://").map_or(&*recorded, |(_, path)| path);
        let sql = "SELECT ?1 FROM iceberg_tables WHERE instr(metadata_location, ?2 || '/') LIMIT 1";
        Ok(!self.texts(sql, &[path])?.is_empty())
    }

    fn has_namespace(&self, key: &str) -> Result<bool> {
        let sql = format!("SELECT name FROM ({NAMESPACES}) WHERE name = ?2 OR {UNDER} LIMIT 1");
        Ok(!self.texts(&sql, &[key])?.is_empty())
    }

    /// The key of a namespace that must be there.
    fn existing(&self, namespace: &Namespace) -> Result<String> {
        let key = key(namespace)?;
        match self.has_namespace(&key)? {
            true => Ok(key),
            false => Err(Error::not_found(format!("the catalog has no namespace {namespace}"))),
        }
    }

    fn set_properties(&self, key: &str, properties: &Properties) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO iceberg_namespace_properties
            (catalog_name, namespace, property_key, property_value) VALUES (?1, ?2, ?3, ?4)";
        let pairs = properties.iter().map(|(property, value)| (&**property, &**value));
        pairs
            .chain([(EXISTS, "true")])
            .try_for_each(|(name, value)| self.execute(sql, &[key, name, value]).map(drop))
    }

    fn only_tables(&self) -> &'static str {
        if self.has_types { "AND ifnull(iceberg_type, 'TABLE') = 'TABLE'" } else { "" }
    }

    fn texts(&self, sql: &str, values: &[&str]) -> Result<Vec<String>> {
        self.query(sql, values, |row| row.get(0))
    }

    fn query<T>(
        &self,
        sql: &str,
        values: &[&str],
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let values = params_from_iter([&[&*self.database.catalog], values].concat());
        let rows =
            self.connection.prepare(sql).and_then(|mut it| it.query_map(values, read)?.collect());
        rows.map_err(|error| self.database.error(error))
    }

    fn execute(&self, sql: &str, values: &[&str]) -> Result<usize> {
        let values = params_from_iter([&[&*self.database.catalog], values].concat());
        self.connection.execute(sql, values).map_err(|error| self.database.error(error))
    }
}

/// A namespace as the layout stores it: its levels, joined by dots.
fn key(namespace: &Namespace) -> Result<String> {
    match namespace.0.iter().find(|level| !is_name(level) || level.contains('.')) {
        Some(level) => {
            Err(Error::invalid_input(format!("`{level}` cannot be a level of a namespace")))
        }
        None if namespace.0.is_empty() => Err(Error::invalid_input("a namespace needs a name")),
        None => Ok(namespace.to_string()),
    }
}

/// The layout's columns hold 255 characters, and no URL can end in a dot or two.
fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
        && name.chars().count() <= 255
        && !name.contains(char::is_control)
}

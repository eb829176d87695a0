//! `lakebed catalog`

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use arrow_schema::{DataType, Schema};
use lakebed::iceberg::catalog::{Catalog, Namespace, SqliteCatalog, TableName, metadata_file};
use lakebed::{Error, Location, Table, Target};
use lakebed_catalog_server::{Server, ServerOptions};
use serde_json::json;

use crate::app::App;
use crate::args::key_value;
use crate::draw::escape;
use crate::failure::{Failure, Outcome, warn};
use crate::grid::Grid;
use crate::interrupt::next_signal;

/// Serve an Iceberg catalog, or manage the namespaces and tables of the one in --catalog
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lakebed catalog serve --warehouse lake
  lakebed catalog list --catalog http://127.0.0.1:8181
  lakebed catalog rename sales.orders sales.orders_2024 --catalog sqlite:///lake/catalog.db")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run an Iceberg REST catalog over --warehouse, until interrupted
    ///
    /// Its database is catalog.db in the warehouse, unless --catalog names another SQLite file. If
    /// LAKEBED_CATALOG_TOKEN is set, every request must carry that token.
    #[command(
        after_help = "Example:\n  lakebed catalog serve --warehouse lake --listen 127.0.0.1:8181"
    )]
    Serve {
        /// The address; any but loopback needs a token, and port 0 takes a free one
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8181", value_parser = address)]
        listen: SocketAddr,
    },
    /// List the namespaces and tables, at every depth
    #[command(after_help = "Example:\n  lakebed catalog list sales --catalog sqlite:///catalog.db")]
    List {
        /// Only those under this namespace
        namespace: Option<Namespace>,
    },
    /// Create a namespace
    #[command(
        after_help = "Example:\n  lakebed catalog create-namespace sales --catalog sqlite:///catalog.db"
    )]
    CreateNamespace {
        /// Its levels, parted by dots
        namespace: Namespace,
        /// A property, such as the location of its new tables (repeats)
        #[arg(long, value_name = "KEY=VALUE", value_parser = key_value)]
        property: Vec<(String, String)>,
    },
    /// Drop an empty namespace
    #[command(
        after_help = "Example:\n  lakebed catalog drop-namespace sales --catalog sqlite:///catalog.db"
    )]
    DropNamespace {
        /// Its levels, parted by dots
        namespace: Namespace,
    },
    /// Create an empty table
    #[command(after_help = "\
Example:
  lakebed catalog create-table sales.orders --columns 'id:long,ts:timestamp' \\
    --partition-by 'day(ts)' --catalog sqlite:///catalog.db --warehouse lake")]
    CreateTable {
        /// namespace.table
        table: TableName,
        /// The columns and their types
        #[arg(long, value_name = "NAME:TYPE,…", value_parser = columns)]
        columns: Schema,
        /// Columns or transforms of them, such as 'region,day(ts)'
        #[arg(long, value_name = "SPEC")]
        partition_by: Vec<String>,
        /// A table property (repeats)
        #[arg(long, value_name = "KEY=VALUE", value_parser = key_value)]
        property: Vec<(String, String)>,
    },
    /// Give a name to an Iceberg table that exists, copying nothing
    #[command(
        after_help = "Example:\n  lakebed catalog register sales.orders orders --catalog sqlite:///catalog.db"
    )]
    Register {
        /// namespace.table
        table: TableName,
        /// The table's current *.metadata.json, or its folder
        source: String,
    },
    /// Rename a table, or move it to another namespace; its files stay where they are
    #[command(
        after_help = "Example:\n  lakebed catalog rename sales.orders old.orders --catalog sqlite:///catalog.db"
    )]
    Rename {
        /// namespace.table
        from: TableName,
        /// namespace.table
        to: TableName,
    },
    /// Forget a table; its files stay, and it can be registered again
    #[command(
        after_help = "Example:\n  lakebed catalog drop-table sales.orders --catalog sqlite:///catalog.db"
    )]
    DropTable {
        /// namespace.table
        table: TableName,
    },
}

pub async fn run(args: Args, app: &App) -> Outcome {
    let catalog = async || {
        app.catalog().await?.ok_or_else(|| Failure::Usage("this command needs --catalog".into()))
    };
    let done = |key: &str, name: String, text: &str| {
        app.print(&json!({ key: name }), || format!("{text} {}", escape(&name)))
    };
    match args.action {
        Action::Serve { listen } => serve(listen, app).await,
        Action::List { namespace } => list(&*catalog().await?, namespace, app).await,
        Action::CreateNamespace { namespace, property } => {
            catalog().await?.create_namespace(&namespace, &property.into_iter().collect()).await?;
            done("namespace", namespace.to_string(), "Created the namespace")
        }
        Action::DropNamespace { namespace } => {
            catalog().await?.drop_namespace(&namespace).await?;
            done("namespace", namespace.to_string(), "Dropped the namespace")
        }
        Action::CreateTable { table, columns, partition_by, property } => {
            let target = Target::in_catalog(catalog().await?, &table.to_string())?;
            let create = Table::create(target, Arc::new(columns)).partition_by(partition_by);
            property
                .into_iter()
                .fold(create, |create, (key, value)| create.property(key, value))
                .await?;
            done("table", table.to_string(), "Created the table")
        }
        Action::Register { table, source } => {
            catalog().await?.register_table(&table, &metadata_location(&source).await?).await?;
            done("table", table.to_string(), "Registered the table")
        }
        Action::Rename { from, to } => {
            catalog().await?.rename_table(&from, &to).await?;
            done("table", to.to_string(), "Renamed the table to")
        }
        Action::DropTable { table } => {
            catalog().await?.drop_table(&table).await?;
            done("table", table.to_string(), "Kept the files and dropped the table")
        }
    }
}

async fn serve(listen: SocketAddr, app: &App) -> Outcome {
    let usage = |message: &str| Failure::Usage(message.into());
    let warehouse =
        Location::parse(app.warehouse.as_ref().ok_or_else(|| usage("serve needs --warehouse"))?)?;
    let catalog = match (&app.catalog_uri, warehouse.local_path()) {
        (Some(uri), _) => SqliteCatalog::from_uri(uri, app.catalog_options())?,
        (None, Some(folder)) => {
            SqliteCatalog::new(folder.join("catalog.db"), app.catalog_options())?
        }
        (None, None) => {
            return Err(usage(
                "a warehouse in a bucket needs --catalog sqlite:///FILE for its database",
            ));
        }
    };
    let token = std::env::var_os("LAKEBED_CATALOG_TOKEN").unwrap_or_default();
    let options = ServerOptions::default().listen(listen).token(token.to_string_lossy().trim());
    let server = Server::bind(catalog, options).await?;
    if !listen.ip().is_loopback() {
        warn(
            "the token crosses the network as plain text; put a TLS proxy in front of this server",
        );
    }
    let (url, warehouse) = (server.url(), warehouse.to_string());
    let text = || format!("Serving {} at {url}", escape(&warehouse));
    app.print(&json!({ "url": url, "warehouse": warehouse }), text)?;
    Ok(server.run(async { drop(next_signal().await) }).await?)
}

async fn list(catalog: &dyn Catalog, under: Option<Namespace>, app: &App) -> Outcome {
    let (mut found, mut pending) = (Vec::new(), vec![under.clone()]);
    while let Some(parent) = pending.pop() {
        if let Some(namespace) = &parent {
            found.extend((parent != under).then(|| (namespace.to_string(), "namespace")));
            found.extend(
                catalog
                    .list_tables(namespace)
                    .await?
                    .iter()
                    .map(|table| (table.to_string(), "table")),
            );
        }
        // A catalog with no nesting may ignore the parent, and answer with the top level again.
        let depth = parent.as_ref().map_or(0, |parent| parent.0.len());
        let children = catalog.list_namespaces(parent.as_ref()).await?;
        pending.extend(children.into_iter().rev().filter(|child| child.0.len() > depth).map(Some));
    }
    let objects: Vec<_> =
        found.iter().map(|(name, kind)| json!({ "name": name, "type": kind })).collect();
    app.print(&objects, || {
        let mut grid = Grid::new(["name", "type"]);
        found.iter().for_each(|(name, kind)| grid.row([name.as_str(), kind]));
        grid.to_string()
    })
}

/// A metadata file is not opened here, since maybe only the catalog has the credentials to.
async fn metadata_location(source: &str) -> lakebed::Result<String> {
    match source.contains(".metadata.json") {
        true if source.contains("://") => Ok(source.into()),
        true => Ok(metadata_file::recorded(&Location::parse(source)?)),
        false => {
            let table = lakebed::iceberg::Table::open(source).await?;
            table
                .metadata_location()
                .map(String::from)
                .ok_or_else(|| Error::not_found("no metadata file").context(source))
        }
    }
}

fn address(text: &str) -> std::io::Result<SocketAddr> {
    text.to_socket_addrs()?.next().ok_or_else(|| std::io::Error::other("the host has no address"))
}

/// A list of columns reads as a struct's fields do.
fn columns(text: &str) -> lakebed::Result<Schema> {
    match lakebed::core::parse_type(&format!("struct<{text}>"))? {
        DataType::Struct(fields) if !fields.is_empty() => Ok(Schema::new(fields)),
        _ => Err(Error::invalid_input("expected NAME:TYPE, parted by commas")),
    }
}

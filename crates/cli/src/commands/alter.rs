//! `lakebed alter`

use arrow_schema::DataType;
use lakebed::core::parse_type;
use lakebed::{Alter, At, Table};

use crate::app::App;
use crate::args::{When, key_value};
use crate::failure::Outcome;

/// Change a table's schema, partitioning, properties, tags or branches, rewriting no data
#[derive(clap::Args)]
#[command(
    subcommand_value_name = "CHANGE",
    subcommand_help_heading = "Changes",
    disable_help_subcommand = true
)]
#[command(after_help = "\
Examples:
  lakebed alter orders add-column discount 'decimal(5,2)'
  lakebed alter orders rename-column amt amount --upgrade-protocol
  lakebed alter events partition-by 'region,day(ts)'

A struct's field is named by its path, such as address.zip.")]
pub struct Args {
    /// A Delta or Iceberg table
    table: String,
    #[command(subcommand)]
    change: Change,
    /// Allow a change that locks older Delta readers out
    #[arg(long, global = true)]
    upgrade_protocol: bool,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Add a column, which older rows read as null
    #[command(after_help = example("add-column discount 'decimal(5,2)'"))]
    AddColumn {
        name: String,
        #[arg(value_name = "TYPE", value_parser = parse_type)]
        data_type: DataType,
    },
    /// Rename a column
    #[command(after_help = example("rename-column amt amount --upgrade-protocol"))]
    RenameColumn { old: String, new: String },
    /// Drop a column
    #[command(after_help = example("drop-column address.fax --upgrade-protocol"))]
    DropColumn { name: String },
    /// Give a column a wider type
    #[command(after_help = example("widen-column quantity bigint --upgrade-protocol"))]
    WidenColumn {
        name: String,
        #[arg(value_name = "TYPE", value_parser = parse_type)]
        data_type: DataType,
    },
    /// Set properties
    #[command(after_help = example("set delta.appendOnly=true owner=sales"))]
    Set {
        #[arg(required = true, value_name = "K=V", value_parser = key_value)]
        properties: Vec<(String, String)>,
    },
    /// Remove properties
    #[command(after_help = example("unset owner"))]
    Unset {
        #[arg(required = true, value_name = "K")]
        keys: Vec<String>,
    },
    /// Describe the table, or one column; an empty text removes the description
    #[command(after_help = example("comment amount 'In euros, before tax'"), allow_missing_positional = true)]
    Comment { column: Option<String>, text: String },
    /// Delta: add a CHECK constraint
    #[command(after_help = example("add-constraint positive 'amount > 0'"))]
    AddConstraint { name: String, expr: String },
    /// Delta: remove a CHECK constraint
    #[command(after_help = example("drop-constraint positive"))]
    DropConstraint { name: String },
    /// Iceberg: move a column first, or after another
    #[command(after_help = example("move-column discount --after amount"))]
    MoveColumn {
        name: String,
        /// The column that it is to follow
        #[arg(long, value_name = "OTHER")]
        after: Option<String>,
    },
    /// Iceberg: let a column be null
    #[command(after_help = example("make-optional region"))]
    MakeOptional { name: String },
    /// Iceberg: partition new rows another way, or with '' not at all
    #[command(after_help = example("partition-by 'region,day(ts),bucket(16,id)'"))]
    PartitionBy { spec: String },
    /// Iceberg: sort the rows of every later write, or with '' stop that
    #[command(after_help = example("sort-by 'region,amount desc'"))]
    SortBy { keys: String },
    /// Iceberg: name the latest snapshot, or another
    #[command(after_help = example("tag year-end --as-of 2026-01-01"))]
    Tag {
        name: String,
        #[command(flatten)]
        when: When,
    },
    /// Iceberg: start a branch at the latest snapshot, or another
    #[command(after_help = example("branch audit"))]
    Branch {
        name: String,
        #[command(flatten)]
        when: When,
    },
    /// Iceberg: move a branch up to another branch, or to a tag
    #[command(after_help = example("fast-forward audit"), allow_missing_positional = true)]
    FastForward {
        /// The branch that moves
        #[arg(default_value = "main")]
        branch: String,
        /// Where it moves to
        to: String,
    },
    /// Iceberg: remove a tag or a branch
    #[command(after_help = example("drop-ref audit"), visible_aliases = ["drop-tag", "drop-branch"])]
    DropRef { name: String },
}

fn example(change: &str) -> String {
    format!("Example:\n  lakebed alter orders {change}")
}

pub async fn run(args: Args, app: &App) -> Outcome {
    let alter = Alter::default().upgrade_protocol(args.upgrade_protocol);
    let alter = match args.change {
        Change::AddColumn { name, data_type } => alter.add_column(name, data_type),
        Change::RenameColumn { old, new } => alter.rename_column(old, new),
        Change::DropColumn { name } => alter.drop_column(name),
        Change::WidenColumn { name, data_type } => alter.widen_column(name, data_type),
        Change::Set { properties } => properties.into_iter().fold(alter, |it, (k, v)| it.set(k, v)),
        Change::Unset { keys } => keys.into_iter().fold(alter, Alter::unset),
        Change::Comment { column: Some(name), text } => alter.describe_column(name, text),
        Change::Comment { column: None, text } => alter.describe(text),
        Change::AddConstraint { name, expr } => alter.add_constraint(name, expr),
        Change::DropConstraint { name } => alter.drop_constraint(name),
        Change::MoveColumn { name, after } => alter.move_column(name, after.as_deref()),
        Change::MakeOptional { name } => alter.make_optional(name),
        Change::PartitionBy { spec } => alter.partition_by([spec]),
        Change::SortBy { keys } => alter.sort_by([keys]),
        Change::Tag { name, when } => alter.tag(name, when.at()),
        Change::Branch { name, when } => alter.branch(name, when.at()),
        Change::FastForward { branch, to } => alter.fast_forward(branch, At::Ref(to)),
        Change::DropRef { name } => alter.drop_ref(name),
    };
    let target = app.target(&args.table).await?;
    let committed = Table::open(&target).await?.alter(alter).await?;
    app.report_change(&committed, "Altered", &target)
}

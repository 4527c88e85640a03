//! Prints the rows of a list or a watch.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Map, Value};
use tonic::Code;

use super::columns::{Column, ColumnRole, TableRow};
use crate::{
    api::{proto::WatchProgress, rpc::Answer},
    cli::client::{
        exit::CommandError,
        output::{self, Format, Output, to_document, warn_of_gaps},
        table::Table,
        text::{optional, printable},
    },
};

/// What the user wants to see of a list.
pub struct Selection {
    /// `None` for all namespaces, and for kinds that have none.
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub output: Output,
}

/// Prints rows of one kind, and keeps their columns aligned from one call to the next.
pub struct Printer<Row: 'static> {
    selection: Selection,
    columns: Vec<&'static Column<Row>>,
    table: Table,
    known: KnownRows,
}

impl<Row: TableRow> Printer<Row> {
    /// Chooses the columns.
    pub fn new(selection: Selection) -> Self {
        let columns: Vec<_> = Row::COLUMNS.iter().filter(|column| selection.shows(column.role)).collect();
        let headings: Vec<_> = columns.iter().map(|column| column.heading).collect();
        Self { selection, columns, table: Table::new(&headings), known: KnownRows::default() }
    }

    /// Prints a whole list, or its rows of the selected name.
    pub fn print_list(&mut self, list: &dyn Answer, rows: &[Row]) -> Result<()> {
        let output = self.selection.output;
        let Some(name) = &self.selection.name else {
            if rows.is_empty() && output.is_for_people() {
                eprintln!("No {} found{}.", Row::PLURAL, self.selection.place());
            }
            if output.format == Some(Format::Name) {
                return print_names(rows.iter());
            }
            let cells = rows.iter().map(|row| self.cells(row)).collect();
            return output.print_list(list, &self.table.render(cells));
        };
        let named: Vec<&Row> = rows.iter().filter(|row| row.name() == name).collect();
        if named.is_empty() {
            let message = format!("found no {} {name}{}", Row::KIND, self.selection.place());
            return Err(CommandError::new(Code::NotFound, message).into());
        }
        self.print_rows(&named)
    }

    /// Prints rows without the list around them.
    pub fn print_rows(&mut self, rows: &[&Row]) -> Result<()> {
        if self.selection.output.format == Some(Format::Name) {
            return print_names(rows.iter().copied());
        }
        if self.selection.output.is_for_people() {
            let cells = rows.iter().map(|row| self.cells(row)).collect();
            return output::print(&self.table.render(cells));
        }
        let answers: Vec<&dyn Answer> = rows.iter().map(|&row| row as &dyn Answer).collect();
        self.selection.output.print_document(&rows_document(Row::PLURAL, &answers)?)
    }

    /// Prints one message of a watch: the rows that have changed, and then those that are gone.
    pub fn print_change(&mut self, message: &dyn Answer, rows: &[Row], progress: Option<&WatchProgress>) -> Result<()> {
        let none = WatchProgress::default();
        let progress = progress.unwrap_or(&none);
        warn_of_gaps(&progress.sources, &progress.unreadable);
        if self.selection.output.format == Some(Format::Name) {
            return print_names(rows.iter());
        }
        let gone = self.known.update(rows.iter().map(key).collect(), progress);
        let mut cells: Vec<_> = rows.iter().map(|row| self.cells(row)).collect();
        cells.extend(gone.iter().map(|key| self.columns.iter().map(|column| key.removed_cell(column.role)).collect()));
        if cells.is_empty() && progress.sources.is_empty() {
            return Ok(());
        }
        self.selection.output.print(message, &self.table.render(cells))
    }

    fn cells(&self, row: &Row) -> Vec<String> {
        self.columns.iter().map(|column| (column.cell)(row)).collect()
    }
}

impl Selection {
    fn shows(&self, role: ColumnRole) -> bool {
        match role {
            ColumnRole::Namespace => self.namespace.is_none(),
            ColumnRole::Wide => self.output.is_wide(),
            ColumnRole::Name | ColumnRole::Seed | ColumnRole::Plain | ColumnRole::Notes => true,
        }
    }

    fn place(&self) -> String {
        optional(self.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")))
    }
}

fn print_names<'a, Row: TableRow>(rows: impl Iterator<Item = &'a Row>) -> Result<()> {
    let kind = Row::KIND.to_ascii_lowercase();
    output::print(&rows.map(|row| printable(&format!("{kind}/{}", row.name())) + "\n").collect::<String>())
}

/// One row as itself, and several in the member `plural`.
fn rows_document(plural: &str, rows: &[&dyn Answer]) -> Result<Value> {
    if let [only] = rows {
        return to_document(*only);
    }
    let mut document = Map::new();
    document.insert(plural.to_owned(), rows.iter().map(|row| to_document(*row)).collect::<Result<_>>()?);
    Ok(Value::Object(document))
}

/// Tells the rows of a watch apart. A part that the kind lacks is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    namespace: String,
    name: String,
    seed: String,
}

fn key<Row: TableRow>(row: &Row) -> RowKey {
    let part = |role| optional(Row::COLUMNS.iter().find(|column| column.role == role).map(|column| (column.cell)(row)));
    RowKey { namespace: part(ColumnRole::Namespace), name: part(ColumnRole::Name), seed: part(ColumnRole::Seed) }
}

impl RowKey {
    fn removed_cell(&self, role: ColumnRole) -> String {
        match role {
            ColumnRole::Namespace => self.namespace.clone(),
            ColumnRole::Name => self.name.clone(),
            ColumnRole::Seed => self.seed.clone(),
            ColumnRole::Notes => "removed".to_owned(),
            ColumnRole::Plain | ColumnRole::Wide => String::new(),
        }
    }
}

/// The rows that a watch has shown. After a reset, those that do not come again are gone.
#[derive(Default)]
struct KnownRows {
    current: BTreeSet<RowKey>,
    /// Shown before a reset, and perhaps still to come.
    unconfirmed: BTreeSet<RowKey>,
}

impl KnownRows {
    /// Takes in one message, and returns the rows that are gone with it.
    fn update(&mut self, rows: Vec<RowKey>, progress: &WatchProgress) -> BTreeSet<RowKey> {
        if progress.reset {
            self.unconfirmed.extend(std::mem::take(&mut self.current));
        }
        self.current.extend(rows);
        let mut gone = BTreeSet::new();
        for key in &progress.removed {
            gone.insert(RowKey { namespace: key.namespace.clone(), name: key.name.clone(), seed: key.seed.clone() });
        }
        if progress.synced {
            gone.extend(std::mem::take(&mut self.unconfirmed).into_iter().filter(|key| !self.current.contains(key)));
        }
        for key in &gone {
            self.current.remove(key);
        }
        gone
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_reset_the_rows_that_do_not_come_again_are_gone() {
        let key = |name: &str| RowKey { namespace: String::new(), name: name.into(), seed: String::new() };
        let reset = WatchProgress { reset: true, ..Default::default() };
        let synced = WatchProgress { synced: true, ..Default::default() };
        let mut known = KnownRows::default();
        assert!(known.update(vec![key("a"), key("b"), key("c")], &synced).is_empty());
        assert!(known.update(vec![key("a")], &reset).is_empty());
        assert_eq!(known.update(vec![key("c")], &synced), [key("b")].into());
        assert!(known.update(Vec::new(), &synced).is_empty());
    }
}

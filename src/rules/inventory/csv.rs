//! The inventory as rows of plain values, and as a file for a spreadsheet.

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::pools::{PoolOf, PoolStanding};
use crate::{
    error::{Error, Result},
    resources::{Excerpt, rollout::ClusterKind},
    rules::fleet::Member,
};

/// One row of the inventory. The fields are the columns of the file, under their names in the API.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolRecord {
    pub kind: ClusterKind,
    pub namespace: Cell,
    pub shoot: Cell,
    pub name: Cell,
    pub seed: Cell,
    pub version: Cell,
    pub control_plane_version: Cell,
    pub image: Cell,
    pub image_version: Cell,
    pub machine_type: Cell,
    pub minimum: Option<i32>,
    pub maximum: Option<i32>,
    pub project: Cell,
    pub owner: Cell,
    pub purpose: &'static str,
    pub version_stage: &'static str,
    pub image_stage: &'static str,
    pub expire_time: Option<Timestamp>,
    pub hibernated: bool,
    pub simulated: bool,
}

/// A text that a cluster's user has chosen.
#[derive(Clone, Debug, Default)]
pub struct Cell(Excerpt);

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<Cell> for String {
    fn from(cell: Cell) -> Self {
        cell.0.to_string()
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A spreadsheet runs a cell that starts so, even in quotes, and shows one after an apostrophe as text.
        let is_formula = self.0.trim_start().starts_with(['=', '+', '-', '@']);
        serializer.collect_str(&format_args!("{}{}", if is_formula { "'" } else { "" }, self.0))
    }
}

impl PoolRecord {
    /// The record of a pool. Its project and its owner are left to the caller.
    pub fn new(row: PoolOf<'_>, standing: PoolStanding) -> Self {
        let PoolOf { member, pool } = row;
        let meta = member.meta();
        let machine = pool.map(|pool| &pool.machine);
        Self {
            kind: member.kind(),
            namespace: meta.namespace.as_str().into(),
            shoot: meta.name.as_str().into(),
            name: row.name().into(),
            seed: member.seed().into(),
            version: Cell::from(&*row.version()),
            control_plane_version: member.version().into(),
            image: machine.map_or("", |it| &it.image.name).into(),
            image_version: machine.map_or("", |it| &it.image.version).into(),
            machine_type: machine.map_or("", |it| &it.r#type).into(),
            minimum: pool.map(|pool| pool.minimum),
            maximum: pool.map(|pool| pool.maximum),
            project: Cell::default(),
            owner: Cell::default(),
            purpose: row.purpose().into(),
            version_stage: standing.kubernetes.name(),
            image_stage: standing.image.map_or("", |image| image.name()),
            expire_time: standing.expiry(),
            hibernated: matches!(member, Member::Shoot(shoot) if shoot.status.hibernated),
            simulated: meta.is_simulated(),
        }
    }
}

/// Writes the parts of a CSV file.
pub struct CsvFile;

impl CsvFile {
    /// The line with the names of the columns.
    pub fn header() -> Result<String> {
        let with_a_row = Self::write(true, [PoolRecord::default()])?;
        Ok(with_a_row.split_inclusive('\n').take(1).collect())
    }

    /// A line for each record.
    pub fn lines(records: impl IntoIterator<Item = PoolRecord>) -> Result<String> {
        Self::write(false, records)
    }

    fn write(has_header: bool, records: impl IntoIterator<Item = PoolRecord>) -> Result<String> {
        let failed = |error: &dyn std::fmt::Display| Error::internal(format!("cannot write the pools as CSV: {error}"));
        // Where the list separator is a semicolon, a spreadsheet would split a cell there unless it is quoted.
        let mut writer = ::csv::WriterBuilder::new()
            .has_headers(has_header)
            .quote_style(::csv::QuoteStyle::NonNumeric)
            .from_writer(Vec::new());
        for record in records {
            writer.serialize(record).map_err(|error| failed(&error))?;
        }
        let bytes = writer.into_inner().map_err(|error| failed(&error))?;
        String::from_utf8(bytes).map_err(|error| failed(&error))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_stays_one_cell_and_is_no_formula(text in "[ \t\r\n\u{1}]{0,2}[=+@\",;a-]{0,6}\\PC{0,6}") {
            let record = PoolRecord { owner: text.as_str().into(), ..PoolRecord::default() };
            let file = CsvFile::header().unwrap() + &CsvFile::lines([record]).unwrap();
            let rows: Vec<std::collections::HashMap<String, String>> = ::csv::Reader::from_reader(file.as_bytes()).deserialize().map(Result::unwrap).collect();
            prop_assert_eq!(rows.len(), 1);
            let cell = &rows[0]["owner"];
            prop_assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']));
            prop_assert!(cell.ends_with(&*Excerpt::from(text.as_str())));
        }
    }
}

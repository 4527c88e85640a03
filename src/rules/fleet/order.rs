//! How the rows of a list are sorted.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::facets::Facets;
use crate::error::{Error, Result};

/// The field that a list is sorted by, and the direction. Page tokens carry it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    field: Field,
    pub is_descending: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Field {
    #[default]
    Namespace,
    Name,
    Seed,
    Provider,
    Version,
    Health,
    Attention,
    State,
    #[serde(alias = "create_time")]
    CreateTime,
}

impl Order {
    /// Whether the rows are sorted by their health.
    pub fn is_by_health(self) -> bool {
        self.field == Field::Health
    }

    /// Whether the rows are sorted by the attention that they need.
    pub fn is_by_attention(self) -> bool {
        self.field == Field::Attention
    }
    /// Reads an `orderBy` such as `version desc`. An empty one sorts by namespace and name.
    pub fn parse(text: &str) -> Result<Self> {
        let order = |field: &str, is_descending| {
            Some(Self { field: serde_json::from_value(field.into()).ok()?, is_descending })
        };
        let parsed = match text.split_whitespace().take(3).collect::<Vec<_>>()[..] {
            [] => Some(Self::default()),
            [field] | [field, "asc"] => order(field, false),
            [field, "desc"] => order(field, true),
            _ => None,
        };
        let fields = "name, namespace, seed, provider, version, attention, health, state or createTime";
        parsed.ok_or_else(|| Error::invalid("orderBy", format!("must be {fields}, with or without ` desc`")))
    }

    /// A number and a text that sort as the rows should.
    pub fn key<'a>(self, row: &Facets<'a>) -> (i64, &'a str) {
        match self.field {
            Field::Namespace => (0, ""),
            Field::Name => (0, row.name),
            Field::Seed => (0, row.seed),
            Field::Provider => (0, row.provider),
            Field::Version => (version_rank(row.version), ""),
            Field::Health => (-(row.health as i64), ""),
            Field::Attention => (row.attention.map_or(0, |attention| -(attention.level as i64)), ""),
            Field::State => (0, row.state),
            Field::CreateTime => (row.created.map_or(0, Timestamp::as_second), ""),
        }
    }
}

/// A number that sorts versions by their first three numbers, so that 1.9 comes before 1.10.
pub fn version_rank(version: &str) -> i64 {
    let numbers = version.split(['.', '-', '+']).map(|number| number.parse::<u16>().unwrap_or_default());
    numbers.chain([0; 3]).take(3).fold(0, |rank, number| rank << 16 | i64::from(number))
}

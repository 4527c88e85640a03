//! Puts the families together into one answer.

use std::{iter, sync::Arc};

use super::{
    clusters::{self, ClusterFacts},
    customizations,
    exposition::Family,
    landscape::{self, Garden, SeedFacts},
    shoots::{self, ShootFacts},
};

/// A piece holds one family's samples of this many rows, which for most families is about 100 kB.
const ROWS_PER_PIECE: usize = 100;
const USUAL_PIECE_BYTES: usize = 128 * 1024;

/// All that one scrape reports, as of one moment. It shares its objects with the caches.
#[derive(Debug, Default)]
pub struct Scrape {
    pub shoots: Vec<ShootFacts>,
    pub clusters: Vec<ClusterFacts>,
    pub seeds: Vec<SeedFacts>,
    pub garden: Garden,
}

impl Scrape {
    /// The text, in pieces that are made as they are taken.
    pub fn into_pieces(self) -> impl Iterator<Item = String> + Send + use<> {
        iter::once(customizations::write(&self.shoots))
            .chain(pieces(landscape::GARDEN_FAMILIES, vec![self.garden]))
            .chain(pieces(landscape::SEED_FAMILIES, self.seeds))
            .chain(pieces(shoots::FAMILIES, self.shoots))
            .chain(pieces(clusters::FAMILIES, self.clusters))
            .filter(|piece| !piece.is_empty())
    }
}

/// The format wants all samples of a family together, so the rows are gone through once for each.
fn pieces<Row: Send + Sync>(families: &'static [Family<Row>], rows: Vec<Row>) -> impl Iterator<Item = String> + Send {
    let rows = Arc::new(rows);
    families.iter().flat_map(move |family| {
        let rows = Arc::clone(&rows);
        let samples = (0..rows.len().div_ceil(ROWS_PER_PIECE)).map(move |number| {
            let mut text = String::with_capacity(USUAL_PIECE_BYTES);
            family.write_rows(rows.chunks(ROWS_PER_PIECE).nth(number).unwrap_or_default(), &mut text);
            text
        });
        iter::once(family.description.header()).chain(samples)
    })
}

/// Every family that a scrape can have, for the manual.
#[cfg(test)]
pub fn families() -> Vec<super::exposition::Description> {
    let mut all: Vec<_> = customizations::descriptions().collect();
    all.extend(landscape::GARDEN_FAMILIES.iter().map(|family| family.description));
    all.extend(landscape::SEED_FAMILIES.iter().map(|family| family.description));
    all.extend(shoots::FAMILIES.iter().map(|family| family.description));
    all.extend(clusters::FAMILIES.iter().map(|family| family.description));
    all.sort_by_key(|description| description.name);
    all
}

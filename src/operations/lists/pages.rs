//! Pages go by position, so that a row is neither repeated nor skipped when others come and go.

use std::{borrow::Cow, cmp::Ordering, sync::Arc};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    resources::{Key, Unreadable},
    rules::{
        fleet::{Facets, order::Order},
        limits::{DEFAULT_PAGE_SIZE, LARGEST_PAGE},
    },
};

/// The unique place of a row in its list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position<'a> {
    rank: i64,
    text: Cow<'a, str>,
    key: Cow<'a, Key>,
    /// Tells the rows of one object apart.
    part: Cow<'a, str>,
}

impl<'a> Position<'a> {
    /// The place of a row in a list that is ordered by namespace and name, and then by `part`.
    pub fn new(key: &'a Key, part: impl Into<Cow<'a, str>>) -> Self {
        Self { rank: 0, text: "".into(), key: Cow::Borrowed(key), part: part.into() }
    }

    /// Orders by `rank` before all else.
    pub fn ranked(self, rank: i64) -> Self {
        Self { rank, ..self }
    }
}

/// Which page of a list a caller asks for.
#[derive(Clone, Debug)]
pub struct PageRequest {
    size: usize,
    order: Order,
    /// The last row of the page before.
    after: Option<Position<'static>>,
    needs_total: bool,
}

/// One page of rows.
#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Absent on the last page.
    pub next_token: Option<String>,
    /// The number of rows on all pages.
    pub total: usize,
}

/// One page of a list, with the objects that have no row because they cannot be decoded.
#[derive(Debug)]
pub struct List<T> {
    pub page: Page<T>,
    pub unreadable: Vec<Arc<Unreadable>>,
}

impl<T> List<T> {
    /// Converts each row.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> List<U> {
        let Self { page: Page { items, next_token, total }, unreadable } = self;
        List { page: Page { items: items.into_iter().map(convert).collect(), next_token, total }, unreadable }
    }
}

impl PageRequest {
    /// Reads the `pageSize` and `pageToken` of a list that has only its default order.
    pub fn parse(size: i32, token: &str) -> Result<Self> {
        Self::ordered(size, token, "")
    }

    /// Reads a request's `pageSize`, `pageToken` and `orderBy`.
    pub fn ordered(size: i32, token: &str, order_by: &str) -> Result<Self> {
        let size = match usize::try_from(size) {
            Ok(0) => DEFAULT_PAGE_SIZE,
            Ok(size) if size <= LARGEST_PAGE => size,
            _ => return Err(Error::invalid("pageSize", format!("must be between 1 and {LARGEST_PAGE}"))),
        };
        let order = Order::parse(order_by)?;
        let after = match decode_token(token) {
            _ if token.is_empty() => None,
            Some((token_order, position)) if token_order == order => Some(position),
            _ => return Err(Error::invalid("pageToken", "must be the nextPageToken of a list in the same order")),
        };
        Ok(Self { size, order, after, needs_total: true })
    }

    /// The same request for a page of at most this many rows.
    pub fn at_most(&self, rows: usize) -> Self {
        Self { size: self.size.min(rows).max(1), ..self.clone() }
    }

    /// The same request for one who does not read [`Page::total`], so that a list may stop at the end of the page.
    pub fn without_total(self) -> Self {
        Self { needs_total: false, ..self }
    }

    /// Whether [`Page::total`] must be right.
    pub fn needs_total(&self) -> bool {
        self.needs_total
    }

    /// The most rows that the page may have.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The key after which the page begins, if the rows are sorted by their keys. The first page has the empty key.
    pub fn start_in_key_order(&self) -> Option<Key> {
        let start = || self.after.as_ref().map(|after| after.key.clone().into_owned()).unwrap_or_default();
        (self.order == Order::default()).then(start)
    }

    /// The same request with one more row, which tells whether another page follows.
    pub fn with_next_row(&self) -> Self {
        Self { size: self.size + 1, ..self.clone() }
    }

    /// The requested order.
    pub fn order(&self) -> Order {
        self.order
    }

    /// The place of a row in the requested order.
    pub fn position<'a>(&self, key: &'a Key, part: &'a str, row: &Facets<'a>) -> Position<'a> {
        let (rank, text) = self.order.key(row);
        Position { rank, text: text.into(), ..Position::new(key, part) }
    }

    /// Cuts this page out of `all` rows, and makes an item of each row on it. Only the page is sorted.
    pub fn cut<'a, Row, Item>(
        &self,
        all: impl IntoIterator<Item = (Position<'a>, Row)>,
        item: impl FnMut(Row) -> Item,
    ) -> Page<Item> {
        let mut selection = Selection::new(self);
        let mut rows = Vec::new();
        for (position, row) in all {
            if let Some(slot) = selection.offer(position) {
                match rows.get_mut(slot) {
                    Some(free) => *free = Some(row),
                    None => rows.push(Some(row)),
                }
            }
        }
        let Page { items: slots, next_token, total } = selection.finish();
        let items = slots.into_iter().filter_map(|slot| rows.get_mut(slot)?.take()).map(item).collect();
        Page { items, next_token, total }
    }

    fn compare(&self, a: &Position, b: &Position) -> Ordering {
        if self.order.is_descending { b.cmp(a) } else { a.cmp(b) }
    }
}

/// Finds the rows of a page in one pass, and holds at most two pages of them.
///
/// It knows a row only by the number of the slot that holds it, so that the sorting is compiled once for all lists.
struct Selection<'r, 'a> {
    request: &'r PageRequest,
    /// The rows that may be on the page.
    places: Vec<(Position<'a>, usize)>,
    /// The slots of rows that have turned out not to be.
    free_slots: Vec<usize>,
    /// Once a row is known to lie beyond the page, so is each that sorts after it.
    beyond: Option<Position<'a>>,
    total: usize,
}

impl<'r, 'a> Selection<'r, 'a> {
    fn new(request: &'r PageRequest) -> Self {
        Self { request, places: Vec::new(), free_slots: Vec::new(), beyond: None, total: 0 }
    }

    /// Returns the slot in which to keep this row, unless it cannot be on the page.
    fn offer(&mut self, position: Position<'a>) -> Option<usize> {
        let request = self.request;
        self.total += 1;
        if self.beyond.as_ref().is_some_and(|beyond| request.compare(&position, beyond).is_gt())
            || request.after.as_ref().is_some_and(|after| request.compare(&position, after).is_le())
        {
            return None;
        }
        let slot = self.free_slots.pop().unwrap_or(self.places.len());
        self.places.push((position, slot));
        if self.places.len() > 2 * request.size {
            let (_, (first_beyond, _), _) =
                self.places.select_nth_unstable_by(request.size, |(a, _), (b, _)| request.compare(a, b));
            self.beyond = Some(first_beyond.clone());
            self.free_slots.extend(self.places.drain(request.size..).map(|(_, slot)| slot));
        }
        Some(slot)
    }

    /// Returns the slots of the page's rows, in order.
    fn finish(self) -> Page<usize> {
        let Self { request, mut places, beyond, total, .. } = self;
        let has_more = beyond.is_some() || places.len() > request.size;
        places.sort_unstable_by(|(a, _), (b, _)| request.compare(a, b));
        places.truncate(request.size);
        let next_token = places.last().filter(|_| has_more).map(|(last, _)| encode_token(request.order, last));
        Page { items: places.into_iter().map(|(_, slot)| slot).collect(), next_token, total }
    }
}

fn encode_token(order: Order, last: &Position) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!([order, last]).to_string())
}

fn decode_token(token: &str) -> Option<(Order, Position<'static>)> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn pages_hold_each_row_once_while_earlier_rows_vanish(
            names in prop::collection::btree_set((0..3_i64, "[ab]", "[a-c]{1,2}", "[xy]"), 0..20),
            size in 1..6,
            is_descending: bool,
        ) {
            let keyed = names.into_iter().map(|(rank, namespace, name, seed)| (rank, Key::new(namespace, name), seed));
            let mut all: Vec<_> = keyed.collect();
            if is_descending {
                all.reverse();
            }
            let order = if is_descending { "version desc" } else { "version" };
            let mut seen = Vec::new();
            let mut token = Some(String::new());
            while let Some(current) = token {
                let remaining = all.iter().skip(seen.len() / 2).rev();
                let rows = remaining.map(|row| (Position::new(&row.1, &row.2).ranked(row.0), row));
                let request = PageRequest::ordered(size, &current, order);
                let page = request.unwrap().cut(rows, Clone::clone);
                seen.extend(page.items);
                token = page.next_token;
            }
            prop_assert_eq!(seen, all);
        }
    }
}

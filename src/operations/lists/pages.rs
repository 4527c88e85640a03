//! Pages go by position, so that a row is neither repeated nor skipped when others come and go.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    resources::Key,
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
    pub fn new(key: &'a Key, part: impl Into<Cow<'a, str>>) -> Self {
        Self { rank: 0, text: "".into(), key: Cow::Borrowed(key), part: part.into() }
    }

    pub fn ranked(self, rank: i64) -> Self {
        Self { rank, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct PageRequest {
    size: usize,
    order: Order,
    after: Option<Position<'static>>,
}

#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_token: Option<String>,
    pub total: usize,
}

impl PageRequest {
    pub fn parse(size: i32, token: &str) -> Result<Self> {
        Self::ordered(size, token, "")
    }

    pub fn ordered(size: i32, token: &str, order_by: &str) -> Result<Self> {
        let size = match usize::try_from(size) {
            Ok(0) => DEFAULT_PAGE_SIZE,
            Ok(size) if size <= LARGEST_PAGE => size,
            _ => return Err(Error::invalid("pageSize", format!("must be between 1 and {LARGEST_PAGE}"))),
        };
        let order = Order::parse(order_by)?;
        let decode = || {
            let (of, position): (Order, _) =
                serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
            (of == order).then_some(position)
        };
        let invalid = || Error::invalid("pageToken", "must be the nextPageToken of a list in the same order");
        Ok(Self { size, order, after: (!token.is_empty()).then(|| decode().ok_or_else(invalid)).transpose()? })
    }

    /// The place of a row in the requested order.
    pub fn position<'a>(&self, key: &'a Key, part: &'a str, row: &Facets<'a>) -> Position<'a> {
        let (rank, text) = self.order.key(row);
        Position { rank, text: text.into(), ..Position::new(key, part) }
    }

    /// Cuts this page out of all `rows`, and makes an item of each row on it. Only the page is sorted.
    pub fn cut<'a, Row, Item>(
        &self,
        all: impl IntoIterator<Item = (Position<'a>, Row)>,
        item: impl FnMut(Row) -> Item,
    ) -> Page<Item> {
        let compare = |a: &Position, b: &Position| if self.order.is_descending { b.cmp(a) } else { a.cmp(b) };
        // Once a row is known to lie beyond the page, so is each that sorts after it.
        let (mut rows, mut total, mut beyond) = (Vec::new(), 0, None::<Position>);
        for (position, row) in all {
            total += 1;
            if beyond.as_ref().is_some_and(|beyond| compare(&position, beyond).is_gt())
                || self.after.as_ref().is_some_and(|after| compare(&position, after).is_le())
            {
                continue;
            }
            rows.push((position, row));
            if rows.len() > 2 * self.size {
                beyond = Some(rows.select_nth_unstable_by(self.size, |(a, _), (b, _)| compare(a, b)).1.0.clone());
                rows.truncate(self.size);
            }
        }
        let has_more = beyond.is_some() || rows.len() > self.size;
        rows.sort_unstable_by(|(a, _), (b, _)| compare(a, b));
        rows.truncate(self.size);
        let token = |(last, _): &(Position, Row)| {
            BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!([self.order, last]).to_string())
        };
        Page {
            next_token: rows.last().filter(|_| has_more).map(token),
            items: rows.into_iter().map(|(_, row)| row).map(item).collect(),
            total,
        }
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
        fn pages_hold_each_row_once_while_earlier_rows_vanish(
            names in prop::collection::btree_set((0..3_i64, "[ab]", "[a-c]{1,2}", "[xy]"), 0..20),
            size in 1..6,
            is_descending: bool,
        ) {
            let mut all: Vec<_> = names.into_iter().map(|(rank, ns, name, seed)| (rank, Key::new(ns, name), seed)).collect();
            if is_descending {
                all.reverse();
            }
            let (mut seen, mut token) = (Vec::new(), Some(String::new()));
            while let Some(current) = token {
                let remaining = all.iter().skip(seen.len() / 2).rev();
                let rows = remaining.map(|row| (Position::new(&row.1, &row.2).ranked(row.0), row));
                let request = PageRequest::ordered(size, &current, if is_descending { "version desc" } else { "version" });
                let page = request.unwrap().cut(rows, Clone::clone);
                seen.extend(page.items);
                token = page.next_token;
            }
            prop_assert_eq!(seen, all);
        }
    }
}

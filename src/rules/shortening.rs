//! Shortens JSON for a report. What is left is still JSON, and says where something is missing.

use serde_json::{Map, Value};

use crate::resources::json;

/// The size to which values of these `sizes` must be cut, so that together they take at most `total` bytes.
pub fn fair_share(mut sizes: Vec<usize>, mut total: usize) -> usize {
    sizes.sort_unstable();
    for (left, size) in (1..=sizes.len()).rev().zip(&sizes) {
        if *size > total / left {
            return total / left;
        }
        total -= size;
    }
    usize::MAX
}

/// The beginning of `value`, of about `room` bytes.
pub fn shortened(value: Value, room: usize) -> Value {
    if json::size(&value) <= room {
        return value;
    }
    match value {
        Value::String(text) => {
            let (kept, rest) = text.split_at(text.floor_char_boundary(room));
            if rest.is_empty() { text } else { format!("{kept}… ({} more characters)", rest.chars().count()) }.into()
        }
        Value::Array(items) => {
            let (kept, more) = first_parts(items.into_iter().map(|item| (String::new(), item)).collect(), room);
            let mark = (more > 0).then(|| Value::from(format!("… ({more} more items)")));
            kept.into_iter().map(|(_, item)| item).chain(mark).collect()
        }
        Value::Object(members) => {
            let (kept, more) = first_parts(members.into_iter().collect(), room);
            let mark = (more > 0).then(|| ("…".to_owned(), Value::from(format!("({more} more fields)"))));
            kept.into_iter().chain(mark).collect::<Map<_, _>>().into()
        }
        other => other,
    }
}

/// The named parts that fit into `room`, and how many do not.
fn first_parts(parts: Vec<(String, Value)>, mut room: usize) -> (Vec<(String, Value)>, usize) {
    /// A comma, and for a name its quotes and its colon.
    const PUNCTUATION: usize = 4;
    let count = parts.len();
    let mut kept = Vec::new();
    for (name, part) in parts {
        let Some(left) = room.checked_sub(name.len() + PUNCTUATION) else { break };
        let part = shortened(part, left);
        room = left.saturating_sub(json::size(&part));
        kept.push((name, part));
    }
    let more = count - kept.len();
    (kept, more)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_cut_is_marked_and_nothing_is_escaped_twice() {
        for (value, expected) in [
            (json!({"a": "b"}), json!({"a": "b"})),
            (json!("say \"ääääääääää\" twice"), json!("say \"äääää… (12 more characters)")),
            (json!([1, 2, 3, 4, 5, 6, 7, 8, 9]), json!([1, 2, 3, "… (6 more items)"])),
            (
                json!({"a": "0123456789abc", "b": 1}),
                json!({"a": "0123456789a… (2 more characters)", "…": "(1 more fields)"}),
            ),
        ] {
            assert_eq!(shortened(value, 16), expected);
        }
    }

    #[test]
    fn small_values_leave_their_share_to_large_ones() {
        assert_eq!(fair_share(vec![10, 500, 10, 900], 420), 200);
        assert_eq!(fair_share(vec![10, 400], 420), usize::MAX);
    }
}

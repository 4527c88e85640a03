//! Repeats an edit of a typed object on the JSON that it was read from, so that no unknown field is lost.

use serde_json::{Map, Value};

/// The fields by which a list item is recognised after an edit. The first that the item has counts.
const IDENTITIES: [&str; 2] = ["name", "type"];

/// Changes `stored` as `before` was changed into `after`. `before` is what a type kept of `stored`.
pub fn replay(stored: &Value, before: &Value, after: &Value) -> Value {
    if before == after {
        return stored.clone();
    }
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => replay_members(stored, before, after).into(),
        (Value::Array(before), Value::Array(after)) => replay_items(stored, before, after).into(),
        _ => after.clone(),
    }
}

fn replay_members(stored: &Value, before: &Map<String, Value>, after: &Map<String, Value>) -> Map<String, Value> {
    let mut members = stored.as_object().cloned().unwrap_or_default();
    members.retain(|name, _| after.contains_key(name) || !before.contains_key(name));
    for (name, new) in after {
        let old = before.get(name).unwrap_or(&Value::Null);
        if old != new {
            let member = members.entry(name).or_insert(Value::Null);
            *member = replay(member, old, new);
        }
    }
    members
}

fn replay_items(stored: &Value, before: &[Value], after: &[Value]) -> Vec<Value> {
    let stored = stored.as_array().map_or(&[][..], Vec::as_slice);
    let replay_item = |(new, origin): (&Value, Option<usize>)| {
        let origin = origin.and_then(|index| stored.get(index).zip(before.get(index)));
        origin.map_or_else(|| new.clone(), |(stored, old)| replay(stored, old, new))
    };
    after.iter().zip(origins(before, after)).map(replay_item).collect()
}

/// For each item of `after`, the index of the item of `before` that it came from. A new item has none.
fn origins(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let is_in_place = |(old, new): (&Value, &Value)| identity(old).is_some() && identity(old) == identity(new);
    if before.len() == after.len() && before.iter().zip(after).all(is_in_place) {
        return (0..after.len()).map(Some).collect();
    }
    let mut origins = vec![None; after.len()];
    let mut unmatched: Vec<(usize, &Value)> = before.iter().enumerate().collect();
    let is_unchanged: fn(&Value, &Value) -> bool = |old, new| old == new;
    // Items without an identity all count as alike, so the edited ones among them are paired in their order.
    let is_same_item: fn(&Value, &Value) -> bool = |old, new| identity(old) == identity(new);
    for matches in [is_unchanged, is_same_item] {
        for (origin, new) in origins.iter_mut().zip(after).filter(|(origin, _)| origin.is_none()) {
            if let Some(position) = unmatched.iter().position(|(_, old)| matches(old, new)) {
                *origin = Some(unmatched.remove(position).0);
            }
        }
    }
    origins
}

fn identity(item: &Value) -> Option<&Value> {
    IDENTITIES.iter().find_map(|field| item.get(field))
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::{Container, Pod};
    use proptest::prelude::*;
    use serde_json::json;

    use crate::{
        resources::{
            FromJson, Parsed,
            full::{Resource, Typed},
        },
        testing::seeded,
    };

    use super::*;

    fn edit_pod(stored: Value, edit: impl Fn(&mut Pod)) -> Value {
        let live = Parsed::<Pod>::from_json(&Pod::KIND, stored).unwrap();
        let mut pod = live.typed.clone();
        edit(&mut pod);
        live.edited(&pod)
    }

    #[test]
    fn fields_that_the_type_lacks_survive_an_edit() {
        let stored = json!({
            "metadata": {"name": "a", "labels": {"old": "1"}, "future": 1},
            "spec": {
                "containers": [{"name": "gone", "future": 2}, {"name": "edited", "image": "1", "future": 3}],
                "tolerations": [{"key": "same", "future": 4}, {"key": "edited", "future": 5}],
            },
        });
        let edited = edit_pod(stored, |pod| {
            pod.remove_label("old");
            let spec = pod.spec.as_mut().unwrap();
            spec.containers[0] = Container { name: "new".into(), ..Container::default() };
            spec.containers[1].image = Some("2".into());
            spec.tolerations.as_mut().unwrap()[1].value = Some("x".into());
        });
        let expected = json!({
            "metadata": {"name": "a", "labels": {}, "future": 1},
            "spec": {
                "containers": [{"name": "new"}, {"name": "edited", "image": "2", "future": 3}],
                "tolerations": [{"key": "same", "future": 4}, {"key": "edited", "value": "x", "future": 5}],
            },
        });
        assert_eq!(edited, expected);
    }

    #[test]
    fn an_item_that_an_edit_makes_like_its_neighbour_stays_in_its_place() {
        let stored = json!([{"type": "a", "gone": 1, "future": 1}, {"type": "a", "future": 2}]);
        let before = json!([{"type": "a", "gone": 1}, {"type": "a"}]);
        let after = json!([{"type": "a"}, {"type": "a"}]);
        assert_eq!(replay(&stored, &before, &after), json!([{"type": "a", "future": 1}, {"type": "a", "future": 2}]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_item_keeps_its_own_fields_wherever_it_moves(
            order in Just(vec![0, 1, 2, 3, 4]).prop_shuffle(),
            kept in 0..=5_usize,
            changed in 0..5_usize,
        ) {
            let item = |index: usize| json!({"name": format!("c{index}"), "future": index});
            let stored = json!({"spec": {"containers": (0..5).map(item).collect::<Value>()}});
            let edited = edit_pod(stored, |pod| {
                let containers = &mut pod.spec.as_mut().unwrap().containers;
                containers[changed].image = Some("new".into());
                *containers = order[..kept].iter().map(|index: &usize| containers[*index].clone()).collect();
            });
            let mut expected: Vec<Value> = (0..5).map(item).collect();
            expected[changed]["image"] = "new".into();
            let expected: Value = order[..kept].iter().map(|index| expected[*index].clone()).collect();
            prop_assert_eq!(&edited["spec"]["containers"], &expected);
        }
    }
}

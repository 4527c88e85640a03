//! How a version differs from the seed, in words for someone who restores it. They name entries, and show no value.

use super::{
    content::Content,
    difference::{self, Difference, MACHINE, SECRET, SECRET_VALUE},
};
use crate::error::Result;

/// How many names a sentence lists.
const NAMED: usize = 10;

/// The names of what differs, by how much it matters.
#[derive(Default)]
struct Names<'a> {
    other_keys: Vec<&'a str>,
    keys_only_on_seed: Vec<&'a str>,
    keys_only_in_version: Vec<&'a str>,
    machines_only_on_seed: Vec<&'a str>,
    machines_only_in_version: Vec<&'a str>,
    rest: Vec<&'a str>,
}

/// One sentence for each kind of difference, the gravest first. There are none if the two hold the same.
pub fn from_seed(version: &Content, seed: &Content, max_unpacked_bytes: u32) -> Result<Vec<String>> {
    let differences = difference::between(version, seed, max_unpacked_bytes)?;
    let mut names = Names::default();
    for (label, difference) in &differences {
        let has_other_value = |fields: &[String]| fields.iter().any(|field| field.starts_with(SECRET_VALUE));
        match (label.strip_prefix(SECRET), label.strip_prefix(MACHINE), difference) {
            (Some(name), _, Difference::Changed(fields)) if has_other_value(fields) => names.other_keys.push(name),
            (Some(name), _, Difference::Added) => names.keys_only_on_seed.push(name),
            (Some(name), _, Difference::Removed) => names.keys_only_in_version.push(name),
            (_, Some(name), Difference::Added) => names.machines_only_on_seed.push(name),
            (_, Some(name), Difference::Removed) => names.machines_only_in_version.push(name),
            _ => names.rest.push(label),
        }
    }
    let live = seed.machines(max_unpacked_bytes)?.machine_count();
    let unsaved = format!("the version lacks {} of the seed's {live} machines", names.machines_only_on_seed.len());
    let sentences = [
        ("the version has other keys than the seed", names.other_keys),
        ("the version lacks keys that the seed has", names.keys_only_on_seed),
        ("the version has keys that the seed lacks", names.keys_only_in_version),
        (unsaved.as_str(), names.machines_only_on_seed),
        ("the version has machines that the seed no longer has", names.machines_only_in_version),
        ("the version has another state than the seed", names.rest),
    ];
    let found = sentences.iter().filter(|(_, names)| !names.is_empty());
    Ok(found.map(|(lead, names)| format!("{lead}: {}", listed(names))).collect())
}

fn listed(names: &[&str]) -> String {
    let shown: Vec<String> = names.iter().take(NAMED).map(|name| format!("{name:.253}")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::backup::samples::{content, secret, worker};

    #[test]
    fn keys_come_before_machines_and_no_value_shows() {
        let version = content(&json!({
            "gardener": [secret("ca", &[("ca.key", "a")]), secret("old", &[]), secret("same", &[("key", "a")])],
            "extensions": [worker(2, &[("gone", "1"), ("kept", "2")])],
        }));
        let seed = content(&json!({
            "gardener": [secret("ca", &[("ca.key", "b")]), secret("new", &[]), secret("same", &[("key", "a")])],
            "extensions": [worker(3, &[("a", "3"), ("b", "4"), ("kept", "2")])],
        }));
        let expected = [
            "the version has other keys than the seed: ca",
            "the version lacks keys that the seed has: new",
            "the version has keys that the seed lacks: old",
            "the version lacks 2 of the seed's 3 machines: a, b",
            "the version has machines that the seed no longer has: gone",
            "the version has another state than the seed: MachineDeployment pool",
        ];
        assert_eq!(from_seed(&version, &seed, 1000).unwrap(), expected);
        assert_eq!(from_seed(&seed, &seed, 1000).unwrap(), [""; 0]);
        assert_eq!(listed(&["a"; 12]), "a, a, a, a, a, a, a, a, a, a and 2 more");
    }
}

//! The keys of the configuration file, with their defaults and the doc comments of their fields.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::{
    cli::config::Config,
    controllers::{DEFAULT_CONCURRENCY, registry::ENTRIES},
    resources::selector::Selector,
    rules::{
        limits::Count,
        policy::{Period, Span},
    },
    testing::manual::{Setting, assert_current, quoted, table},
};

/// A key that holds a value, and no further keys.
struct Leaf {
    path: String,
    default: Value,
    meaning: String,
}

impl Leaf {
    fn new(path: &str, default: Value, meaning: &str) -> Self {
        assert!(!meaning.is_empty(), "the field of {path} needs a doc comment");
        Self { path: path.to_owned(), default, meaning: meaning.to_owned() }
    }

    fn row(&self) -> [String; 3] {
        let default = match &self.default {
            Value::Null => "None".to_owned(),
            Value::String(text) => quoted([text]),
            other => quoted([other.to_string().replace('"', "").replace(':', ": ").replace(',', ", ")]),
        };
        [quoted([&self.path]), default, self.meaning.clone()]
    }
}

/// The leaves at and below `path`. A remark on a block follows the meaning of each of its keys.
fn leaves(path: &str, setting: &dyn Setting, remark: &str) -> Vec<Leaf> {
    let keys = setting.keys();
    if keys.is_empty() {
        return vec![Leaf::new(path, setting.value(), remark.trim())];
    }
    keys.iter()
        .flat_map(|key| leaves(&format!("{path}.{}", key.name()), key.value, &format!("{}{remark}", key.meaning)))
        .collect()
}

/// Every key, by the part of the page that lists it.
fn sections() -> [(&'static str, Vec<Leaf>); 4] {
    let config = Config::default();
    let settings = config.settings();
    let mut controllers = leaves("controllers", &settings.policy, "");
    controllers.push(Leaf::new(
        "controllers.shootState.syncPeriod",
        Span(settings.backups.period).value(),
        "How often `shoot-state` and `shoot-archive` compare a Shoot in which they have seen no change.",
    ));
    let mut others = vec![Leaf::new(
        "backups.maxSizeBytes",
        json!(settings.backups.max_bytes),
        "The size of the largest ShootState that Espalier writes. The default is etcd's default limit.",
    )];
    others.extend(leaves("backups.history", &config.retention(), ""));
    others.push(Leaf::new(
        "shadow.gracePeriod",
        Span(settings.shadow_grace_period).value(),
        "How long a shadow waits for the real owner to make a write, before it reports the write as a difference.",
    ));
    others.push(Leaf::new(
        "featureGates.DisableNginxIngressInShoot",
        json!(settings.feature_gates.disable_nginx_ingress_in_shoot),
        "Whether each maintenance switches the Shoot's add-on `nginxIngress` off, which ends all traffic through it. \
         It is the only feature gate of Gardener's manager.",
    ));
    others.extend(leaves("leaderElection", &settings.manager_election, ""));
    [
        ("the controllers' settings", controllers),
        ("the controllers' queues", concurrency()),
        ("the limits", leaves("limits", &settings.limits, "")),
        ("the other settings", others),
    ]
}

fn concurrency() -> Vec<Leaf> {
    let mut by_block: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for entry in ENTRIES {
        for queue in entry.queues {
            let names = by_block.entry(queue.config_key).or_default();
            names.push(entry.name());
            names.dedup();
        }
    }
    let leaf = |(block, names): (&str, Vec<&str>)| {
        Leaf::new(&format!("controllers.{block}.concurrentSyncs"), json!(DEFAULT_CONCURRENCY), &quoted(names))
    };
    by_block.into_iter().map(leaf).collect()
}

#[test]
fn the_manual_lists_every_key() {
    for (source, leaves) in sections() {
        let last_heading = if source == "the controllers' queues" { "Controllers" } else { "Meaning" };
        assert_current(
            "configuration.md",
            source,
            &table(["Key", "Default", last_heading], leaves.iter().map(Leaf::row)),
        );
    }
}

#[test]
fn a_file_with_the_manuals_defaults_changes_nothing() {
    let mut file = json!({});
    for Leaf { path, default, .. } in sections().into_iter().flat_map(|(_, leaves)| leaves) {
        *path.split('.').fold(&mut file, |block, name| &mut block[name]) = default;
    }
    let (listed, _) = Config::parse(&file.to_string()).unwrap();
    assert_eq!(format!("{:?}", listed.settings()), format!("{:?}", Config::default().settings()));
    assert_eq!(listed.retention(), Config::default().retention());
}

/// Implements [`Setting`] for a type whose values are written as `$write` gives them.
macro_rules! written_as {
    ($type:ty, $write:expr) => {
        impl Setting for $type {
            fn value(&self) -> Value {
                let write: fn(&$type) -> Value = $write;
                write(self)
            }
        }
    };
}

written_as!(bool, |flag| json!(flag));
written_as!(u32, |number| json!(number));
written_as!(String, |text| json!(text));
written_as!(Count, |count| json!(count.get()));
written_as!(Span, |span| json!(format!("{:#}", SignedDuration::try_from(span.0).unwrap()).replace(' ', "")));
written_as!(Period, |period| Span(period.0).value());
written_as!(BTreeMap<String, Value>, |object| json!(object));
written_as!(Selector, |_| unreachable!("no default has a selector"));

impl<T: Setting> Setting for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(Value::Null, Setting::value)
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn value(&self) -> Value {
        self.iter().map(Setting::value).collect()
    }
}

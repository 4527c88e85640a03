//! Imports point one way, as `docs/architecture.md` draws them.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::LazyLock,
};

use super::{Module, Source};

/// From the top down. A layer may use those in the rows below it, and none in its own row.
const LAYERS: &[&[&str]] = &[
    &["kubermatic", "worker"],
    &["cli"],
    &["api", "controllers", "sandbox"],
    &["operations"],
    &["landscape", "rules"],
    &["resources"],
    &["metrics", "rate", "sealing", "tasks"],
    &["pki"],
    &["error"],
];

/// Layers that decide, and so have no I/O, no async, no clock and no randomness.
const PURE_LAYERS: [&str; 2] = ["resources", "rules"];
const IMPURE: &[&str] = &[
    "async",
    "fastrand",
    "futures",
    "jiff::Timestamp::now",
    "jiff::Zoned::now",
    "kube",
    "reqwest",
    "std::env",
    "std::fs",
    "std::process",
    "std::thread",
    "std::time::Instant",
    "std::time::SystemTime",
    "tokio",
    "tracing",
];

/// The API's transports stay in these layers.
const TRANSPORT_LAYERS: [&str; 2] = ["api", "cli"];
const TRANSPORTS: [&str; 4] = ["prost", "prost_reflect", "prost_types", "tonic"];

/// What the tests need of one file. syn's own types cannot be shared between threads.
struct File {
    layer: String,
    /// The files that declare what it uses, each with one such item.
    uses: BTreeMap<String, String>,
    /// The paths in its code, with imported names written out.
    paths: BTreeSet<String>,
}

static FILES: LazyLock<BTreeMap<String, File>> = LazyLock::new(|| {
    let source = Source::read();
    let describe = |module: &Module| {
        let definitions = module.mentions.iter().filter_map(|path| source.definition(module, path));
        let elsewhere = definitions.filter(|(home, _)| home.file != module.file && !home.path.is_empty());
        File {
            layer: module.path[0].clone(),
            uses: elsewhere.map(|(home, name)| (home.file.clone(), name)).collect(),
            paths: module.mentions.iter().map(|path| module.expand(path).join("::")).collect(),
        }
    };
    let below_root = source.modules.values().filter(|module| !module.path.is_empty());
    below_root.map(|module| (module.file.clone(), describe(module))).collect()
});

impl File {
    fn names(&self, prefix: &str) -> bool {
        self.paths.iter().any(|path| path == prefix || path.starts_with(&format!("{prefix}::")))
    }
}

fn row_of(layer: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&layer)).unwrap_or_else(|| panic!("give {layer} its place in LAYERS"))
}

#[test]
fn a_layer_uses_only_those_below_it() {
    let mut faults = Vec::new();
    for (name, file) in FILES.iter() {
        for (used, item) in &file.uses {
            let other = &FILES[used].layer;
            let is_below = row_of(other) > row_of(&file.layer) && (other != "sandbox" || file.layer == "cli");
            if *other != file.layer && !is_below {
                faults.push(format!("{name} uses {item} of {used}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(FILES["src/landscape/client.rs"].uses.contains_key("src/resources/kind.rs"), "re-exports are followed");
}

#[test]
fn rules_and_resources_have_no_io_and_no_clock() {
    let mut faults = Vec::new();
    for (name, file) in FILES.iter().filter(|(_, file)| PURE_LAYERS.contains(&file.layer.as_str())) {
        faults.extend(IMPURE.iter().filter(|path| file.names(path)).map(|path| format!("{name} uses {path}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(FILES.values().any(|file| file.names("jiff::Timestamp::now")), "imported names are written out");
}

#[test]
fn protobuf_and_grpc_stay_at_the_edge() {
    let mut faults = Vec::new();
    for (name, file) in FILES.iter().filter(|(_, file)| !TRANSPORT_LAYERS.contains(&file.layer.as_str())) {
        faults.extend(TRANSPORTS.iter().filter(|path| file.names(path)).map(|path| format!("{name} uses {path}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles: Vec<String> = FILES.keys().filter_map(|file| shortest_circle(file)).collect();
    assert!(circles.is_empty(), "move what these files share into one of its own: {circles:#?}");
}

fn shortest_circle(start: &str) -> Option<String> {
    let mut seen = BTreeSet::new();
    let mut routes = VecDeque::from([(start, start.to_owned())]);
    while let Some((file, route)) = routes.pop_front() {
        for (used, item) in &FILES[file].uses {
            let longer = format!("{route} -> {item} of {used}");
            if used == start {
                return Some(longer);
            }
            if seen.insert(used) {
                routes.push_back((used, longer));
            }
        }
    }
    None
}

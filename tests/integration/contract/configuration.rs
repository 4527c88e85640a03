//! The keys of the configuration file, each with a value that it accepts, and the values of the Helm chart.

use std::{collections::BTreeSet, fs};

use regex::Regex;
use serde_json::{Value, json};

use super::{hold_to, promises};
use crate::support::{Ran, espalier, merged, scratch_dir};

const CONTRACT: &str = "tests/contracts/configuration.txt";

#[tokio::test]
async fn every_promised_key_is_accepted_and_each_one_in_the_manual_is_recorded() {
    let manual = include_str!("../../../docs/reference/configuration.md");
    let key_and_default = Regex::new(r"(?m)^\| `(\S+)` \| `(.+?)` \|").unwrap();
    let mut lines = promises(CONTRACT);
    for row in key_and_default.captures_iter(manual) {
        let (_, [key, default]) = row.extract();
        let value: Value = serde_saphyr::from_str(default).unwrap();

        if !lines.iter().any(|line| line.starts_with(&format!("{key} = "))) {
            lines.insert(format!("{key} = {value}"));
        }
    }

    let error = serve_with(&lines).await;
    assert!(error.contains("no-such-kubeconfig"), "it must get past its configuration: {error}");
    let error = serve_with(&["limits.noSuchKey = 1".to_owned()].into()).await;
    assert!(error.contains("limits.noSuchKey"), "an unknown key must be refused, or the above shows nothing: {error}");
    hold_to(CONTRACT, &lines);
}

#[test]
fn no_value_of_the_chart_is_lost_and_each_new_one_is_recorded() {
    let values = serde_saphyr::from_str(include_str!("../../../deploy/espalier/values.yaml")).unwrap();
    hold_to("tests/contracts/chart.txt", &leaves("", &values).into_iter().map(|(key, _)| key).collect());
}

/// The values below `path` that hold no further keys, by their dotted paths.
fn leaves(path: &str, value: &Value) -> Vec<(String, Value)> {
    match value.as_object().filter(|members| !members.is_empty()) {
        Some(members) => members.iter().flat_map(|(name, it)| leaves(&format!("{path}.{name}"), it)).collect(),
        None => vec![(path.trim_start_matches('.').to_owned(), value.clone())],
    }
}

/// Starts a server with these `key = value` lines as its file, and with no cluster. Returns why it fails.
async fn serve_with(lines: &BTreeSet<String>) -> String {
    let mut config = json!({});
    for line in lines {
        let (key, value) = line.split_once(" = ").unwrap();
        let setting =
            key.rsplit('.').fold(serde_json::from_str(value).unwrap(), |inner: Value, name| json!({name: inner}));
        config = merged(config, &setting);
    }
    let dir = scratch_dir();
    fs::write(dir.path().join("config.yaml"), config.to_string()).unwrap();
    let mut serve =
        espalier(["serve", "--listen=127.0.0.1:0", "--config=config.yaml", "--kubeconfig=no-such-kubeconfig"]);
    Ran::of(serve.current_dir(dir.path())).await.stderr
}

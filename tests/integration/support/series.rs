//! Reads Prometheus' text format.

use std::collections::BTreeMap;

use regex::Regex;

/// The value of each series. Its labels are sorted, and those that are empty are left out, as Prometheus does.
pub fn series(text: &str) -> BTreeMap<String, f64> {
    let label = Regex::new(r#"\w+="(?:[^"\\]|\\.)*""#).unwrap();
    let mut all = BTreeMap::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (series, value) = line.rsplit_once(' ').unwrap();
        let mut labels: Vec<&str> = label.find_iter(series).map(|it| it.as_str()).collect();
        labels.retain(|label| !label.ends_with("=\"\""));
        labels.sort_unstable();
        let name = series.split('{').next().unwrap();
        let earlier = all.insert(format!("{name}{{{}}}", labels.join(",")), value.parse().unwrap());
        assert!(earlier.is_none(), "{line} is there twice");
    }
    all
}

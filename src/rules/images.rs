//! Gardener's image vector: which image goes with which versions and architecture.

use std::{cmp::Reverse, collections::HashMap};

use serde::Deserialize;

use super::versions::{self, Constraint, Version};
use crate::error::{Error, Result};

/// The name of machine-controller-manager's image.
pub const MCM: &str = "machine-controller-manager";
const GARDENER: &str = "europe-docker.pkg.dev/gardener-project/releases";
const KUBERNETES: &str = "registry.k8s.io";
/// The release of Gardener whose programs Espalier deploys.
pub const GARDENER_VERSION: &str = "v1.149.3";
/// Each image's name, registry, path and tag. One without a tag is versioned like the Shoot.
const BUILT_IN: [(&str, &str, &str, Option<&str>); 14] = [
    ("etcd-druid", GARDENER, "gardener/etcd-druid", Some("v0.37.1")),
    ("gardener-resource-manager", GARDENER, "gardener/resource-manager", Some(GARDENER_VERSION)),
    ("gardener-node-agent", GARDENER, "gardener/node-agent", Some(GARDENER_VERSION)),
    (MCM, GARDENER, "gardener/machine-controller-manager", Some("v0.62.1")),
    ("hyperkube", GARDENER, "hyperkube", None),
    ("kube-apiserver", KUBERNETES, "kube-apiserver", None),
    ("kube-controller-manager", KUBERNETES, "kube-controller-manager", None),
    ("kube-scheduler", KUBERNETES, "kube-scheduler", None),
    ("kube-proxy", KUBERNETES, "kube-proxy", None),
    ("pause-container", KUBERNETES, "pause", Some("3.10")),
    ("coredns", KUBERNETES, "coredns/coredns", Some("v1.14.6")),
    ("metrics-server", KUBERNETES, "metrics-server/metrics-server", Some("v0.8.1")),
    ("konnectivity-server", KUBERNETES, "kas-network-proxy/proxy-server", Some("v0.34.0")),
    ("konnectivity-agent", KUBERNETES, "kas-network-proxy/proxy-agent", Some("v0.34.0")),
];
/// The cluster autoscaler holds a copy of the scheduler, so each version of Kubernetes has its own.
const AUTOSCALER_TAGS: [(&str, &str); 4] =
    [("1.32.x", "v1.32.3"), ("1.33.x", "v1.33.1"), ("1.34.x", "v1.34.3"), (">= 1.35", "v1.35.1")];
/// The architecture of a query or a machine that names none.
pub const DEFAULT_ARCHITECTURE: &str = "amd64";
const MAX_IMAGES: usize = 5000;

/// A list of images, in Gardener's format. Members that play no part in a lookup, such as labels, are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Vector {
    images: Vec<Source>,
}

/// One entry of a vector: where an image comes from, and what it is good for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    name: String,
    /// The whole reference, instead of `repository` and `tag`.
    r#ref: Option<String>,
    repository: Option<String>,
    tag: Option<String>,
    runtime_version: Option<String>,
    target_version: Option<String>,
    architectures: Option<Vec<String>>,
}

/// Which image is wanted, and for what. A version that is absent fits every entry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query<'a> {
    pub name: &'a str,
    /// The Kubernetes version of the cluster that runs the image: the seed.
    pub runtime_version: Option<&'a str>,
    /// The Kubernetes version of the cluster that the image serves: the Shoot.
    pub target_version: Option<&'a str>,
    pub architecture: Option<&'a str>,
}

impl Vector {
    /// The images that Espalier deploys unless they are overridden.
    pub fn built_in() -> Self {
        let source = |(name, registry, path, tag): (&str, &str, &str, Option<&str>)| Source {
            name: name.into(),
            repository: Some(format!("{registry}/{path}")),
            tag: tag.map(Into::into),
            ..Source::default()
        };
        let autoscaler = |(range, tag): (&str, &str)| Source {
            target_version: Some(range.into()),
            ..source(("cluster-autoscaler", GARDENER, "gardener/autoscaler/cluster-autoscaler", Some(tag)))
        };
        Self { images: BUILT_IN.map(source).into_iter().chain(AUTOSCALER_TAGS.map(autoscaler)).collect() }
    }

    /// The vector itself if every entry is usable. The error names the field at fault.
    pub fn validated(self) -> Result<Self> {
        if self.images.len() > MAX_IMAGES {
            return Err(Error::invalid("images", format!("must have at most {MAX_IMAGES} entries")));
        }
        for (index, source) in self.images.iter().enumerate() {
            if let Some((field, problem)) = source.problem() {
                return Err(Error::invalid(format!("images[{index}].{field}"), problem));
            }
        }
        Ok(self)
    }

    /// Applies overrides to this vector.
    ///
    /// An entry with the same name, version ranges and architectures changes the earlier one. Any other is added, and
    /// so loses a tie.
    pub fn overridden_by(self, overrides: Self) -> Self {
        let mut images = Vec::<Source>::new();
        let mut places = HashMap::new();
        for source in self.images.into_iter().chain(overrides.images) {
            let Source { name, runtime_version, target_version, architectures, .. } = source.clone();
            let place = *places.entry((name, runtime_version, target_version, architectures)).or_insert(images.len());
            match images.get_mut(place) {
                Some(earlier) => *earlier = Source { tag: source.tag.or(earlier.tag.take()), ..source },
                None => images.push(source),
            }
        }
        Self { images }
    }

    /// The image of the entry that fits most narrowly, and of those the first. Errors name a field of the query.
    pub fn resolve(&self, query: Query<'_>) -> Result<String> {
        let runtime = release("runtimeVersion", query.runtime_version)?;
        let target = release("targetVersion", query.target_version)?;
        let architecture = query.architecture.unwrap_or(DEFAULT_ARCHITECTURE);
        let score = |source: &Source| {
            let versions = fit(source.runtime_version.as_deref(), runtime.as_ref())?
                + fit(source.target_version.as_deref(), target.as_ref())?;
            match source.architectures.as_deref() {
                None => ["amd64", "arm64"].contains(&architecture).then_some(versions + 1),
                Some([only]) => (only == architecture).then_some(versions + 2),
                Some(several) => several.iter().any(|it| it == architecture).then_some(versions + 1),
            }
        };
        let named = self.images.iter().filter(|source| source.name == query.name);
        let best = named.filter_map(|source| Some((score(source)?, source))).min_by_key(|(score, _)| Reverse(*score));
        best.map(|(_, source)| source.reference(query.target_version)).ok_or_else(|| {
            let runtime = query.runtime_version.unwrap_or("any");
            let target = query.target_version.unwrap_or("any");
            Error::not_found(format!(
                "the image vector has no {:.100?} for seed version {runtime:.40}, Shoot version {target:.40} and \
                 architecture {architecture:.40}; add one with an override",
                query.name
            ))
        })
    }
}

impl Source {
    fn problem(&self) -> Option<(&'static str, &'static str)> {
        let is_empty = |text: &Option<String>| text.as_deref() == Some("");
        let is_no_range = |text: &Option<String>| text.as_deref().is_some_and(|it| it.parse::<Constraint>().is_err());
        let has_ref = self.r#ref.is_some();
        let no_range = "must be a version range such as >= 1.32 or 1.34.x";
        let checks = [
            (self.name.is_empty(), "name", "is required"),
            (!has_ref && self.repository.is_none(), "repository", "is required without a ref, in an override too"),
            (has_ref && (self.repository.is_some() || self.tag.is_some()), "ref", "excludes repository and tag"),
            (is_empty(&self.r#ref), "ref", "must not be empty"),
            (is_empty(&self.repository), "repository", "must not be empty"),
            (is_empty(&self.tag), "tag", "must not be empty"),
            (is_no_range(&self.runtime_version), "runtimeVersion", no_range),
            (is_no_range(&self.target_version), "targetVersion", no_range),
        ];
        checks.into_iter().find_map(|(is_wrong, field, problem)| is_wrong.then_some((field, problem)))
    }

    /// Without a tag, the image is versioned like the Shoot.
    fn reference(&self, target_version: Option<&str>) -> String {
        let repository = self.repository.as_deref().unwrap_or_default();
        match (&self.r#ref, &self.tag, target_version) {
            (Some(whole), ..) => whole.clone(),
            (_, Some(digest), _) if digest.starts_with("sha256:") => format!("{repository}@{digest}"),
            (_, Some(tag), _) => format!("{repository}:{tag}"),
            (_, None, Some(version)) => format!("{repository}:v{}", version.trim_start_matches('v')),
            (_, None, None) => repository.to_owned(),
        }
    }
}

/// A distribution's suffix, as in `v1.34.3-gke.1`, does not make a prerelease.
fn release(field: &str, version: Option<&str>) -> Result<Option<Version>> {
    let parse = |text: &str| text.split(['-', '+', '~']).next().and_then(versions::parse);
    version.map(|text| parse(text).ok_or_else(|| Error::invalid(field, "must be a version such as 1.34.3"))).transpose()
}

/// How narrowly a range fits: 0 if there is none, 1 if it holds the version, and 2 if it names the version outright.
fn fit(range: Option<&str>, version: Option<&Version>) -> Option<u8> {
    let Some((range, version)) = range.zip(version) else { return Some(0) };
    let starts_with_digit = |part: &&str| part.starts_with(|first: char| first.is_ascii_digit());
    let parts = range.trim_start_matches('v').splitn(3, '.');
    let numbers = parts
        .enumerate()
        .filter(|(index, part)| starts_with_digit(part) && (*index == 2 || part.parse::<u64>().is_ok()));
    let is_exact = range.starts_with('=') || numbers.count() == 3;
    range.parse::<Constraint>().ok()?.allows(version).then_some(if is_exact { 2 } else { 1 })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::vectors;

    fn resolve(input: &Value) -> Result<String> {
        let read = |vector: &Value| Vector::deserialize(vector).unwrap().validated();
        let mut vector = read(&input["vector"])?;
        if let Some(overrides) = input.get("override") {
            vector = vector.overridden_by(read(overrides)?);
        }
        let [name, runtime_version, target_version, architecture] =
            ["name", "runtimeVersion", "targetVersion", "architecture"].map(|field| input[field].as_str());
        vector.resolve(Query { name: name.unwrap(), runtime_version, target_version, architecture })
    }

    #[test]
    fn vectors_pass() {
        let cases = vectors("image-vector");
        assert_eq!(cases.len(), 122);
        for case in cases {
            let actual = resolve(&case["input"]).map_or(json!({"error": true}), |image| json!({"image": image}));
            assert_eq!(&actual, case.get("expectedToday").unwrap_or(&case["expected"]), "{}", case["name"]);
        }
    }

    #[test]
    fn an_override_replaces_a_ref_by_a_repository_and_the_other_way_round() {
        let whole = json!({"name": "a", "ref": "r/a:1"});
        let parts = json!({"name": "a", "repository": "m/a", "tag": "2"});
        for (first, second, expected) in [(&whole, &parts, "m/a:2"), (&parts, &whole, "r/a:1")] {
            let input = json!({"name": "a", "vector": {"images": [first]}, "override": {"images": [second]}});
            assert_eq!(resolve(&input).unwrap(), expected);
        }
    }
}

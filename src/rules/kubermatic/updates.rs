//! Which versions of Kubernetes KKP offers, and which updates it makes unasked.

use super::lifecycle;
use crate::{
    resources::kubermatic::{Cluster, UpdatePath, VersionSettings},
    rules::versions::{self, Constraint},
};

/// An update that KKP's configuration has for a Cluster's version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AutomaticUpdate {
    pub from: String,
    pub to: String,
    pub with_nodes: bool,
    /// What KKP waits for before it makes the update, if anything.
    pub waits_until: Option<&'static str>,
}

/// Whether KKP offers this version. `None` if it uses the list that is built into it.
pub fn is_offered(settings: &VersionSettings, version: &str) -> Option<bool> {
    let wanted = versions::parse(version);
    (!settings.versions.is_empty()).then(|| settings.versions.iter().any(|offered| versions::parse(offered) == wanted))
}

/// Whether KKP admits an update between these versions. `None` if it uses the list that is built into it.
pub fn has_path(settings: &VersionSettings, from: &str, to: &str) -> Option<bool> {
    let allows = |constraint: &str, version: &str| {
        let both = constraint.parse::<Constraint>().ok().zip(versions::parse(version));
        both.is_some_and(|(constraint, version)| constraint.allows(&version))
    };
    let mut paths = settings.updates.iter();
    (!settings.updates.is_empty()).then(|| paths.any(|path| allows(&path.from, from) && allows(&path.to, to)))
}

/// The updates that KKP will make, each from the version that the one before has left. It also says why KKP gives up
/// after those, if it does.
pub fn automatic(cluster: &Cluster, settings: &VersionSettings) -> (Vec<AutomaticUpdate>, Option<String>) {
    let mut updates: Vec<AutomaticUpdate> = Vec::new();
    let mut version = cluster.spec.version.as_str();
    // Each path is taken once at most, even if they form a circle.
    for _ in &settings.updates {
        match next_path(settings, version) {
            Ok(Some(path)) => {
                let waits_until =
                    if updates.is_empty() { obstacle(cluster) } else { Some("the update before it is done") };
                updates.push(AutomaticUpdate {
                    from: version.into(),
                    to: path.to.clone(),
                    with_nodes: path.automatic_node_update,
                    waits_until,
                });
                version = &path.to;
            }
            Ok(None) => break,
            Err(problem) => return (updates, Some(problem)),
        }
    }
    (updates, None)
}

fn next_path<'a>(settings: &'a VersionSettings, version: &str) -> Result<Option<&'a UpdatePath>, String> {
    let Some(current) = versions::parse(version) else { return Ok(None) };
    let mut matching = Vec::new();
    for path in settings.updates.iter().filter(|path| path.automatic || path.automatic_node_update) {
        let from: Constraint = path.from.parse().map_err(|()| {
            format!("KKP's configuration has an update from {:.60?}, which is no constraint", path.from)
        })?;
        matching.extend(from.allows(&current).then_some(path));
    }
    let path = match matching[..] {
        [] => return Ok(None),
        [only] => only,
        _ => return Err(format!("KKP's configuration has several automatic updates for {version}, so KKP makes none")),
    };
    match versions::parse(&path.to) {
        Some(target) if target == current => Ok(None),
        Some(_) if is_offered(settings, &path.to) != Some(false) => Ok(Some(path)),
        _ => Err(format!("KKP's configuration updates {version} to {:.40}, which is not among its versions", path.to)),
    }
}

fn obstacle(cluster: &Cluster) -> Option<&'static str> {
    if cluster.spec.pause {
        return Some("the Cluster is no longer paused");
    }
    (!lifecycle::unhealthy_components(cluster).is_empty()).then_some("all its components are up")
}

impl AutomaticUpdate {
    /// The sentence that foretells it.
    pub fn describe(&self) -> String {
        let Self { from, to, .. } = self;
        let what = if self.with_nodes { "the control plane and the nodes" } else { "the control plane" };
        let when = self.waits_until.map(|condition| format!(", once {condition}")).unwrap_or_default();
        format!("KKP's configuration updates {what} from {from} to {to:.40}{when}.")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::view;

    fn targets(updates: &Value) -> (Vec<String>, bool) {
        let settings = json!({"versions": ["v1.33.5", "v1.34.3"], "updates": updates});
        let cluster = view(json!({"spec": {"version": "1.33.1"}}));
        let (updates, problem) = automatic(&cluster, &serde_json::from_value(settings).unwrap());
        (updates.into_iter().map(|update| update.to).collect(), problem.is_some())
    }

    #[test]
    fn an_update_needs_a_path_unless_kkp_uses_its_own() {
        let settings = |updates: Value| serde_json::from_value(json!({"updates": updates})).unwrap();
        let patches_only = settings(json!([{"from": "1.33.*", "to": "1.33.*"}]));
        assert_eq!(has_path(&patches_only, "1.33.1", "1.33.5"), Some(true));
        assert_eq!(has_path(&patches_only, "1.33.1", "1.34.3"), Some(false));
        assert_eq!(has_path(&settings(json!([])), "1.33.1", "1.34.3"), None);
    }

    #[test]
    fn exactly_one_automatic_path_to_an_offered_version_is_taken() {
        let path = |from: &str, to: &str| json!({"from": from, "to": to, "automatic": true});
        for (updates, expected, is_blocked) in [
            (json!([{"from": "1.33.*", "to": "1.34.*"}]), &[][..], false),
            (json!([path("1.33.*", "1.33.5"), path("1.32.*", "1.33.5")]), &["1.33.5"], false),
            (json!([{"from": "<1.33.5", "to": "1.33.5", "automaticNodeUpdate": true}]), &["1.33.5"], false),
            (json!([path("1.33.5", "1.34.3"), path("<1.33.5", "1.33.5")]), &["1.33.5", "1.34.3"], false),
            (json!([path("1.33.*", "1.33.5"), path("1.33.1", "1.34.3")]), &[], true),
            (json!([path("1.33.*", "1.33.9")]), &[], true),
            (json!([path("1.33.*", "1.34.*")]), &[], true),
            (json!([path("soon", "1.34.3")]), &[], true),
        ] {
            let (found, has_problem) = targets(&updates);
            assert_eq!(
                (found.iter().map(String::as_str).collect(), has_problem),
                (expected.to_vec(), is_blocked),
                "{updates}"
            );
        }
    }
}

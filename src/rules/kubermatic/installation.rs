//! Whether KKP itself is running, and in which version.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    error::{Refusal, Result},
    resources::kubermatic::Configuration,
};

/// The one version that the KubermaticConfigurations report.
pub fn version(configurations: &[Arc<Configuration>]) -> Result<String> {
    let mut versions: BTreeSet<&str> = configurations.iter().map(|it| it.status.kubermatic_version.as_str()).collect();
    versions.remove("");
    let problem = match versions.first() {
        Some(version) if versions.len() == 1 => return Ok((*version).to_owned()),
        Some(_) => "the KubermaticConfigurations disagree about it",
        None => "no KubermaticConfiguration has status.kubermaticVersion",
    };
    Err(Refusal::UnknownKubermaticVersion
        .because(format!("cannot stamp a condition with KKP's version: {problem}; set --kubermatic-version")))
}

/// Refuses the Clusters without a worker name if KKP is installed. They are its own, even while it is down.
///
/// KKP is installed if its operator has reported a version, or if `seed` has its controllers.
pub fn check_absent(seed: &str, configurations: &[Arc<Configuration>], seed_has_controllers: bool) -> Result<()> {
    let is_real = |it: &Arc<Configuration>| !it.metadata.is_simulated() && !it.status.kubermatic_version.is_empty();
    if seed_has_controllers || configurations.iter().any(is_real) {
        return Err(Refusal::OwnedByKubermatic.because(format!(
            "KKP runs in {seed} and owns the Clusters without a worker-name label; use --shadow cluster-status to \
             compare, which stops nothing. With --worker-name, Espalier acts on the Clusters that have that label, \
             but the label stops KKP from keeping their control plane, certificates, etcd backups, updates and \
             add-ons, and from cleaning up on deletion. Espalier takes over none of that"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::SIMULATED_LABEL, testing::view};

    fn configuration(version: &str, is_simulated: bool) -> Arc<Configuration> {
        let labels = json!({SIMULATED_LABEL: is_simulated.then_some("true")});
        Arc::new(view(json!({"metadata": {"labels": labels}, "status": {"kubermaticVersion": version}})))
    }

    #[test]
    fn the_version_is_known_only_if_all_that_report_one_agree() {
        for (reported, expected) in
            [(&[][..], None), (&[""], None), (&["v2", "", "v2"], Some("v2")), (&["v1", "v2"], None)]
        {
            let configurations: Vec<_> = reported.iter().map(|version| configuration(version, false)).collect();
            assert_eq!(version(&configurations).ok().as_deref(), expected, "{reported:?}");
        }
    }

    #[test]
    fn the_refusal_names_what_a_worker_name_stops() {
        let refusal = check_absent("eu", &[], true).unwrap_err().to_string();
        for stopped in ["control plane", "certificates", "etcd backups", "updates", "add-ons", "deletion"] {
            assert!(refusal.contains(stopped), "{refusal}");
        }
    }

    #[test]
    fn either_sign_of_a_real_kkp_keeps_its_clusters_from_us() {
        for (version, is_simulated, has_controllers, is_absent) in
            [("", false, false, true), ("v2", true, false, true), ("v2", false, false, false), ("", false, true, false)]
        {
            let checked = check_absent("eu", &[configuration(version, is_simulated)], has_controllers);
            assert_eq!(checked.is_ok(), is_absent, "{version} {is_simulated} {has_controllers}");
        }
    }
}

//! Makes room in a Project's ResourceQuota for the Secrets and ConfigMaps that a gardenlet puts beside each Shoot.

use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    resources::{
        annotations::{CONFIG_MAPS_PER_SHOOT_ANNOTATION, SECRETS_PER_SHOOT_ANNOTATION},
        json::merged,
        kubernetes::ResourceQuota,
    },
};

const SHOOTS: &str = "count/shoots.core.gardener.cloud";

/// The objects of one kind that each Shoot brings.
struct Need {
    /// The kind's name in a ResourceQuota.
    resource: &'static str,
    per_shoot: i64,
    /// Notes for how many of them room has been made, so that an operator can lower the limit afterwards.
    annotation: &'static str,
}

const NEEDS: [Need; 2] = [
    // The CAs of the cluster and of its kubelets.
    Need { resource: "count/configmaps", per_shoot: 2, annotation: CONFIG_MAPS_PER_SHOOT_ANNOTATION },
    // The cluster's CA, two SSH keys and the monitoring password.
    Need { resource: "count/secrets", per_shoot: 4, annotation: SECRETS_PER_SHOOT_ANNOTATION },
];

/// The merge patch that the ResourceQuota needs, if any. `existing` counts the Shoots in its namespace.
pub fn patch(quota: &ResourceQuota, existing: usize) -> Result<Option<Value>> {
    if quota.metadata.is_deleting() || quota.spec.hard.is_empty() {
        return Ok(None);
    }
    let mut patch = None;
    for Need { resource, per_shoot, annotation } in NEEDS {
        let noted = noted(quota, annotation)?;
        let limit = limit_of(quota, resource)?;
        if noted == Some(per_shoot) || (noted.is_none() && limit.is_none()) {
            continue;
        }
        let shoots = limit_of(quota, SHOOTS)?.unwrap_or(existing.try_into().unwrap_or(i64::MAX));
        let raise = |limit: i64| match noted {
            None => limit.max(shoots.saturating_mul(per_shoot)),
            // Whatever room the project had for its own objects stays.
            Some(noted) => limit.saturating_add(shoots.saturating_mul(per_shoot.saturating_sub(noted).max(0))),
        };
        let mut change = json!({"metadata": {"annotations": {annotation: per_shoot.to_string()}}});
        if let Some(raised) = limit.map(raise).filter(|raised| Some(*raised) != limit) {
            change = merged(change, &json!({"spec": {"hard": {resource: raised.to_string()}}}));
        }
        patch = Some(merged(patch.unwrap_or_default(), &change));
    }
    Ok(patch)
}

fn noted(quota: &ResourceQuota, annotation: &str) -> Result<Option<i64>> {
    let invalid = |_| fault(quota, format!("metadata.annotations[{annotation}]"));
    quota.metadata.annotation(annotation).map(|text| text.parse().map_err(invalid)).transpose()
}

fn limit_of(quota: &ResourceQuota, resource: &str) -> Result<Option<i64>> {
    let invalid = || fault(quota, format!("spec.hard[{resource}]"));
    quota.spec.hard.get(resource).map(|quantity| count(quantity).ok_or_else(invalid)).transpose()
}

fn fault(quota: &ResourceQuota, field: String) -> Error {
    Error::invalid(field, "must be a whole number").in_object(&format!("ResourceQuota {}", quota.metadata.key()))
}

/// Reads a whole number in the forms in which Kubernetes stores a quantity, such as `1500`, `2k`, `1Ki` or `1e3`.
fn count(quantity: &str) -> Option<i64> {
    let (digits, suffix) = quantity.split_at(quantity.find(|c: char| !c.is_ascii_digit()).unwrap_or(quantity.len()));
    let power =
        |suffixes: [&str; 7]| suffixes.into_iter().zip(0..).find(|(it, _)| *it == suffix).map(|(_, power)| power);
    let factor = if let Some(power) = power(["", "k", "M", "G", "T", "P", "E"]) {
        1000_i64.pow(power)
    } else if let Some(power) = power(["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        1024_i64.pow(power)
    } else {
        10_i64.saturating_pow(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    };
    Some(digits.parse::<i64>().ok()?.saturating_mul(factor))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::view;

    fn quota(limit: Option<&str>, noted: Option<&str>, shoots: Option<&str>) -> Value {
        let hard = json!({"count/secrets": limit, SHOOTS: shoots, "pods": "1"});
        let quota = json!({"metadata": {"annotations": {SECRETS_PER_SHOOT_ANNOTATION: noted}}, "spec": {"hard": hard}});
        crate::resources::json::without_nulls(quota)
    }

    #[test]
    fn a_limit_is_raised_once_and_never_lowered_or_introduced() {
        for (limit, noted, shoots, new_limit, new_note) in [
            (Some("10"), None, Some("5"), Some("20"), Some("4")),
            (Some("10"), None, None, Some("12"), Some("4")),
            (Some("1k"), None, Some("5"), Some("1k"), Some("4")),
            (Some("1k"), Some("2"), Some("5"), Some("1010"), Some("4")),
            (Some("1"), Some("4"), Some("5"), Some("1"), Some("4")),
            (Some("1"), Some("9"), Some("5"), Some("1"), Some("4")),
            (None, None, Some("5"), None, None),
            (None, Some("2"), Some("5"), None, Some("4")),
        ] {
            let before = quota(limit, noted, shoots);
            let after = merged(before.clone(), &patch(&view(before), 3).unwrap().unwrap_or(json!({})));
            assert_eq!(after, quota(new_limit, new_note, shoots), "{limit:?} {noted:?} {shoots:?}");
            assert_eq!(patch(&view(after), 3).unwrap(), None);
        }
        let error = patch(&view(quota(Some("1"), Some("many"), None)), 0).unwrap_err();
        assert!(error.to_string().contains(SECRETS_PER_SHOOT_ANNOTATION), "{error}");
    }

    #[test]
    fn a_count_is_read_in_each_form() {
        let counts = ["15", "2k", "1Ki", "3e3", "99E", "1m", "", "k"].map(count);
        assert_eq!(counts, [Some(15), Some(2000), Some(1024), Some(3000), Some(i64::MAX), None, None, None]);
    }
}

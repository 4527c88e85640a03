//! When a Shoot under a Quota with a lifetime is deleted.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    resources::{
        annotations::{EXPIRATION_ANNOTATION, OLD_EXPIRATION_ANNOTATION},
        gardener::{Shoot, bindings::Quota},
        json,
    },
    rules::{
        metadata::MetaPatch,
        policy::{days, end_of},
    },
};

/// The reason of this controller's Event.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    LifetimeExpired,
}

/// When the Shoot expires, or `None` if no Quota of its binding has a lifetime.
///
/// A time that the Shoot already has is never computed again, since changing it is how users get more time.
pub fn expiry(shoot: &Shoot, quotas: &[Arc<Quota>]) -> Result<Option<Timestamp>> {
    let Some(lifetime) = quotas.iter().filter_map(|quota| quota.spec.cluster_lifetime_days).min() else {
        return Ok(None);
    };
    let meta = &shoot.metadata;
    for name in [EXPIRATION_ANNOTATION, OLD_EXPIRATION_ANNOTATION] {
        if let Some(text) = meta.annotation(name) {
            let invalid =
                |_| Error::invalid(format!("annotation {name}"), "must be a time such as 2030-01-31T12:00:00Z");
            return text.parse().map(Some).map_err(invalid);
        }
    }
    let lifetime =
        u32::try_from(lifetime).map_err(|_| Error::invalid("its Quota's lifetime", "must not be negative"))?;
    Ok(meta.creation_timestamp.map(|created| end_of(created, days(lifetime))))
}

/// The merge patch that gives a Shoot its first date, or removes the date of one that has no lifetime any more.
pub fn date_patch(shoot: &Shoot, expiry: Option<Timestamp>) -> Option<Value> {
    if shoot.metadata.annotation(EXPIRATION_ANNOTATION).is_some() == expiry.is_some() {
        return None;
    }
    MetaPatch::new(shoot).annotation(EXPIRATION_ANNOTATION, expiry.map(json::time).as_deref()).build()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn the_shortest_lifetime_counts_unless_the_shoot_has_a_date() {
        let expiry = |annotations, lifetimes: &[Option<i32>]| {
            let shoot =
                view(json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z", "annotations": annotations}}));
            let quota = |days| Arc::new(view(json!({"spec": {"clusterLifetimeDays": days}})));
            let quotas: Vec<_> = lifetimes.iter().map(quota).collect();
            expiry(&shoot, &quotas).map(|time| time.map(|time| time.strftime("%F").to_string())).map_err(drop)
        };
        let day = |text: &str| Ok(Some(text.to_owned()));
        let extended = "2026-03-01T01:00:00+01:00";
        assert_eq!(expiry(json!({}), &[Some(30), None, Some(7)]), day("2026-01-08"));
        assert_eq!(expiry(json!({}), &[Some(i32::MAX)]), day("9999-12-30"));
        assert_eq!(expiry(json!({EXPIRATION_ANNOTATION: extended}), &[Some(7)]), day("2026-03-01"));
        assert_eq!(expiry(json!({OLD_EXPIRATION_ANNOTATION: extended}), &[Some(7)]), day("2026-03-01"));
        assert_eq!(expiry(json!({EXPIRATION_ANNOTATION: extended}), &[None]), Ok(None));
        assert_eq!(expiry(json!({EXPIRATION_ANNOTATION: "soon"}), &[Some(7)]), Err(()));
        assert_eq!(expiry(json!({}), &[Some(-1)]), Err(()));
    }
}

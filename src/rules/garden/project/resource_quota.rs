//! The ResourceQuota that the configuration gives to a Project's namespace.

use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1::ResourceQuota, apimachinery::pkg::api::resource::Quantity};
use serde::Deserialize;
use serde_json::Value;

use super::namespace;
use crate::{
    error::Result,
    resources::{
        full::{self, ObjectMeta, Resource, Typed},
        gardener::project::Project,
    },
    rules::policy::ProjectPolicy,
};

/// The ResourceQuota's name.
pub const NAME: &str = "gardener";

/// A ResourceQuota as the configuration file has it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct QuotaTemplate {
    metadata: ObjectMeta,
    spec: TemplateSpec,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct TemplateSpec {
    /// In a file, a quantity can be a number as well as a string.
    hard: BTreeMap<String, Value>,
}

/// The first configured ResourceQuota that selects the Project.
pub fn template(project: &Project, policy: &ProjectPolicy) -> Result<Option<QuotaTemplate>> {
    let Some(quota) = policy.quotas.iter().find(|quota| quota.project_selector.matches(&project.metadata)) else {
        return Ok(None);
    };
    Ok(Some(full::from_json(&ResourceQuota::KIND, full::to_json(&quota.config))?))
}

impl QuotaTemplate {
    /// Adds the template to the Project's ResourceQuota. A limit that exists stays, as an operator may have raised it.
    pub fn apply(&self, project: &Project, quota: &mut ResourceQuota) {
        for (label, value) in self.metadata.labels.iter().flatten() {
            quota.set_label(label, value);
        }
        for (annotation, value) in self.metadata.annotations.iter().flatten() {
            quota.set_annotation(annotation, value);
        }
        for (resource, limit) in &self.spec.hard {
            let limit = limit.as_str().map_or_else(|| limit.to_string(), str::to_owned);
            let limits = quota.spec.get_or_insert_default().hard.get_or_insert_default();
            limits.entry(resource.clone()).or_insert(Quantity(limit));
        }
        namespace::add_owner(project, &mut quota.metadata);
    }
}

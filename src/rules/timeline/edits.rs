//! Who last changed which part of a cluster's spec, as Kubernetes' managed fields record it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use serde_json::Value;

use super::strand::{Entry, Source, Strand};
use crate::resources::{Meta, full::ObjectMeta, rollout::Claim};

const NOTE: &str = "Kubernetes keeps, for each program, the time of its last change and the fields that it has set. It \
                    names programs and not users, whom only the audit log knows.";
const NAMED_PARTS: usize = 8;

/// An entry for each program that has set parts of the spec, and one for the rollout that has changed it last.
pub fn spec(metadata: &ObjectMeta, view: &Meta) -> Strand {
    let edits = metadata.managed_fields.iter().flatten().filter_map(edit);
    let rollout = Claim::on(view).and_then(|claim| {
        Some(Entry::at(claim.time, &format!("Rollout {} changed it", claim.name))?.by("espalier/rollout"))
    });
    Strand::new(Source::Spec, edits.chain(rollout), NOTE)
}

fn edit(managed: &ManagedFieldsEntry) -> Option<Entry> {
    let mut parts = parts(managed.fields_v1.as_ref()?.0.get("f:spec")?);
    let more = parts.len().saturating_sub(NAMED_PARTS);
    parts.truncate(NAMED_PARTS);
    parts.extend((more > 0).then(|| format!("{more} more")));
    let message = format!("A program changed the spec. It is the last to have set {}", parts.join(", "));
    let entry = Entry::at(managed.time.as_ref().map(|time| time.0), &message).filter(|_| !parts.is_empty())?;
    Some(entry.by(managed.manager.as_deref().unwrap_or_default()))
}

/// The fields of the spec in a set of managed fields. A path goes as deep as it has only one branch.
fn parts(spec: &Value) -> Vec<String> {
    let path = |(name, mut below): (&str, &Value)| {
        let mut path = format!("spec.{name}");
        while let [(name, deeper)] = fields(below)[..] {
            path = format!("{path}.{name}");
            below = deeper;
        }
        path
    };
    fields(spec).into_iter().map(path).collect()
}

/// Kubernetes writes a field as `f:NAME`, beside marks for list items and for the object itself.
fn fields(set: &Value) -> Vec<(&str, &Value)> {
    let members = set.as_object().into_iter().flatten();
    members.filter_map(|(key, below)| Some((key.strip_prefix("f:")?, below))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_ends_where_it_branches() {
        let set = json!({
            ".": {},
            "f:kubernetes": {"f:version": {}},
            "f:maintenance": {"f:autoUpdate": {}, "f:timeWindow": {"f:begin": {}}},
            "f:provider": {"f:workers": {"k:{\"name\":\"a\"}": {"f:minimum": {}}}},
        });
        assert_eq!(parts(&set), ["spec.kubernetes.version", "spec.maintenance", "spec.provider.workers"]);
    }
}

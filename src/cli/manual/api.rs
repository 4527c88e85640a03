//! The API's routes with their rights, and the reasons for which it refuses.

use strum::{EnumMessage, VariantArray};

use crate::{
    api::{
        catalog::{ApiOperation, Catalog},
        proto::{Permission, permission::Scope},
    },
    error::Refusal,
    testing::manual::{assert_current, quoted, table},
};

#[test]
fn the_manual_lists_every_route_with_its_right() {
    let mut operations = Catalog::load_with_comments().unwrap().operations;
    operations.sort_by(|one, other| one.rest_path.cmp(&other.rest_path));
    let rows = operations.iter().map(|operation| {
        let method = format!("{:?}", operation.verb).to_uppercase();
        let path = operation.rest_path.replace("/v1/namespaces/{namespace}/shoots/{name}", "SHOOT");
        [format!("`{method} {path}`"), quoted([operation.rpc.name()]), right(operation)]
    });
    assert_current("rights.md", "proto/", &table(["Route", "RPC", "Right"], rows));
}

fn right(operation: &ApiOperation) -> String {
    let Permission { verbs, group, resource, subresource, .. } = &operation.permission;
    let resource = if subresource.is_empty() { resource.clone() } else { format!("{resource}/{subresource}") };
    let owner = if group.starts_with("kubermatic.") { "KKP's " } else { "" };
    let right = format!("{} {owner}`{resource}`", verbs.join(" or "));
    match operation.permission.scope() {
        Scope::Authenticated | Scope::Unspecified => "Any valid token".into(),
        Scope::Object => right,
        Scope::Filtered => format!("{right}, filtered"),
        Scope::Cluster => format!("{right}, cluster-wide"),
    }
}

#[test]
fn the_manual_explains_every_refusal() {
    let mut reasons = Refusal::VARIANTS.to_vec();
    reasons.sort_by_key(|reason| reason.name());
    let rows = reasons.iter().map(|reason| {
        let meaning = reason.get_documentation().unwrap_or_else(|| panic!("{reason} needs a doc comment"));
        [quoted([reason.name()]), meaning.to_owned()]
    });
    assert_current("errors.md", "src/error.rs", &table(["Reason", "What it means, and the way out"], rows));
}

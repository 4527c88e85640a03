//! Controller `extension-clusterrole`.

use serde_json::json;

use crate::support::{Garden, eventually};

const NAME: &str = "extension-clusterrole";

#[tokio::test]
async fn a_role_is_bound_to_the_extensions_that_it_selects_and_to_nobody_else() {
    let garden = Garden::new().await;
    let of_seed = garden.kube.object("v1", "Namespace", "", &format!("seed-{}", garden.id)).create(json!({})).await;
    let first = garden.labelled_account(&of_seed.name, "first").await;
    garden.labelled_account(&garden.namespace, "a-members-robot").await;
    let [role, binding] = garden.extension_role("", &garden.account_selector()).await;
    let [misspelt, its_binding] = garden.extension_role("-misspelt", r#"{"matchLabel":{"a":"b"}}"#).await;
    let [squatted, strangers] = garden.extension_role("-squatted", &garden.account_selector()).await;
    let other_role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"});
    let strangers = strangers.create(json!({"roleRef": other_role})).await;

    let server = garden.serve(NAME).await;
    let owner = json!({"kind": "ClusterRole", "uid": role.get().await["metadata"]["uid"]});
    binding.becomes(json!({"metadata": {"ownerReferences": [owner]}, "subjects": [{"name": "first"}]})).await;
    let second = garden.labelled_account("garden", &format!("extension-shoot--{}", garden.id)).await;
    binding.becomes(json!({"subjects": [{"name": second.name}, {"name": "first"}]})).await;
    first.patch(json!({"metadata": {"labels": null}})).await;
    binding.becomes(json!({"subjects": [{"name": second.name}]})).await;
    binding.patch(json!({"subjects": [{"kind": "User", "name": "stranger"}]})).await;
    binding.becomes(json!({"subjects": [{"name": second.name}]})).await;

    server.concludes(NAME, &misspelt.name, "label selector in JSON").await;
    server.concludes(NAME, &squatted.name, "gives another role").await;
    assert!(its_binding.try_get().await.is_none() && strangers.get().await["subjects"].is_null());
    drop(server);

    // An account that the cache has not seen yet must not lose the role.
    garden.proxy.stall_watch("serviceaccounts");
    let writes = garden.writes_to(&binding);
    let server = garden.serve(NAME).await;
    server.concludes(NAME, &role.name, "current").await;
    let unseen = garden.labelled_account(&of_seed.name, "unseen").await;
    let mut subjects = binding.get().await["subjects"].take();
    subjects
        .as_array_mut()
        .unwrap()
        .push(json!({"kind": "ServiceAccount", "namespace": of_seed.name, "name": "unseen"}));
    let looks = server.reconciles(NAME, &role.name).len();
    binding.patch(json!({"subjects": subjects})).await;
    eventually(async || (server.reconciles(NAME, &role.name).len() > looks).then_some(()).ok_or("another look".into()))
        .await;
    assert!(garden.proxy.requests(&unseen.path()) > 0);
    assert_eq!(garden.writes_to(&binding), writes);
}

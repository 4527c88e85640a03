//! Controllers `project` and `project-activity`.

use serde_json::{Value, json};

use super::held_by;
use crate::support::{CORE, Garden, Object, ago, assert_includes, merged, observed};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn in_phase(phase: &str) -> Value {
    json!({"status": {"phase": phase}})
}

fn namespace(garden: &Garden, name: &str) -> Object {
    garden.kube.object("v1", "Namespace", "", name)
}

#[tokio::test]
async fn rights_follow_the_members_and_drift_is_undone() {
    let garden = Garden::new().await;
    let user = |name: &str| json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": name});
    let member = |name: &str, role: &str, roles: &[&str]| merged(user(name), &json!({"role": role, "roles": roles}));
    let robot = json!({"kind": "ServiceAccount", "namespace": garden.namespace, "name": "robot"});
    let members = [
        member("owner", "admin", &["owner"]),
        member("guest", "viewer", &["extension:billing"]),
        merged(robot.clone(), &json!({"role": "viewer"})),
    ];
    garden.project.patch(json!({"spec": {"owner": user("owner"), "members": members}})).await;
    let limits = |secrets: &str| json!({"spec": {"hard": {"count/secrets": secrets, "count/configmaps": "7"}}});
    let quotas = json!([{"projectSelector": {"matchLabels": {"tier": "gold"}}, "config": limits("900")}, {"config": limits("50")}]);
    let server = garden.serve_with("project", json!({"project": {"quotas": quotas}})).await;

    let binding = |name: &str| garden.kube.object(RBAC, "RoleBinding", &garden.namespace, name);
    let extension = format!("gardener.cloud:extension:project:{}:billing", garden.id);
    let (viewers, billing) =
        (binding("gardener.cloud:system:project-viewer"), garden.kube.object(RBAC, "ClusterRole", "", &extension));
    viewers.becomes(json!({"subjects": [user("guest"), robot]})).await;
    binding("gardener.cloud:system:project-serviceaccountmanager").becomes(json!({"subjects": [user("owner")]})).await;
    binding(&extension).becomes(json!({"subjects": [user("guest")], "roleRef": {"name": extension}})).await;
    let selector = json!({"matchLabels": {"rbac.gardener.cloud/aggregate-to-extension-role": "billing"}});
    billing.becomes(json!({"aggregationRule": {"clusterRoleSelectors": [selector]}})).await;
    let quota = garden.local("ResourceQuota", "gardener");
    quota.becomes(limits("50")).await;
    quota.patch(limits("60")).await;

    viewers.patch(json!({"metadata": {"labels": {"own": "kept"}}, "subjects": [user("intruder")]})).await;
    viewers.becomes(json!({"metadata": {"labels": {"own": "kept"}}, "subjects": [user("guest"), robot]})).await;
    garden.project.patch(json!({"spec": {"members": [members[0]]}})).await;
    viewers.becomes(json!({"subjects": null})).await;
    binding(&extension).disappears().await;
    billing.disappears().await;
    server.concludes("project", &garden.id, "ready").await;
    assert_includes(&quota.get().await, &limits("60"));
}

#[tokio::test]
async fn a_project_takes_no_namespace_that_was_not_given_to_it() {
    let garden = Garden::new().await;
    let _server = garden.serve("project").await;
    let owned = json!({"metadata": {
        "labels": {"gardener.cloud/role": "project", "project.gardener.cloud/name": format!("{}b", garden.id)},
        "annotations": {"namespace.gardener.cloud/project": "another-uid"},
    }});
    for (suffix, existing, cause) in [("a", json!({}), "to adopt it, label it"), ("b", owned, "another Project")] {
        let namespace = namespace(&garden, &format!("{}{suffix}", garden.namespace)).create(existing).await;
        let version = namespace.version().await;
        let project = garden.global("Project", suffix).create(json!({"spec": {"namespace": namespace.name}})).await;
        assert!(project.event("NamespaceReconcileFailed").await.contains(cause));
        project.becomes(in_phase("Failed")).await;
        assert_eq!(garden.kube.list(RBAC, "RoleBinding", &namespace.name).await, [Value::Null; 0]);
        project.confirm_and_delete().await;
        project.disappears().await;
        assert_eq!(namespace.version().await, version);
    }
}

#[tokio::test]
async fn a_namespace_that_was_made_for_a_project_goes_with_it_after_its_last_shoot() {
    let garden = Garden::new().await;
    let project = garden.global("Project", "n").create(json!({"spec": {}})).await;
    let stall = garden.proxy.stall_watch("shoots");
    let _server = garden.serve("project").await;
    let name = project.gets("/spec/namespace").await.as_str().unwrap().to_owned();
    let uid = project.becomes(in_phase("Ready")).await["metadata"]["uid"].take();
    let hash = hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, uid.as_str().unwrap().as_bytes()));
    assert_eq!(name, format!("garden-{}-{}", project.name, &hash[..5]));
    project.becomes(merged(held_by(&["gardener"]), &json!({"status": {"observedGeneration": 2}}))).await;
    project.event("NamespaceReconcileSuccessful").await;

    garden.bind(&name, "cloud", &[]).await;
    let shoot = garden.shoot_in(&name, "a", json!({})).await;
    project.confirm_and_delete().await;
    assert!(project.event("NamespaceNotEmpty").await.contains(&format!("Shoot {name}/a")));
    project.becomes(in_phase("Terminating")).await;
    assert!(!namespace(&garden, &name).is_deleting().await);

    // An API server that is briefly not registered says nothing about what exists.
    let not_found = json!({"kind": "Status", "status": "Failure", "code": 404});
    let discovery = json!({"kind": "APIResourceList", "groupVersion": CORE, "resources": []});
    let gap = [
        garden.proxy.answer(&format!("{name}/shoots?"), 404, &not_found),
        garden.proxy.answer(&format!("GET /apis/{CORE} "), 200, &discovery),
    ];
    project.patch(json!({"metadata": {"labels": {"wake": "up"}}})).await;
    assert!(project.event("NamespaceDeletionFailed").await.contains("does not serve shoots"));
    assert!(!namespace(&garden, &name).is_deleting().await);

    for fault in gap.iter().chain([&stall]) {
        fault.lift();
    }
    shoot.confirm_and_delete().await;
    project.disappears().await;
    assert_eq!(namespace(&garden, &name).try_get().await, None);
}

#[tokio::test]
async fn activity_is_a_change_by_someone_and_not_a_restart() {
    let garden = Garden::new().await;
    let activity = "/status/lastActivityTimestamp";
    let shoot = garden.shoot("a", json!({})).await;
    garden.secret.patch(json!({"metadata": {"labels": {"reference.gardener.cloud/secretbinding": "true"}}})).await;
    let server = garden.serve("project-activity").await;
    assert_eq!(garden.project.gets(activity).await, shoot.get().await["metadata"]["creationTimestamp"]);
    drop(server);
    let server = garden.serve("project-activity").await;
    server.concludes("project-activity", &garden.id, "recorded").await;
    assert_eq!(garden.writes_to(&garden.project).len(), 1);

    shoot.set_status(json!({"hibernated": true})).await;
    garden.local("Secret", "unbound").create(json!({})).await;
    for (object, change) in
        [(&garden.secret, json!({"stringData": {"key": "new"}})), (&shoot, json!({"spec": {"purpose": "development"}}))]
    {
        let looks = server.reconciles("project-activity", &garden.id).len();
        garden.project.set_status(json!({"lastActivityTimestamp": ago(600)})).await;
        let before = ago(0);
        object.patch(change).await;
        crate::support::eventually(async || {
            let time: jiff::Timestamp = garden.project.gets(activity).await.as_str().unwrap().parse().unwrap();
            let has_looked = server.reconciles("project-activity", &garden.id).len() == looks + 1;
            (time >= before && has_looked).then_some(()).ok_or(format!("one reconcile and a later time than {time}"))
        })
        .await;
    }
}

mod reference {
    use super::*;

    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn a_project_yields_the_namespace_and_rbac_that_gardener_makes() {
        let template = observed("project").pop().expect("ESPALIER_REFERENCE_DIR is set");
        let garden = Garden::new().await;
        let project = garden.global("Project", "m");
        let rename = |object: &Value| {
            serde_json::from_str::<Value>(&object.to_string().replace("meadow", &project.name)).unwrap()
        };
        project.clone().create(json!({"spec": rename(&template["spec"])})).await;
        let _server = garden.serve("project").await;
        let ready = json!({"status": {"phase": "Ready", "observedGeneration": 1}});
        let uid = project.becomes(merged(held_by(&["gardener"]), &ready)).await["metadata"]["uid"].take();

        let expected = [observed("project-namespace"), observed("project-rbac")].concat();
        assert_eq!(expected.len(), 12);
        for object in expected {
            let text = rename(&object).to_string().replace(&template["metadata"]["uid"].to_string(), &uid.to_string());
            let object: Value = serde_json::from_str(&text).unwrap();
            let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            let actual = garden.kube.object(
                text("/apiVersion"),
                text("/kind"),
                text("/metadata/namespace"),
                text("/metadata/name"),
            );
            let stored = json!({"metadata": {"uid": null, "resourceVersion": null, "creationTimestamp": null, "managedFields": null}});
            assert_eq!(merged(actual.get().await, &stored), merged(object.clone(), &stored));
        }
    }
}

//! A rollout changes nothing that its creator could not.

use http::Method;
use serde_json::json;
use tonic::Code;

use super::*;
use crate::support::{Kube, Protocol, Ran, assert_includes, espalier, eventually};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

/// The token of a user who may do anything with rollouts, may list the project's Shoots, and may patch these.
async fn user(garden: &Garden, name: &str, patched: &[&str]) -> String {
    let on_rollouts = json!({"apiGroups": ["espalier.dev"], "resources": ["rollouts"], "verbs": ["*"]});
    let token = garden.user(name, "", json!([on_rollouts])).await;
    let on_shoots = |verb: &str, names: &[&str]| json!({"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": [verb], "resourceNames": names});
    let rules = json!([on_shoots("patch", patched), on_shoots("list", &[])]);
    role(garden, "Role", name).create(json!({"rules": rules})).await;
    let subject = json!({"kind": "ServiceAccount", "namespace": garden.namespace, "name": name});
    role(garden, "RoleBinding", name)
        .create(json!({"roleRef": {"kind": "Role", "name": name}, "subjects": [subject]}))
        .await;
    garden.wait_for_right(name, &garden.namespace, &rules[0], true).await;
    token
}

fn role(garden: &Garden, kind: &str, name: &str) -> Object {
    garden.kube.object("rbac.authorization.k8s.io/v1", kind, &garden.namespace, name)
}

/// Creates a rollout as kubectl would for the user with this token. Returns the refusal's HTTP code.
async fn apply(garden: &Garden, token: &str, rollout: &Object, spec: Value) -> Result<(), u16> {
    let kubectl = Kube::connect(&garden.proxy.kubeconfig_with(token)).await;
    let manifest =
        json!({"apiVersion": "espalier.dev/v1alpha1", "kind": "Rollout", "metadata": named(rollout), "spec": spec});
    kubectl.try_once(&Method::POST, "/apis/espalier.dev/v1alpha1/rollouts", &manifest).await
}

/// Installs the admission policy, or removes what an earlier test has left of it.
async fn set_policy(garden: &Garden, is_wanted: bool) {
    let printed = Ran::of(&mut espalier(["crds", "--rollouts"])).await.success();
    let manifests: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
    for manifest in manifests.into_iter().filter(|manifest| manifest["apiVersion"] == ADMISSION) {
        let object = garden.kube.object(ADMISSION, manifest["kind"].as_str().unwrap(), "", "rollouts.espalier.dev");
        garden.kube.request(Method::DELETE, &object.path(), &Value::Null).await;
        if is_wanted {
            object.create(manifest).await;
        }
    }
}

#[tokio::test]
async fn through_the_api_it_has_its_callers_rights_as_they_are_at_each_turn() {
    let garden = Garden::new().await;
    let [a, b, c] = shoots(&garden, ["a", "b", "c"]).await;
    let (token, patch) = (user(&garden, "member", &["a", "b"]).await, rollout(&garden, ""));
    let stranger = garden
        .user("stranger", "", json!([{"apiGroups": ["espalier.dev"], "resources": ["rollouts"], "verbs": ["create"]}]))
        .await;
    let server = serve(&garden).await;
    let api = server.api(Protocol::Rest);
    let dry_run = order(&garden, &json!({"name": patch.name, "dryRun": true}));
    assert_eq!(api.with_token(Some(&stranger)).ok("CreateRollout", dry_run).await["clusters"], json!([]));

    let created = create(&api.with_token(Some(&token)), &garden, &patch, json!({"namespace": "", "all": true})).await;
    let refused = json!({"name": "c", "state": "Skipped", "message": "The rollout's creator may not patch it"});
    assert_includes(&created, &json!({"clusters": [{"name": "a"}, {"name": "b"}, refused]}));
    reaches(&patch, "Running", &["Updating", "Waiting", "Skipped"]).await;
    for widening in [json!({"kubernetesVersion": "1.27.7"}), json!({"labelSelector": "a"}), json!({"creator": null})] {
        assert_eq!(patch.try_patch(&json!({"spec": widening})).await, Err(422));
    }

    let rule = role(&garden, "Role", "member").get().await["rules"][0].take();
    role(&garden, "RoleBinding", "member").delete().await;
    garden.wait_for_right("member", &garden.namespace, &rule, false).await;
    finish(&a).await;
    reaches(&patch, "Halted", &["Succeeded", "Failed", "Skipped"]).await;
    assert_eq!([version(&b).await, version(&c).await], [OLD, OLD]);
}

#[tokio::test]
async fn by_kubectl_and_without_the_policy_it_waits_for_someone_to_lend_it_their_rights() {
    let garden = Garden::new().await;
    set_policy(&garden, false).await;
    let [a, b] = shoots(&garden, ["a", "b"]).await;
    let token = user(&garden, "member", &["b"]).await;
    let server = serve(&garden).await;
    let [plain, forged] = ["-plain", "-forged"].map(|suffix| rollout(&garden, suffix));
    for (rollout, patch) in [(&plain, json!({})), (&forged, json!({"creator": "admin"}))] {
        eventually(async || apply(&garden, &token, rollout, order(&garden, &patch)).await.map_err(|it| it.to_string()))
            .await;
        server.concludes("rollout", &rollout.name, "It is not known whose rights it has").await;
    }
    // A policy that comes later has not seen them.
    set_policy(&garden, true).await;
    plain.patch(json!({"spec": {"resumeCount": 1}})).await;
    drop(server);
    let server = serve(&garden).await;
    server.concludes("rollout", &plain.name, "It is not known whose rights it has").await;
    assert_eq!([version(&a).await, version(&b).await], [OLD, OLD]);

    server.api(Protocol::Grpc).with_token(Some(&token)).ok("ResumeRollout", named(&plain)).await;
    reaches(&plain, "Running", &["Updating", "Skipped"]).await;
    assert_eq!([version(&a).await, version(&b).await], [OLD, NEW]);
}

#[tokio::test]
async fn by_kubectl_the_policy_admits_only_one_who_may_patch_all_that_it_could_select() {
    let garden = Garden::new().await;
    set_policy(&garden, true).await;
    let in_force = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(4);
    let [shoot] = shoots(&garden, ["a"]).await;
    let (limited, member) = (user(&garden, "limited", &["a"]).await, user(&garden, "member", &[]).await);
    let (server, patch) = (serve(&garden).await, rollout(&garden, ""));
    eventually(async || (jiff::Timestamp::now() > in_force).then_some(()).ok_or("the policy's age".into())).await;
    for (token, widening) in [
        (&limited, json!({})),
        (&limited, json!({"creator": "admin"})),
        (&member, json!({"namespace": "garden"})),
        (&member, json!({"namespace": null, "all": true})),
        (&member, json!({"namespace": "", "all": true, "kind": "Cluster"})),
    ] {
        assert_eq!(apply(&garden, token, &patch, order(&garden, &widening)).await, Err(403), "{widening}");
    }

    let mistyped = rollout(&garden, "-mistyped");
    apply(&garden, &member, &mistyped, order(&garden, &json!({"soak": "soon"}))).await.unwrap();
    assert!(mistyped.event("RolloutNotPlanned").await.contains("spec.soak"));
    server
        .api(Protocol::Rest)
        .fails("ResumeRollout", named(&mistyped), Code::FailedPrecondition, "UnreadableObject")
        .await;
    apply(&garden, &member, &patch, order(&garden, &json!({}))).await.unwrap();
    reaches(&patch, "Running", &["Updating"]).await;
    assert_eq!(version(&shoot).await, NEW);
}

//! KKP as it is installed: its Seeds name the seeds' kubeconfigs, and the seeds hold the rights to Clusters.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{
    Api, Cluster, Fault, KKP_VERSION, KUBERMATIC, MasterAndSeed, Object, PROTOCOLS, Protocol, Server, assert_includes,
    merged, own_crds,
};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The shared cluster as the master, and a second one that serves only Clusters.
async fn landscape() -> MasterAndSeed {
    static SEED: LazyLock<&Cluster> = LazyLock::new(|| {
        Cluster::for_all_tests(async || {
            let seed = Cluster::bare().await;
            let is_kkps = |crd: &Value| crd["metadata"]["name"] == "clusters.kubermatic.k8c.io";
            seed.kube().await.install(own_crds().into_iter().filter(is_kkps)).await;
            seed
        })
    });
    MasterAndSeed::on(Cluster::shared(), &SEED).await
}

/// A server that reaches the seed through its proxy. It also takes the master as a seed.
async fn serve(kkp: &MasterAndSeed, args: &[&str]) -> Server {
    let seed = format!("--seed=remote={}", kkp.seed_proxy.kubeconfig().display());
    let own = [&seed, "--seed=local", "--kubermatic-version", KKP_VERSION];
    kkp.fleet.spawn(&[&own, args].concat()).await.ready().await
}

/// Gives a subject a right on the seed, in the way that KKP does. Returns the binding.
async fn grant(kkp: &MasterAndSeed, subject: Value, rule: Value) -> Object {
    let name = format!("{}-{}", kkp.fleet.id, fastrand::u64(..));
    let rule = merged(json!({"apiGroups": ["kubermatic.k8c.io"], "resources": ["clusters"]}), &rule);
    kkp.seed.object(RBAC, "ClusterRole", "", &name).create(json!({"rules": [rule]})).await;
    let reference = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name});
    let binding = json!({"roleRef": reference, "subjects": [subject]});
    kkp.seed.object(RBAC, "ClusterRoleBinding", "", &name).create(binding).await
}

fn viewers(kkp: &MasterAndSeed) -> Value {
    json!({"kind": "Group", "name": format!("viewers-{}", kkp.fleet.id)})
}

/// A Cluster on the seed that the viewers of the fleet's project may get, and the binding that lets them.
async fn project_cluster(kkp: &MasterAndSeed, name: &str) -> (Object, Object) {
    let cluster = kkp.cluster(name).create(json!({})).await;
    let binding = grant(kkp, viewers(kkp), json!({"verbs": ["get"], "resourceNames": [cluster.name]})).await;
    (cluster, binding)
}

async fn viewer(kkp: &MasterAndSeed, server: &Server) -> Api {
    server.api(Protocol::Rest).with_token(Some(&kkp.member("viewer", "viewers", &kkp.fleet.id).await))
}

fn named(cluster: &Object) -> Value {
    json!({"name": cluster.name})
}

#[tokio::test]
async fn a_member_reaches_exactly_what_the_seed_grants() {
    let kkp = landscape().await;
    let (own, _) = project_cluster(&kkp, "own").await;
    let foreign = kkp.cluster("foreign").create(json!({})).await;
    let namesake = kkp.fleet.cluster("own", json!({})).await;
    let untouched = namesake.version().await;
    // None of these shows the other Cluster: one is no right to read, and the others name someone else on the seed.
    grant(&kkp, viewers(&kkp), json!({"verbs": ["delete"], "resourceNames": [foreign.name]})).await;
    let account = json!({"kind": "ServiceAccount", "namespace": kkp.fleet.namespace, "name": "viewer"});
    let accounts = json!({"kind": "Group", "name": format!("system:serviceaccounts:{}", kkp.fleet.namespace)});
    for subject in [account, accounts] {
        grant(&kkp, subject, json!({"verbs": ["get", "list"]})).await;
    }
    let status = json!({"resources": ["clusters/status"], "verbs": ["patch"], "resourceNames": [own.name]});
    grant(&kkp, json!({"kind": "Group", "name": format!("owners-{}", kkp.fleet.id)}), status).await;
    let token = kkp.member("viewer", "viewers", &kkp.fleet.id).await;
    let owner = kkp.member("owner", "owners", &kkp.fleet.id).await;
    let (server, as_released) = (serve(&kkp, &["--kubermatic-rights"]).await, serve(&kkp, &[]).await);

    let on_seed = json!({"name": own.name, "seed": "remote"});
    let patch = json!({"name": own.name, "conditions": [{"type": "Mine", "status": "True"}]});
    for api in PROTOCOLS.map(|protocol| server.api(protocol).with_token(Some(&token))) {
        api.shows("ListClusters", json!({}), json!({"clusters": [on_seed], "totalSize": 1})).await;
        assert_eq!(api.ok("ListClusters", json!({"seed": "local"})).await["totalSize"], 0);
        assert_includes(&api.ok("GetCluster", named(&own)).await, &on_seed);
        api.ok("DescribeCluster", named(&own)).await;
        for request in [named(&foreign), json!({"name": "none"}), json!({"name": own.name, "seed": "local"})] {
            api.fails("GetCluster", request, Code::PermissionDenied, "").await;
        }
        api.fails("PatchClusterStatus", patch.clone(), Code::PermissionDenied, "").await;
    }
    server.api(Protocol::Rest).with_token(Some(&owner)).shows("PatchClusterStatus", patch, json!({})).await;
    own.gets("/status/conditions/Mine").await;
    assert_eq!(namesake.version().await, untouched);

    let on_master = json!([{"apiGroups": ["kubermatic.k8c.io"], "resources": ["clusters"], "verbs": ["get", "list"]}]);
    let operator = server.api(Protocol::Rest).with_token(Some(&kkp.fleet.user("operator", "", on_master).await));
    operator.ok("GetCluster", named(&foreign)).await;
    assert_eq!(operator.ok("ListClusters", json!({"text": foreign.name})).await["totalSize"], 1);

    let refused = as_released.api(Protocol::Rest).with_token(Some(&token));
    refused.fails("GetCluster", on_seed, Code::PermissionDenied, "").await;
    refused.fails("ListClusters", json!({}), Code::PermissionDenied, "").await;
}

#[tokio::test]
async fn a_watch_follows_the_rights_on_the_seed() {
    let kkp = landscape().await;
    let server = serve(&kkp, &["--kubermatic-rights"]).await;
    let (first, first_binding) = project_cluster(&kkp, "a").await;
    let mut watch = viewer(&kkp, &server).await.watch("WatchClusters", json!({})).await;
    watch.shows(json!([named(&first)])).await;

    kkp.cluster("foreign").create(json!({})).await;
    let (second, second_binding) = project_cluster(&kkp, "b").await;
    watch.shows(json!([named(&first), named(&second)])).await;

    // A Cluster that goes with its roles is no revocation.
    first.delete().await;
    first_binding.delete().await;
    watch.shows(json!([named(&second)])).await;
    let (third, _) = project_cluster(&kkp, "c").await;
    watch.shows(json!([named(&second), named(&third)])).await;

    second_binding.delete().await;
    assert_eq!(watch.end().await.code, Code::PermissionDenied);
}

#[tokio::test]
async fn a_membership_ends_as_soon_as_its_deletion_begins() {
    let kkp = landscape().await;
    let (own, _) = project_cluster(&kkp, "own").await;
    let server = serve(&kkp, &["--kubermatic-rights"]).await;
    let api = viewer(&kkp, &server).await;
    api.shows("GetCluster", named(&own), json!({})).await;

    let bindings = kkp.fleet.kube.list(KUBERMATIC, "UserProjectBinding", "").await;
    let binding = bindings.iter().find(|it| it["spec"]["projectID"] == kkp.fleet.id).unwrap();
    let binding =
        kkp.fleet.kube.object(KUBERMATIC, "UserProjectBinding", "", binding["metadata"]["name"].as_str().unwrap());
    binding.set_finalizer("example.com/a-seed-that-is-down", true).await;
    binding.delete().await;
    api.comes_to_fail("GetCluster", named(&own), Code::PermissionDenied).await;
}

#[tokio::test]
async fn a_seed_that_two_sources_name_stays_when_the_first_lets_go() {
    let kkp = landscape().await;
    let (master, namespace) = (&kkp.fleet.kube, &kkp.fleet.namespace);
    let cluster = kkp.cluster("a").create(json!({})).await;
    let labels = json!({"espalier.dev/seed": "eu"});
    let secret = json!({"metadata": {"labels": labels}, "stringData": {"kubeconfig": kkp.seed_kubeconfig.to_string()}});
    let secret = master.object("v1", "Secret", namespace, "access").create(secret).await;
    let server = kkp.fleet.spawn(&["--seed-secrets", namespace, "--kubermatic-seeds", namespace]).await;
    server.process.line_with(&["a kubeconfig was loaded"]).await;
    master
        .object(KUBERMATIC, "Seed", namespace, "eu")
        .create(json!({"spec": {"kubeconfig": {"name": "access"}}}))
        .await;
    server.process.line_with(&["the first stays in use"]).await;

    secret.patch(json!({"metadata": {"labels": null}})).await;
    server.process.line_with(&["a seed was removed"]).await;
    server.api(Protocol::Rest).shows("GetCluster", named(&cluster), json!({"seed": "eu", "stale": false})).await;
}

#[tokio::test]
async fn a_seed_that_cannot_be_asked_grants_nothing_and_stops_nothing_else() {
    let kkp = landscape().await;
    let (own, _) = project_cluster(&kkp, "own").await;
    let server = serve(&kkp, &["--kubermatic-rights"]).await;
    let api = viewer(&kkp, &server).await;
    let mut watch = api.watch("WatchClusters", json!({})).await;
    watch.shows(json!([named(&own)])).await;

    // So it is for an installation that lacks the rights on its seeds.
    let faults = ["subjectaccessreviews", "clusterrole"].map(|resource| kkp.seed_proxy.fail(resource, 403));
    assert_eq!(watch.end().await.code, Code::Unavailable);
    let restarted = serve(&kkp, &["--kubermatic-rights"]).await;
    let member = restarted.api(Protocol::Rest).with_token(api.token.as_deref());
    let sources = json!([{"name": "local", "stale": false}, {"name": "remote", "stale": true}]);
    member.shows("ListClusters", json!({}), json!({"clusters": [], "sources": sources})).await;
    member.fails("GetCluster", named(&own), Code::Unavailable, "").await;
    restarted.api(Protocol::Rest).shows("GetCluster", named(&own), json!({"stale": false})).await;

    faults.iter().for_each(Fault::lift);
    member.shows("ListClusters", json!({}), json!({"clusters": [named(&own)]})).await;
}

#[tokio::test]
async fn a_seed_is_added_mended_and_removed_through_kkps_seed() {
    let kkp = landscape().await;
    let (master, namespace) = (&kkp.fleet.kube, &kkp.fleet.namespace);
    let cluster = kkp.cluster("a").create(json!({})).await;
    // KKP uses the current context, which need not be the first.
    let mut good = kkp.seed_kubeconfig.clone();
    good["users"].as_array_mut().unwrap().push(json!({"name": "other", "user": {"token": "expired-token"}}));
    let other = json!({"name": "other", "context": {"cluster": good["clusters"][0]["name"], "user": "other"}});
    good["contexts"].as_array_mut().unwrap().insert(0, other);
    let unsafe_one = merged(good.clone(), &json!({"users": [{"name": "a", "user": {"exec": {"command": "true"}}}]}));
    let keys = json!({"kubeconfig": unsafe_one.to_string(), "admin": good.to_string()});
    master.object("v1", "Secret", namespace, "access").create(json!({"stringData": keys})).await;
    let seed = master.object(KUBERMATIC, "Seed", namespace, "eu");
    let seed = seed.create(json!({"spec": {"kubeconfig": {"name": "access"}}})).await;

    let server = kkp.fleet.spawn(&["--kubermatic-seeds", namespace]).await;
    let api = server.api(Protocol::Rest);
    server.process.line_with(&["a kubeconfig was not loaded", "exec"]).await;
    api.shows("ListClusters", json!({}), json!({"sources": [{"name": "eu", "stale": true}]})).await;

    seed.patch(json!({"spec": {"kubeconfig": {"namespace": namespace, "fieldPath": "admin"}}})).await;
    api.shows("GetCluster", named(&cluster), json!({"seed": "eu", "stale": false})).await;

    seed.patch(json!({"spec": {"kubeconfig": {"namespace": "default"}}})).await;
    server.process.line_with(&["a kubeconfig was not loaded", "Secret default/access", "does not exist"]).await;
    api.ok("DescribeCluster", named(&cluster)).await;

    seed.delete().await;
    api.comes_to_fail("GetCluster", merged(named(&cluster), &json!({"seed": "eu"})), Code::InvalidArgument).await;
    let token = good["users"][0]["user"]["token"].as_str().unwrap();
    assert!(!server.process.output().contains(token) && !server.process.output().contains("expired-token"));
}

//! Tests of the merge and the plan, through components of one or two objects.

use std::collections::{BTreeMap, BTreeSet};

use expect_test::expect;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Namespace, Secret},
};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    error::Result,
    resources::{
        Kind,
        full::{Resource, etcd::Etcd},
    },
    testing::seeded,
};

struct Fixed(&'static str, Vec<Desired>);

impl Component for Fixed {
    fn name(&self) -> &str {
        self.0
    }

    fn desired(&self, _: &LiveObjects) -> Result<Vec<Desired>> {
        Ok(self.1.clone())
    }
}

fn id(kind: Kind, name: &str) -> ObjectId {
    ObjectId { kind, name: name.into() }
}

fn one(kind: Kind, fields: Value) -> Fixed {
    Fixed("ours", vec![Desired::from_json(id(kind, "a"), fields)])
}

fn nothing() -> LiveObjects {
    LiveObjects::new("plane")
}

fn applied(component: &Fixed, live: &LiveObjects) -> LiveObjects {
    plan(component, live).unwrap().applied_to(live)
}

fn is_settled(component: &Fixed, live: &LiveObjects) -> bool {
    plan(component, live).unwrap().steps.is_empty()
}

/// Changes an object as another writer would.
fn edit(live: &mut LiveObjects, id: &ObjectId, change: impl FnOnce(&mut Value)) {
    let mut object = live.json(id).unwrap().clone();
    change(&mut object);
    live.set(id, Some(object));
}

/// Names with a value each. A Pod template has a label, a flag, a volume, a toleration and a sidecar for every one.
type Parts = BTreeMap<String, u8>;

fn any_parts(names: &'static str) -> impl Strategy<Value = Parts> {
    prop::collection::btree_map(names, 0..3_u8, 0..4)
}

fn push(list: &mut Value, item: Value) {
    if list.is_null() {
        *list = json!([]);
    }
    list.as_array_mut().unwrap().push(item);
}

fn add_parts(deployment: &mut Value, parts: &Parts) {
    let template = &mut deployment["spec"]["template"];
    for (name, value) in parts {
        template["metadata"]["labels"][name] = json!(value);
        let pod = &mut template["spec"];
        push(&mut pod["containers"][0]["args"], json!(format!("--{name}={value}")));
        push(&mut pod["volumes"], json!({"name": name, format!("source{value}"): {"name": name}}));
        push(&mut pod["tolerations"], json!({"key": name, "value": value}));
        push(&mut pod["containers"], json!({"name": name, "image": value}));
    }
}

fn deployment(parts: &Parts) -> Value {
    let template = json!({"metadata": {}, "spec": {"containers": [{"name": "main"}]}});
    let mut deployment = json!({"spec": {"template": template}});
    add_parts(&mut deployment, parts);
    deployment
}

fn deploying(parts: &Parts) -> Fixed {
    one(Deployment::KIND, deployment(parts))
}

fn template(live: &LiveObjects) -> Value {
    live.json(&id(Deployment::KIND, "a")).unwrap()["spec"]["template"].clone()
}

/// What a template holds, in whichever order.
fn contents(template: &Value) -> BTreeSet<String> {
    let pod = &template["spec"];
    let lists = [&pod["containers"][0]["args"], &pod["volumes"], &pod["tolerations"], &pod["containers"]];
    let items = lists.into_iter().filter_map(Value::as_array).flatten().filter(|item| item["name"] != "main");
    let labels = template["metadata"]["labels"].as_object().into_iter().flatten();
    items.map(Value::to_string).chain(labels.map(|(name, value)| format!("{name}={value}"))).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn after_any_history_an_object_has_what_we_want_now_and_what_others_added(
        first in any_parts("[a-d]"),
        theirs in any_parts("[w-z]"),
        later in prop::collection::vec(any_parts("[a-d]"), 1..4),
    ) {
        let mut live = applied(&deploying(&first), &nothing());
        edit(&mut live, &id(Deployment::KIND, "a"), |object| add_parts(object, &theirs));
        prop_assert!(is_settled(&deploying(&first), &live));
        for ours in &later {
            live = applied(&deploying(ours), &live);
            let mut expected = deployment(ours);
            add_parts(&mut expected, &theirs);
            prop_assert_eq!(contents(&template(&live)), contents(&expected["spec"]["template"]));
            prop_assert!(is_settled(&deploying(ours), &live));
        }
    }

    #[test]
    fn an_object_without_a_record_is_taken_over_with_its_template_unchanged(
        ours in any_parts("[a-d]"),
        theirs in any_parts("[w-z]"),
        is_reversed: bool,
    ) {
        let mut object = deployment(&ours);
        add_parts(&mut object, &theirs);
        // Earlier releases replaced a command line whole, so no other writer's flag has stayed in it.
        let pod = &mut object["spec"]["template"]["spec"];
        pod["containers"][0] = deployment(&ours)["spec"]["template"]["spec"]["containers"][0].clone();
        pod["dnsPolicy"] = "ClusterFirst".into();
        if is_reversed {
            pod.as_object_mut().unwrap().values_mut().filter_map(Value::as_array_mut).for_each(|list| list.reverse());
        }
        object["metadata"] = json!({"namespace": "plane", "name": "a"});
        let mut live = nothing();
        live.insert(&Deployment::KIND, object);

        let takeover = plan(&deploying(&ours), &live).unwrap();
        prop_assert_eq!(takeover.to_string(), "update the record of Deployment a\n");
        prop_assert_eq!(template(&takeover.applied_to(&live)), template(&live));
    }

    #[test]
    fn no_plan_and_no_record_holds_a_secret_value(
        versions in prop::collection::vec(prop::collection::btree_map("[a-c]", "private[0-2]", 0..3), 1..4),
    ) {
        let mut live = nothing();
        for data in versions {
            let component = one(Secret::KIND, json!({"data": data}));
            let plan = plan(&component, &live).unwrap();
            live = plan.applied_to(&live);
            let metadata = &live.json(&id(Secret::KIND, "a")).unwrap()["metadata"];
            let shown = format!("{plan} {plan:?} {live:?} {:?} {metadata}", component.1);
            prop_assert!(!shown.contains("private"), "{}", shown);
        }
    }
}

#[test]
fn a_plan_reads_as_text() {
    let secret = |name: &str| Desired::from_json(id(Secret::KIND, name), json!({"data": {"key": name}}));
    let with_args = |args: Value| {
        let container = json!({"name": "main", "args": args});
        Desired::from_json(id(Deployment::KIND, "a"), json!({"spec": {"containers": [container]}}))
    };
    let live = applied(&Fixed("ours", vec![secret("old"), with_args(json!(["--a=1", "--b=1"]))]), &nothing());
    let plan = plan(&Fixed("ours", vec![secret("new"), with_args(json!(["--a=2"]))]), &live).unwrap();
    expect![[r#"
        create Secret new
            data:
              key: (withheld)
            metadata:
              name: new
              namespace: plane
        update Deployment a
            /spec/containers/0/args/0: "--a=1" -> "--a=2"
            /spec/containers/0/args/1: "--b=1" -> (absent)
        prune Secret old
    "#]]
    .assert_eq(&plan.to_string());
}

#[test]
fn only_what_this_component_has_written_here_is_pruned() {
    let live = applied(&one(Secret::KIND, json!({})), &nothing());
    let empty = Fixed("ours", Vec::new());
    assert_eq!(plan(&empty, &live).unwrap().to_string(), "prune Secret a\n");
    assert!(is_settled(&Fixed("theirs", Vec::new()), &live));

    let disowning_edits: [fn(&mut Value); 5] = [
        |object| object["metadata"]["name"] = "copy".into(),
        |object| object["metadata"]["annotations"] = json!({}),
        |object| object["metadata"]["annotations"]["espalier.dev/applied"] = "damaged".into(),
        |object| object["metadata"]["labels"] = json!({}),
        |object| object["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into(),
    ];
    for disown in disowning_edits {
        let mut object = live.json(&id(Secret::KIND, "a")).unwrap().clone();
        disown(&mut object);
        let mut live = nothing();
        live.insert(&Secret::KIND, object);
        assert!(is_settled(&empty, &live));
    }

    let cluster_scoped = applied(&one(Namespace::KIND, json!({})), &nothing());
    let mut elsewhere = LiveObjects::new("another-plane");
    elsewhere.insert(&Namespace::KIND, cluster_scoped.json(&id(Namespace::KIND, "a")).unwrap().clone());
    assert!(is_settled(&empty, &elsewhere) && !is_settled(&empty, &cluster_scoped));
}

#[test]
fn repeated_flags_and_keys_keep_their_order() {
    let with = |args: Value, tolerations: Value| {
        one(Deployment::KIND, json!({"spec": {"template": {"args": args, "tolerations": tolerations}}}))
    };
    let effects = json!([{"key": "k", "effect": "NoSchedule"}, {"key": "k", "effect": "NoExecute"}]);
    let mut live = applied(&with(json!(["run", "--issuer=old"]), json!([effects[0]])), &nothing());
    edit(&mut live, &id(Deployment::KIND, "a"), |it| push(&mut it["spec"]["template"]["args"], "--theirs=1".into()));
    let live = applied(&with(json!(["run", "--issuer=new", "--issuer=old"]), effects.clone()), &live);
    let args = json!(["run", "--issuer=new", "--issuer=old", "--theirs=1"]);
    assert_eq!(template(&live), json!({"args": args, "tolerations": effects}));
}

#[test]
fn the_flags_of_others_do_not_outlive_the_image_that_they_were_added_for() {
    let with = |image: &str| one(Deployment::KIND, json!({"spec": {"template": {"image": image, "args": ["--a=1"]}}}));
    let mut live = applied(&with("v1"), &nothing());
    edit(&mut live, &id(Deployment::KIND, "a"), |it| push(&mut it["spec"]["template"]["args"], "--theirs=1".into()));
    assert!(is_settled(&with("v1"), &live));
    assert_eq!(template(&applied(&with("v2"), &live)), json!({"image": "v2", "args": ["--a=1"]}));
}

#[test]
fn an_empty_list_that_the_server_drops_is_not_written_again() {
    let component = one(Deployment::KIND, json!({"spec": {"volumes": [], "nodeSelector": {}}}));
    let mut live = applied(&component, &nothing());
    edit(&mut live, &id(Deployment::KIND, "a"), |object| object["spec"] = json!({}));
    assert!(is_settled(&component, &live));
}

#[test]
fn a_controller_is_asked_once_for_each_spec_and_occasion_whatever_a_webhook_overrides() {
    let etcd = id(Etcd::KIND, "a");
    let with = |replicas: i32, label: &str, occasion: &str| {
        let fields = json!({"metadata": {"labels": {"a": label}}, "spec": {"replicas": replicas, "size": 1}});
        Fixed("ours", vec![Desired::from_json(etcd.clone(), fields).reconciled_once_for(occasion)])
    };
    let mut live = nothing();
    for (component, expected) in
        [(with(1, "x", "1"), true), (with(1, "y", "1"), false), (with(3, "y", "1"), true), (with(3, "y", "2"), true)]
    {
        for expected in [expected, false] {
            live = applied(&component, &live);
            edit(&mut live, &etcd, |object| {
                let request =
                    object["metadata"]["annotations"].as_object_mut().unwrap().remove("gardener.cloud/operation");
                assert_eq!(request.is_some(), expected);
                object["spec"]["size"] = 2.into();
            });
        }
        live = applied(&component, &live);
        assert!(is_settled(&component, &live));
    }
}

//! Three clusters in memory, which take plans and write them down. Whatever a step waits for then happens.

use std::{collections::BTreeMap, fmt::Write, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    resources::{
        FromJson, Key, Kind,
        full::{
            self, Resource,
            extensions::EXTENSIONS,
            gardener::Shoot,
            resource_manager::{RENEW_ANNOTATION, TOKEN_REQUEST_LABELS},
        },
        json::{self, merged},
    },
    rules::{
        apply::LiveObjects,
        fencing::Timing,
        images::Vector,
        policy::ShootPolicy,
        rotation::phases,
        seed::marks,
        shoot::{
            attempt::Attempt,
            blueprint::Blueprint,
            fault::Blocker,
            flows::Step,
            inputs::Inputs,
            live_shoot::LiveShoot,
            pass::Pass,
            plan::{Action, Answer, Effect, Intent, Material, Next, Observed, Progress, Query, Selection, Site, Task},
            status, steps,
        },
    },
    testing::{items, text},
};

pub const NAMESPACE: &str = "shoot--dev--a";
/// The value of every key, credential and saved state.
pub const SECRET: &str = "confidential";
pub const PROJECT: &str = "garden-dev";

type Id = (Site, String, Key);
/// Runs between the planning of an action and its execution.
pub type Interference<'a> = dyn FnMut(&mut Clusters, Intent) + 'a;

pub struct Clusters {
    pub shared_namespaces: Vec<String>,
    objects: BTreeMap<Id, Value>,
    kinds: Vec<Kind>,
    now: Timestamp,
    plans: String,
}

impl Clusters {
    /// A garden with two Seeds, and a Shoot with one pool that is still to be created.
    pub fn new() -> Self {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let mut clusters = Self {
            shared_namespaces: Vec::new(),
            objects: BTreeMap::new(),
            kinds: Vec::new(),
            now,
            plans: String::new(),
        };
        let credentials = json!({"kind": "Secret", "namespace": PROJECT, "name": "cloud"});
        let seed = json!({
            "spec": {
                "provider": {"type": "cloud", "region": "north"},
                "backup": {"provider": "cloud", "credentialsRef": credentials},
                "dns": {"internal": {"type": "dns", "domain": "example.org", "credentialsRef": credentials}},
            },
            "status": {"conditions": [{"type": "GardenletReady", "status": "True"}]},
        });
        let machine = json!({"type": "small", "image": {"name": "os", "version": "1.0.0"}});
        let pool = json!({"name": "pool", "minimum": 1, "maximum": 2, "machine": machine});
        let shoot = json!({"spec": {
            "seedName": "a", "region": "north", "cloudProfile": {"name": "cloud"}, "credentialsBindingName": "cloud",
            "kubernetes": {"version": "1.34.3"}, "networking": {"type": "cni"},
            "provider": {"type": "cloud", "workers": [pool]},
        }});
        for (kind, namespace, name, object) in [
            ("Seed", "", "a", seed.clone()),
            ("Seed", "", "b", seed),
            ("CloudProfile", "", "cloud", json!({"spec": {"machineTypes": [{"name": "small", "cpu": "2"}]}})),
            ("Secret", PROJECT, "cloud", json!({"data": {"key": BASE64_STANDARD.encode(SECRET)}})),
            ("CredentialsBinding", PROJECT, "cloud", json!({"credentialsRef": credentials})),
            ("Shoot", PROJECT, "a", shoot),
        ] {
            clusters.put(Site::Garden, kind, namespace, name, object);
        }
        clusters
    }

    /// Does what controller `seed` would, for a control plane that exists.
    pub fn prepare_seed(&mut self) {
        let labelled = |label: &str| json!({"metadata": {"labels": {label: "true"}}});
        self.put(Site::Seed, "Namespace", "", "garden", labelled(marks::PREPARED_LABEL));
        let own = merged(self.find(Site::Seed, "Namespace", NAMESPACE).clone(), &labelled(marks::POLICIES_LABEL));
        self.put(Site::Seed, "Namespace", "", NAMESPACE, own);
    }

    /// Stores an object as an API server would, in place of any of that name.
    pub fn put(&mut self, site: Site, kind: &str, namespace: &str, name: &str, object: Value) {
        let id = (site, kind.to_owned(), Key::new(namespace, name));
        let earlier = self.objects.get(&id).unwrap_or(&Value::Null);
        let generation = earlier["metadata"]["generation"].as_i64().unwrap_or_default()
            + i64::from(earlier["spec"] != object["spec"]);
        let uid = format!("uid-of-{name}");
        let metadata = json!({"namespace": namespace, "name": name, "uid": uid, "generation": generation});
        self.objects.insert(id, merged(object, &json!({"metadata": metadata})));
    }

    pub fn find(&self, site: Site, kind: &str, name: &str) -> &Value {
        self.objects.iter().find(|(id, _)| id.0 == site && id.1 == kind && id.2.name == name).unwrap().1
    }

    pub fn remove(&mut self, site: Site, kind: &str, name: &str) {
        self.objects.retain(|id, _| id.0 != site || id.1 != kind || id.2.name != name);
    }

    pub fn patch_shoot(&mut self, patch: &Value) {
        self.put(Site::Garden, "Shoot", PROJECT, "a", merged(self.shoot().json, patch));
    }

    fn shoot(&self) -> LiveShoot {
        LiveShoot::from_json(&Shoot::KIND, self.find(Site::Garden, "Shoot", "a").clone()).unwrap()
    }

    fn edit_shoot(&mut self, edit: &dyn Fn(&mut Shoot)) {
        self.put(Site::Garden, "Shoot", PROJECT, "a", self.shoot().edited(edit));
    }

    fn blueprint(&mut self) -> Blueprint {
        self.now += Duration::from_hours(1);
        let shoot = self.shoot();
        let seed_name = shoot.view.seed_name().unwrap();
        let shared_namespaces = &self.shared_namespaces.clone();
        let inputs = Inputs {
            shoot: &shoot,
            seed_name,
            project: Some("dev".into()),
            registered: vec![],
            shared_namespaces,
            timing: Timing::of(&ShootPolicy::default()),
            now: self.now,
        };
        self.run(&|observed| inputs.gather_and_check(observed), &mut |_, _| {}).unwrap()
    }

    /// Changes the Shoot, runs the flow that follows to its end, and returns all plans.
    pub fn operate(&mut self, patch: &Value) -> String {
        self.patch_shoot(patch);
        let blueprint = self.blueprint();
        let now = self.now;
        self.edit_shoot(&|shoot| status::begin(shoot, blueprint.operation, false, now));
        self.edit_shoot(&|shoot| status::claim(shoot, &blueprint));
        let blueprint = Blueprint { shoot: self.shoot(), ..blueprint };
        let mut attempt = Attempt::new(blueprint.flow.graph(), |when| blueprint.applies(when), now);
        while let Some(&step) = attempt.runnable().first() {
            writeln!(self.plans, "== {step}").unwrap();
            let is_done = (0..8).any(|_| self.run_step(&blueprint, step, &mut |_, _| {}));
            assert!(is_done, "{}", self.plans);
            attempt.record(step, Ok(()), now);
        }
        self.edit_shoot(&|shoot| status::succeed(shoot, &blueprint, now));
        std::mem::take(&mut self.plans)
    }

    /// Takes a request for a rotation, and reconciles until the Shoot waits for its user. Returns the plans.
    pub fn rotate(&mut self, operation: &str) -> String {
        let now = self.now;
        self.edit_shoot(&|shoot| phases::take(shoot, &operation.parse().unwrap(), now));
        let mut plans = self.operate(&json!({}));
        if phases::completes_by_itself(&self.shoot().full) {
            self.edit_shoot(&|shoot| phases::carry_on(shoot, now));
            plans += &self.operate(&json!({}));
        }
        plans
    }

    /// Moves the clock forward.
    pub fn let_days_pass(&mut self, days: u64) {
        self.now += Duration::from_hours(24 * days);
    }

    /// The names of the Secrets on the seed that go into a backup.
    pub fn persistent_keys(&self) -> Vec<String> {
        let keys = self.objects.values().filter(|object| object["metadata"]["labels"]["persist"] == "true");
        keys.map(|key| json::key(key).name).collect()
    }

    /// Gives one step one pass, and returns its plans.
    pub fn run_alone(&mut self, step: Step, interference: &mut Interference<'_>) -> String {
        let blueprint = self.blueprint();
        self.run_step(&blueprint, step, interference);
        std::mem::take(&mut self.plans)
    }

    /// Gives one step all the passes of an attempt, and calls `prepare` before each. Returns the plans.
    pub fn run_to_the_end(&mut self, step: Step, prepare: &dyn Fn(&mut Self)) -> String {
        let blueprint = self.blueprint();
        for _ in 0..8 {
            prepare(self);
            self.run_step(&blueprint, step, &mut |_, _| {});
        }
        std::mem::take(&mut self.plans)
    }

    fn run_step(&mut self, blueprint: &Blueprint, step: Step, interference: &mut Interference<'_>) -> bool {
        let images = &Vector::built_in();
        let now = self.now;
        match self.run(&|observed| steps::plan(Pass { step, blueprint, images, observed, now }), interference) {
            Ok(()) => return true,
            Err(Blocker::Waiting(cause)) => writeln!(self.plans, "wait: {cause}").unwrap(),
            Err(Blocker::Fault(fault)) => writeln!(self.plans, "fail: {}", fault.description).unwrap(),
        }
        self.let_others_act();
        false
    }

    fn run<T>(
        &mut self,
        planner: &dyn Fn(&Observed) -> Progress<T>,
        interfere: &mut Interference<'_>,
    ) -> Result<T, Blocker> {
        let mut observed = Observed::default();
        loop {
            match planner(&observed) {
                Ok(result) => return Ok(result),
                Err(Next::Blocked(blocker)) => return Err(blocker),
                Err(Next::Observe(queries)) => {
                    for query in queries {
                        observed.note_answer(query.clone(), Ok(self.answer(&query)));
                    }
                }
                Err(Next::Act(actions)) => {
                    for action in actions {
                        write!(self.plans, "{action}").unwrap();
                        interfere(self, action.intent);
                        observed.note_effect(&action, Ok(self.act(&action)));
                    }
                }
            }
        }
    }

    fn answer(&self, query: &Query) -> Answer {
        let get = |site, kind: &Kind, key: Key| self.objects.get(&(site, kind.name.to_string(), key)).cloned();
        match query {
            Query::Object(it) => Answer::Objects(get(it.site, &it.kind, it.key.clone()).into_iter().collect()),
            Query::List(target, selection) => {
                let is_selected = |id: &Id, object: &Value| match selection {
                    Selection::All => id.2.namespace == target.key.namespace,
                    Selection::Labelled(selector) => selector
                        .split(',')
                        .filter_map(|it| it.split_once('='))
                        .all(|(l, v)| json::label(object, l) == v),
                    Selection::FirstPage(_) => true,
                    Selection::Fields(_) => false,
                };
                let of_kind = self.objects.iter().filter(|(id, _)| id.0 == target.site && id.1 == target.kind.name);
                Answer::Objects(of_kind.filter(|(id, it)| is_selected(id, it)).map(|(_, it)| it.clone()).collect())
            }
            Query::Component(target, component) => {
                let mut live = LiveObjects::new(&target.key.namespace);
                for id in component.desired(&live).unwrap().into_iter().map(|desired| desired.id) {
                    let namespace = if id.kind.namespaced { target.key.namespace.as_str() } else { "" };
                    live.set(&id, get(target.site, &id.kind, Key::new(namespace, &id.name)));
                }
                Answer::Component(live)
            }
            Query::Addresses(_) => Answer::Addresses(["192.0.2.2", "2001:db8::2"].map(|ip| ip.parse().unwrap()).into()),
            Query::IsGardenerApiServer => Answer::IsGardenerApiServer(false),
        }
    }

    fn act(&mut self, action: &Action) -> Effect {
        let target = &action.target;
        let id = (target.site, target.kind.name.to_string(), target.key.clone());
        let Key { namespace, name } = &target.key;
        self.kinds.push(target.kind.clone());
        match &action.task {
            Task::Store { before, .. } if before.as_ref() != self.objects.get(&id) => return Effect::Outdated,
            Task::Store { after, .. } => {
                let typed = merged(after.clone(), &full::empty_manifest(&target.kind));
                self.put(target.site, &id.1, namespace, name, typed);
                return Effect::Stored(self.objects.get(&id).cloned());
            }
            Task::Delete { before } if items(before, "/metadata/finalizers").is_empty() => {
                self.objects.retain(|it, _| *it != id && !(id.1 == "Namespace" && it.2.namespace == *name));
            }
            Task::Delete { before } => {
                let deleting = merged(before.clone(), &json!({"metadata": {"deletionTimestamp": self.now}}));
                self.objects.insert(id, deleting);
            }
            Task::Apply { component, plan } => {
                for step in &plan.steps {
                    let object = step.object.clone().unwrap();
                    self.put(target.site, &step.id.kind.name, &json::key(&object).namespace, &step.id.name, object);
                }
                let query = Query::Component(target.clone(), component.clone());
                let Answer::Component(live) = self.answer(&query) else { unreachable!() };
                return Effect::Applied(live);
            }
            Task::Generate(_) => {
                let secret = SECRET.into();
                return Effect::Generated(Material { certificate: format!("certificate of {name}"), secret });
            }
            Task::DeployMcm(_) => self.put(Site::Seed, "Deployment", namespace, name, json!({"spec": {"replicas": 1}})),
            Task::SaveState(_) => self.save_state(),
            Task::Rewrite => {}
        }
        Effect::Changed
    }

    fn save_state(&mut self) {
        let entry = |secret: &Value| {
            let Value::Object(metadata) = &secret["metadata"] else { unreachable!() };
            let data = json!({"data": secret["data"], "immutable": true, "type": "Opaque"});
            json!({"name": metadata["name"], "type": "secret", "labels": metadata["labels"], "data": data})
        };
        let keys: Value = self.objects.values().filter(|it| json::label(it, "persist") == "true").map(entry).collect();
        let extensions = json!([{"kind": "Infrastructure", "name": "a", "state": {"network": SECRET}}]);
        let state = json!({"spec": {"gardener": keys, "extensions": extensions}});
        self.put(Site::Garden, "ShootState", PROJECT, "a", state);
    }

    /// Plays Kubernetes, etcd-druid, gardener-resource-manager and the extensions.
    fn let_others_act(&mut self) {
        for ((_, kind, key), object) in self.objects.iter_mut().filter(|(id, _)| id.0 == Site::Seed) {
            if TOKEN_REQUEST_LABELS.iter().all(|(label, value)| json::label(object, label) == *value) {
                object["metadata"]["annotations"][RENEW_ANNOTATION] = "2100-01-01T00:00:00Z".into();
            }
            let count = &object["spec"]["replicas"];
            let holds = |r#type: &str| json!([{"type": r#type, "status": "True"}]);
            let is_extension = self.kinds.iter().any(|it| it.name == *kind && it.api_version == EXTENSIONS);
            let status = match (kind.as_str(), json::annotation(object, "gardener.cloud/operation")) {
                ("Service", _) => json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}),
                ("Deployment", _) => json!({"replicas": count, "updatedReplicas": count, "availableReplicas": count}),
                ("Etcd", _) => json!({"ready": true, "readyReplicas": count, "conditions": holds("AllMembersUpdated")}),
                ("ManagedResource", _) => json!({"conditions": holds("ResourcesApplied")}),
                ("EtcdOpsTask", _) => json!({"state": "Succeeded"}),
                ("EtcdCopyBackupsTask", _) => json!({"conditions": holds("Succeeded")}),
                (_, asked @ ("reconcile" | "restore" | "migrate")) if is_extension => {
                    let r#type = if asked == "migrate" { "Migrate" } else { "Reconcile" };
                    let last = json!({"type": r#type, "state": "Succeeded", "lastUpdateTime": self.now});
                    let is_boot_config = text(object, "/spec/purpose") == "provision";
                    let user_data = is_boot_config.then(|| json!({"secretRef": {"name": format!("of-{}", key.name)}}));
                    json!({"lastOperation": last, "cloudConfig": user_data})
                }
                _ => continue,
            };
            let status = json::with(status, "observedGeneration", object["metadata"]["generation"].clone());
            let answer = json!({"metadata": {"annotations": {"gardener.cloud/operation": null}}, "status": status});
            *object = merged(object.take(), &answer);
        }
    }
}

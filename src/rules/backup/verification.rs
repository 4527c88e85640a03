//! Whether a restore from a backup would work. No flaw quotes a value.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::content::{Content, MACHINE_STATE};
use crate::{pki, resources::json, rules::machine_state::MachineState};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// Empty for the backup as a whole.
    pub entry: String,
    pub problem: String,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub flaws: Vec<Flaw>,
    /// How many of each were checked.
    pub authorities: usize,
    pub references: usize,
    pub machines: usize,
}

pub fn verify(content: &Content, max_unpacked_bytes: u32, now: Timestamp) -> Report {
    let mut report = Report::default();
    if content.secret_count() == 0 {
        report.flag("", "it holds no Secret");
    }
    for (name, secret) in content.secrets() {
        report.check_secret(&format!("secret {name}"), &secret, now);
    }
    for (name, entry) in content.entries() {
        for resource in json::items(entry, "/resources") {
            report.check_reference(&name, resource.get("resourceRef").unwrap_or(&Value::Null), content);
        }
    }
    if content.machine_holders().count() > 1 {
        report.flag(MACHINE_STATE, "a Worker's state has the machines too, and Gardener's restore fails on both");
    }
    match content.machines(max_unpacked_bytes) {
        Ok(machines) => report.check_machines(&machines),
        Err(error) => report.flag(MACHINE_STATE, error.to_string()),
    }
    report
}

impl Report {
    pub fn flag(&mut self, entry: &str, problem: impl Into<String>) {
        self.flaws.push(Flaw { entry: entry.to_owned(), problem: problem.into() });
    }

    fn check_secret(&mut self, entry: &str, secret: &Value, now: Timestamp) {
        let has = |name: &str| json::member(secret, &format!("/data/{name}")).is_some();
        if json::member(secret, "/data").is_none() {
            return self.flag(entry, "it has no data, and Gardener's restore fails on that");
        }
        // A certificate's Secret has its CA too, without the key.
        if !has("ca.key") && (!has("ca.crt") || has("tls.crt")) {
            return;
        }
        self.authorities += 1;
        let [certificate, key] = ["ca.crt", "ca.key"].map(|name| json::secret_value(secret, name).unwrap_or_default());
        match pki::end_of_pair(&certificate, &key) {
            Ok(end) if end < now => self.flag(entry, format!("its certificate has expired, at {end}")),
            Ok(_) => {}
            Err(problem) => self.flag(entry, problem),
        }
    }

    fn check_reference(&mut self, entry: &str, reference: &Value, content: &Content) {
        self.references += 1;
        if content.resource(reference).is_none() {
            let [kind, name] = ["/kind", "/name"].map(|field| json::text(reference, field));
            self.flag(entry, format!("it names {kind} {name}, which is not saved"));
        }
    }

    fn check_machines(&mut self, machines: &MachineState) {
        let (mut names, mut ids) = (BTreeSet::new(), BTreeSet::new());
        for deployment in machines.deployments() {
            let (saved, wanted) = (deployment.machines.len(), deployment.replicas as usize);
            if saved < wanted {
                let entry = format!("MachineDeployment {}", deployment.name);
                self.flag(&entry, format!("only {saved} of its {wanted} machines are saved"));
            }
            for machine in deployment.machines {
                let [name, id] = ["/metadata/name", "/spec/providerID"].map(|field| json::text(machine, field));
                if !names.insert(name) {
                    self.flag(&format!("Machine {name}"), "it is saved more than once");
                } else if !id.is_empty() && !ids.insert(id) {
                    self.flag(&format!("Machine {name}"), "another Machine has the same provider ID");
                }
            }
        }
        self.machines = names.len();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        pki::{Algorithm, Pair},
        rules::backup::samples::{content, secret, worker},
    };

    #[test]
    fn each_kind_of_flaw_is_found_alone() {
        let authority = |algorithm, until: &str| Pair::authority("ca", algorithm, until.parse().unwrap()).unwrap();
        let (rsa, ecdsa) =
            (authority(Algorithm::Rsa, "2900-01-01T00:00:00Z"), authority(Algorithm::Ecdsa, "2900-01-01T00:00:00Z"));
        let expired = authority(Algorithm::Ecdsa, "2700-01-01T00:00:00Z");
        let ca = |certificate: &Pair, key: &Pair| {
            secret("ca", &[("ca.crt", &certificate.certificate), ("ca.key", &key.key)])
        };
        let reference = json!({"apiVersion": "v1", "kind": "Secret", "name": "state"});
        let good = json!({
            "gardener": [ca(&rsa, &rsa), ca(&ecdsa, &ecdsa), secret("leaf", &[("ca.crt", "a"), ("tls.crt", "b")])],
            "extensions": [worker(2, &[("a", "1"), ("b", "2")]), {"kind": "Extension", "resources": [{"resourceRef": reference}]}],
            "resources": [json::with(reference.clone(), "data", json!({}))],
        });
        let verified = |patch: &Value| {
            verify(&content(&json::merged(good.clone(), patch)), 1000, "2800-01-01T00:00:00Z".parse().unwrap())
        };
        let report = verified(&json!({}));
        assert_eq!((report.flaws, report.authorities, report.references, report.machines), (vec![], 2, 1, 2));

        let packed = |data: Value| json!([ca(&rsa, &rsa), {"type": MACHINE_STATE, "data": data}]);
        for (patch, expected) in [
            (json!({"gardener": []}), "no Secret"),
            (json!({"gardener": [ca(&rsa, &ecdsa)]}), "does not match"),
            (json!({"gardener": [ca(&expired, &ecdsa)]}), "does not match"),
            (json!({"gardener": [ca(&expired, &expired)]}), "has expired"),
            (json!({"gardener": [secret("ca", &[("ca.crt", &rsa.certificate)])]}), "no private key"),
            (json!({"gardener": [secret("ca", &[("ca.crt", "a"), ("ca.key", &rsa.key)])]}), "no certificate"),
            (json!({"gardener": [{"name": "a", "type": "secret", "data": {"type": "Opaque"}}]}), "no data"),
            (json!({"resources": [reference]}), "Secret state, which is not saved"),
            (json!({"extensions": [worker(2, &[("a", "1")])]}), "only 1 of its 2"),
            (json!({"extensions": [worker(1, &[("a", "1"), ("a", "1")])]}), "more than once"),
            (json!({"extensions": [worker(2, &[("a", "1"), ("b", "1")])]}), "same provider ID"),
            (json!({"gardener": packed(json!({}))}), "machines too"),
            (json!({"gardener": packed(json!({"state": "x"})), "extensions": []}), "must hold a machine state"),
        ] {
            let flaws = verified(&patch).flaws;
            assert!(matches!(&flaws[..], [only] if only.problem.contains(expected)), "{expected}: {flaws:?}");
        }
    }
}

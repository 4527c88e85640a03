//! Whether a restore from a backup would work. No flaw quotes a value.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    content::{Content, extension_label},
    secret::SavedSecret,
};
use crate::{
    pki,
    resources::full::{extensions::ResourceReference, shoot_state::MACHINE_STATE},
    rules::machine_state::{MachineIdentity, MachineState},
};

/// One reason why a restore would fail, or would restore less than it should.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// Empty for the backup as a whole.
    pub entry: String,
    pub problem: String,
}

/// What verification found, and how much it looked at.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub flaws: Vec<Flaw>,
    /// How many of each were checked.
    pub authorities: usize,
    pub references: usize,
    pub machines: usize,
}

/// Checks every CA, reference and machine in a backup.
pub fn verify(content: &Content, max_unpacked_bytes: u32, now: Timestamp) -> Report {
    let mut report = Report::default();
    if content.secret_count() == 0 {
        report.flag("", "it holds no Secret");
    }
    for secret in content.saved_secrets() {
        report.check_secret(&secret, now);
    }
    for extension in &content.spec().extensions {
        for resource in extension.resources.iter().flatten() {
            report.check_reference(&extension_label(extension), &resource.resource_ref, content);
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
    /// Adds a flaw.
    pub fn flag(&mut self, entry: &str, problem: impl Into<String>) {
        self.flaws.push(Flaw { entry: entry.to_owned(), problem: problem.into() });
    }

    fn check_secret(&mut self, secret: &SavedSecret<'_>, now: Timestamp) {
        let entry = &format!("secret {}", secret.name);
        let has = |key: &str| secret.encoded_value(key).is_some();
        if secret.is_damaged {
            return self.flag(entry, "it is in no known format");
        }
        if secret.payload.data.is_none() {
            return self.flag(entry, "it has no data, and Gardener's restore fails on that");
        }
        // A certificate's Secret has its CA too, without the key.
        if !has("ca.key") && (!has("ca.crt") || has("tls.crt")) {
            return;
        }
        self.authorities += 1;
        let certificate = secret.value("ca.crt").unwrap_or_default();
        let key = secret.value("ca.key").unwrap_or_default();
        match pki::end_of_pair(&certificate, &key) {
            Ok(end) if end < now => self.flag(entry, format!("its certificate has expired, at {end}")),
            Ok(_) => {}
            Err(problem) => self.flag(entry, problem),
        }
    }

    fn check_reference(&mut self, entry: &str, reference: &ResourceReference, content: &Content) {
        self.references += 1;
        if content.saved_resource(reference).is_none() {
            let ResourceReference { kind, name, .. } = reference;
            self.flag(entry, format!("it names {kind} {name}, which is not saved"));
        }
    }

    fn check_machines(&mut self, machines: &MachineState) {
        let mut names = BTreeSet::new();
        let mut ids = BTreeSet::new();
        for deployment in machines.deployments() {
            let saved = deployment.machines.len();
            let wanted = deployment.replicas as usize;
            if saved < wanted {
                let entry = format!("MachineDeployment {}", deployment.name);
                self.flag(&entry, format!("only {saved} of its {wanted} machines are saved"));
            }
            for machine in deployment.machines {
                let MachineIdentity { name, provider_id } = MachineIdentity::read(machine);
                if !names.insert(name) {
                    self.flag(&format!("Machine {name}"), "it is saved more than once");
                } else if !provider_id.is_empty() && !ids.insert(provider_id) {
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
        resources::json,
        rules::backup::samples::{content, secret, worker},
    };
    use serde_json::Value;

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
            "extensions": [
                worker(2, &[("a", "1"), ("b", "2")]),
                {"kind": "Extension", "resources": [{"resourceRef": reference}]},
            ],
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

//! Which certificate requests are a gardenlet's.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use k8s_openapi::api::{
    certificates::v1::{CertificateSigningRequest, CertificateSigningRequestCondition},
    core::v1::Secret,
};
use x509_parser::{
    certification_request::X509CertificationRequest, extensions::ParsedExtension, pem::parse_x509_pem,
    prelude::FromDer, x509::AttributeTypeAndValue,
};

use crate::resources::{Key, full::Time, gardener::conditions::Status, kubernetes::Csr};

const SIGNER: &str = "kubernetes.io/kube-apiserver-client";
const USAGES: [&str; 3] = ["client auth", "digital signature", "key encipherment"];
const SHOOT_PREFIXES: [&str; 2] = ["gardener.cloud:system:shoot:", "gardener.cloud:gardenadm:shoot:"];

/// The gardenlet that a certificate would be for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gardenlet {
    Seed,
    SelfHostedShoot(Key),
}

impl Gardenlet {
    /// The subresource of CertificateSigningRequests that the requester needs the right to create.
    pub fn subresource(&self) -> &'static str {
        match self {
            Self::Seed => "seedclient",
            Self::SelfHostedShoot(_) => "shootclient",
        }
    }
}

/// Why a request is not this controller's to decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Skip {
    #[strum(to_string = "the request is decided")]
    Decided,
    #[strum(to_string = "the request is not for a client certificate of the garden")]
    OtherPurpose,
    #[strum(to_string = "the request has alternative names or an unusual subject")]
    UnusualSubject,
    #[strum(to_string = "the request is not for a gardenlet")]
    OtherClient,
}

/// The reasons of this controller's Events, and of the conditions that it writes.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    AutoApproved,
    RequestDenied,
    RequesterNotAuthorized,
}

/// The answer to a request, named as its condition is. A requester who lacks the right gets none, as it may come yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Decision {
    Approved,
    Denied,
}

impl Decision {
    /// The reason that the condition and the Event give.
    pub fn reason(self) -> Reason {
        match self {
            Self::Approved => Reason::AutoApproved,
            Self::Denied => Reason::RequestDenied,
        }
    }

    /// The message that the condition and the Event give.
    pub fn message(self) -> &'static str {
        match self {
            Self::Approved => "The requester may ask for a gardenlet's certificate.",
            Self::Denied => "The requester is no bootstrap token of this Shoot.",
        }
    }

    /// Adds the decision to the request's conditions.
    pub fn record(self, request: &mut CertificateSigningRequest, now: Timestamp) {
        let conditions = request.status.get_or_insert_default().conditions.get_or_insert_default();
        conditions.push(CertificateSigningRequestCondition {
            type_: self.to_string(),
            status: Status::True.to_string(),
            reason: Some(self.reason().as_ref().to_owned()),
            message: Some(self.message().to_owned()),
            last_update_time: Some(Time(now)),
            last_transition_time: None,
        });
    }
}

/// The gardenlet that an open request is for.
pub fn recognize(csr: &Csr) -> Result<Gardenlet, Skip> {
    let Csr { spec, status, .. } = csr;
    let is_decided = status.conditions.iter().any(|it| matches!(it.r#type.as_str(), "Approved" | "Denied" | "Failed"));
    if is_decided || !status.certificate.is_empty() {
        return Err(Skip::Decided);
    }
    let has_usages = USAGES.iter().all(|usage| spec.usages.iter().any(|it| it == usage))
        && spec.usages.iter().all(|usage| USAGES.contains(&usage.as_str()));
    if spec.signer_name != SIGNER || !has_usages {
        return Err(Skip::OtherPurpose);
    }
    let (organization, name) = subject(&spec.request).ok_or(Skip::UnusualSubject)?;
    let shoot = SHOOT_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)?.split_once(':'));
    match (organization.as_str(), shoot) {
        ("gardener.cloud:system:seeds", _) if name.starts_with("gardener.cloud:system:seed:") => Ok(Gardenlet::Seed),
        ("gardener.cloud:system:shoots", Some((namespace, name))) => {
            Ok(Gardenlet::SelfHostedShoot(Key::new(namespace, name)))
        }
        _ => Err(Skip::OtherClient),
    }
}

/// The one organisation and the one common name of a request that has no alternative names.
fn subject(request: &str) -> Option<(String, String)> {
    fn only<'a>(mut values: impl Iterator<Item = &'a AttributeTypeAndValue<'a>>) -> Option<String> {
        let first = values.next()?.as_str().ok()?;
        values.next().is_none().then(|| first.to_owned())
    }
    let text = BASE64_STANDARD.decode(request).ok()?;
    let pem = parse_x509_pem(&text).ok().map(|(_, pem)| pem).filter(|pem| pem.label == "CERTIFICATE REQUEST")?;
    // Parsers differ in which block they take, so there must be no choice.
    if text.windows(5).filter(|window| window == b"BEGIN").count() > 1 {
        return None;
    }
    let (_, request) = X509CertificationRequest::from_der(&pem.contents).ok()?;
    let mut extensions = request.requested_extensions().into_iter().flatten();
    if extensions
        .any(|it| matches!(it, ParsedExtension::SubjectAlternativeName(_) | ParsedExtension::ParseError { .. }))
    {
        return None;
    }
    let subject = &request.certification_request_info.subject;
    Some((only(subject.iter_organization())?, only(subject.iter_common_name())?))
}

/// The Secret of the bootstrap token that made the request, if one did.
pub fn bootstrap_token(csr: &Csr) -> Option<Key> {
    let id = csr.spec.username.strip_prefix("system:bootstrap:")?;
    let is_bootstrapper = csr.spec.groups.iter().any(|group| group == "system:bootstrappers");
    is_bootstrapper.then(|| Key::new("kube-system", format!("bootstrap-token-{id}")))
}

/// Whether a bootstrap token was issued for this Shoot.
pub fn is_issued_for(token: &Secret, shoot: &Key) -> bool {
    let description = token.data.as_ref().and_then(|data| data.get("description"));
    description.is_some_and(|description| names_shoot(&String::from_utf8_lossy(&description.0), shoot))
}

/// Whether a token's description, in either of Gardener's forms, names this Shoot.
fn names_shoot(description: &str, shoot: &Key) -> bool {
    let named_after = |marker| description.split_once(marker)?.1.split_whitespace().next();
    let gardenlet = format!("{}/self-hosted-shoot-{}.", shoot.namespace, shoot.name);
    named_after("connecting the self-hosted Shoot ") == Some(&shoot.to_string())
        || named_after("v1alpha1.Gardenlet resource ") == Some(&gardenlet)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair, SanType};
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        resources::json::merged,
        testing::{seeded, view},
    };

    const SEEDS: &str = "gardener.cloud:system:seeds";
    const SEED: &str = "gardener.cloud:system:seed:eu";

    fn pem(organization: &str, name: &str, alternative: Option<SanType>) -> String {
        let mut params = CertificateParams::default();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::OrganizationName, organization);
        params.distinguished_name.push(DnType::CommonName, name);
        params.subject_alt_names.extend(alternative);
        params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap()
    }

    fn client(pem: &str, patch: &Value) -> Option<Gardenlet> {
        let spec = json!({"request": BASE64_STANDARD.encode(pem), "signerName": SIGNER, "usages": USAGES});
        recognize(&view(merged(json!({"spec": spec}), patch))).ok()
    }

    #[test]
    fn only_a_plain_gardenlet_request_is_recognized() {
        let good = pem(SEEDS, SEED, None);
        let as_is = json!({});
        assert_eq!(client(&good, &as_is), Some(Gardenlet::Seed));
        assert_eq!(
            client(&pem("gardener.cloud:system:shoots", "gardener.cloud:gardenadm:shoot:a:b", None), &as_is),
            Some(Gardenlet::SelfHostedShoot(Key::new("a", "b")))
        );
        for other in [
            pem("system:masters", SEED, None),
            pem(SEEDS, "admin", None),
            pem(SEEDS, "gardener.cloud:system:shoot:a:b", None),
            pem(SEEDS, SEED, Some(SanType::DnsName("a.example".try_into().unwrap()))),
            pem(SEEDS, SEED, Some(SanType::URI("spiffe://a".try_into().unwrap()))),
            format!("{good}{}", pem("system:masters", "admin", None)),
            good.replace("CERTIFICATE REQUEST", "CERTIFICATE"),
        ] {
            assert_eq!(client(&other, &as_is), None, "{other}");
        }
        for patch in [
            json!({"spec": {"signerName": "example.com/other"}}),
            json!({"spec": {"usages": ["client auth"]}}),
            json!({"spec": {"usages": ["client auth", "digital signature", "key encipherment", "server auth"]}}),
            json!({"status": {"conditions": [{"type": "Denied"}]}}),
            json!({"status": {"certificate": "eA=="}}),
        ] {
            assert_eq!(client(&good, &patch), None, "{patch}");
        }
    }

    #[test]
    fn a_token_is_for_exactly_one_shoot() {
        let shoot = Key::new("garden", "a");
        let own = "Used for connecting the self-hosted Shoot garden/a to Gardener";
        let deployed =
            "A token for seedmanagement.gardener.cloud/v1alpha1.Gardenlet resource garden/self-hosted-shoot-a.";
        assert!(names_shoot(own, &shoot) && names_shoot(deployed, &shoot));
        assert!(!names_shoot(&own.replace("/a", "/ab"), &shoot) && !names_shoot("garden/a", &shoot));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_bytes_are_no_request(bytes in any::<Vec<u8>>()) {
            let body = BASE64_STANDARD.encode(bytes);
            let pem = format!("-----BEGIN CERTIFICATE REQUEST-----\n{body}\n-----END CERTIFICATE REQUEST-----\n");
            prop_assert_eq!(client(&pem, &json!({})), None);
        }
    }
}

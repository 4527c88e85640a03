//! Keys and certificates. The types hold private keys, so they have no `Debug`.

use std::time::{Duration, SystemTime};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, PKCS_RSA_SHA256, PublicKeyData, RsaKeySize,
};
use tower::BoxError;
use x509_parser::{der_parser::parse_der, parse_x509_certificate};

use crate::error::{Error, Result};

/// For a server whose clock is behind ours.
const BACKDATE: Duration = Duration::from_mins(1);

/// The type of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// P-256. With any other curve, an older etcd spends a tenth of a second on each connection.
    Ecdsa,
    /// 3072 bits. Making one can take a second.
    Rsa,
    /// 4096 bits. Making one can take several seconds.
    LargeRsa,
}

/// A certificate and its private key, both in PEM.
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

/// Whom a certificate names.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Holder {
    pub name: String,
    pub group: Option<&'static str>,
    /// Names and addresses. With any, it may serve as well as be a client.
    pub hosts: Vec<String>,
}

impl Holder {
    /// The holder of a certificate that cannot serve.
    pub fn client(name: &str, group: Option<&'static str>) -> Self {
        Self { name: name.into(), group, hosts: Vec::new() }
    }
}

impl Pair {
    /// Makes a self-signed CA.
    pub fn authority(name: &str, algorithm: Algorithm, until: Timestamp) -> Result<Self> {
        let make = || {
            let key = generate(algorithm)?;
            let mut params = params(&Holder::client(name, None), until)?;
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.key_usages.extend([KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign]);
            Ok(Self { certificate: params.self_signed(&key)?.pem(), key: encode(&key, algorithm)? })
        };
        explained(&format!("the CA {name}"), make())
    }

    /// Makes a new key, and a certificate for it that this CA signs.
    pub fn sign(&self, holder: &Holder, until: Timestamp) -> Result<Self> {
        let make = || {
            // A parser's error can quote a line of the key.
            let own_key = KeyPair::from_pem(&self.key).map_err(|_| "its CA's key is no private key in PEM")?;
            let issuer = Issuer::from_ca_cert_pem(&self.certificate, own_key)?;
            let key = generate(Algorithm::Ecdsa)?;
            let mut params = params(holder, until)?;
            params.use_authority_key_identifier_extension = true;
            params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
            params
                .extended_key_usages
                .extend((!holder.hosts.is_empty()).then_some(ExtendedKeyUsagePurpose::ServerAuth));
            Ok(Self { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
        };
        explained(&format!("a certificate for {}", holder.name), make())
    }
}

/// Makes a private key, in PEM.
pub fn private_key(algorithm: Algorithm) -> Result<String> {
    explained("a key", generate(algorithm).and_then(|key| encode(&key, algorithm)))
}

/// When a certificate expires, if the key is its own. Both are in PEM. The error quotes neither.
pub fn end_of_pair(certificate: &[u8], key: &[u8]) -> Result<Timestamp, &'static str> {
    const NO_CERTIFICATE: &str = "it has no certificate that can be read";
    let pem = pem::parse(certificate).map_err(|_| NO_CERTIFICATE)?;
    let (_, certificate) = parse_x509_certificate(pem.contents()).map_err(|_| NO_CERTIFICATE)?;
    let key = KeyPair::from_pem(&String::from_utf8_lossy(key)).map_err(|_| "it has no private key that can be read")?;
    if *certificate.public_key().subject_public_key.data != *key.public_key_raw() {
        return Err("its key does not match its certificate");
    }
    Ok(Timestamp::from_second(certificate.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX))
}

/// The `kid` by which Kubernetes names this key in the header of a token that it has signed.
pub fn key_id(private_key: &str) -> Result<String> {
    // A parser's error can quote a line of the key.
    let key = KeyPair::from_pem(private_key).map_err(|_| "it is no private key in PEM".into());
    let public_key = explained("the ID of a key", key)?.subject_public_key_info();
    Ok(BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, &public_key)))
}

/// Makes a symmetric key.
pub fn random_bytes() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    explained("a key", aws_lc_rs::rand::fill(&mut bytes).map(|()| bytes).map_err(Into::into))
}

/// The line for `authorized_keys` that lets in whoever has this RSA key.
pub fn ssh_public_key(private_key: &str) -> Result<String> {
    let make = || {
        // A parser's error can quote a line of the key.
        let key = KeyPair::from_pem(private_key).map_err(|_| "it is no private key in PEM")?;
        let (_, public) = parse_der(key.public_key_raw())?;
        let [modulus, exponent] = public.as_sequence()?.as_slice() else { return Err("it is no RSA key".into()) };
        let mut blob = Vec::new();
        for field in [b"ssh-rsa", exponent.as_slice()?, modulus.as_slice()?] {
            blob.extend(u32::try_from(field.len())?.to_be_bytes());
            blob.extend(field);
        }
        Ok(format!("ssh-rsa {}", BASE64_STANDARD.encode(blob)))
    };
    explained("a public key for SSH", make())
}

fn params(Holder { name, group, hosts }: &Holder, until: Timestamp) -> Result<CertificateParams, BoxError> {
    let mut params = CertificateParams::new(hosts.clone())?;
    params.distinguished_name = DistinguishedName::new();
    if let Some(group) = group {
        params.distinguished_name.push(DnType::OrganizationName, *group);
    }
    params.distinguished_name.push(DnType::CommonName, name);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.not_before = (SystemTime::now() - BACKDATE).into();
    params.not_after = SystemTime::from(until).into();
    Ok(params)
}

fn generate(algorithm: Algorithm) -> Result<KeyPair, BoxError> {
    Ok(match algorithm {
        Algorithm::Ecdsa => KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256),
        Algorithm::Rsa => KeyPair::generate_rsa_for(&PKCS_RSA_SHA256, RsaKeySize::_3072),
        Algorithm::LargeRsa => KeyPair::generate_rsa_for(&PKCS_RSA_SHA256, RsaKeySize::_4096),
    }?)
}

/// Gardener reads an RSA key only as PKCS #1, which is the third member of its PKCS #8 form.
fn encode(key: &KeyPair, algorithm: Algorithm) -> Result<String, BoxError> {
    if algorithm == Algorithm::Ecdsa {
        return Ok(key.serialize_pem());
    }
    let (_, whole) = parse_der(key.serialized_der())?;
    let inner = whole.as_sequence()?.get(2).ok_or("its form is unknown")?.as_slice()?;
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    Ok(pem::encode_config(&pem::Pem::new("RSA PRIVATE KEY", inner), config))
}

fn explained<T>(what: &str, result: Result<T, BoxError>) -> Result<T> {
    result.map_err(|error| Error::internal(format!("cannot make {what}: {error}")).caused_by(error))
}

#[cfg(test)]
mod tests {
    use x509_parser::pem::parse_x509_pem;

    use super::*;

    #[test]
    fn a_ca_of_either_kind_signs_from_its_stored_form() {
        let until = "2040-01-01T00:00:00Z".parse().unwrap();
        for (algorithm, label) in [(Algorithm::Rsa, "BEGIN RSA PRIVATE KEY"), (Algorithm::Ecdsa, "BEGIN PRIVATE KEY")] {
            let ca = Pair::authority("ca", algorithm, until).unwrap();
            assert!(ca.key.contains(label));
            let leaf = ca.sign(&Holder::client("a, O=system:masters", Some("users")), until).unwrap();
            let [ca, leaf] = [ca, leaf].map(|pair| parse_x509_pem(pair.certificate.as_bytes()).unwrap().1);
            let [ca, leaf] = [&ca, &leaf].map(|pem| pem.parse_x509().unwrap());
            leaf.verify_signature(Some(ca.public_key())).unwrap();
            let groups: Vec<_> = leaf.subject().iter_organization().map(|it| it.as_str().unwrap()).collect();
            assert_eq!((groups, leaf.validity().not_after.timestamp()), (vec!["users"], until.as_second()));
        }
    }
}

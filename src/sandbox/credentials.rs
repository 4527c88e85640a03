//! The sandbox's keys and tokens. They are made once, and kept across restarts.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    PKCS_ECDSA_P256_SHA256, date_time_ymd,
};
use serde_json::json;

use super::{
    LOCAL,
    directory::{self, Directory},
};
use crate::pki;

pub const CA: &str = "pki/ca.crt";
/// For etcd and the API server, as servers and as each other's clients.
pub const CERTIFICATE: &str = "pki/loopback.crt";
pub const KEY: &str = "pki/loopback.key";
pub const SERVICE_ACCOUNT_KEY: &str = "pki/service-account.key";
pub const SERVICE_ACCOUNT_PUBLIC_KEY: &str = "pki/service-account.pub";
pub const TOKENS: &str = "pki/tokens.csv";

pub fn ensure(dir: &Directory) -> Result<()> {
    // The token is written last, so a start that was interrupted here is simply repeated.
    if dir.path(directory::TOKEN).exists() {
        return Ok(());
    }
    // For the curve, see `pki::Algorithm`.
    let new_key = || KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256);
    let mut ca = certificate("espalier-sandbox-ca", &[])?;
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;
    let mut loopback = certificate("espalier-sandbox", &["127.0.0.1", "localhost"])?;
    loopback.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    loopback.use_authority_key_identifier_extension = true;
    let (key, service_account_key) = (new_key()?, new_key()?);
    let token = hex::encode(pki::random_bytes()?);

    for (name, text) in [
        (CA, ca.pem()),
        (CERTIFICATE, loopback.signed_by(&key, &ca)?.pem()),
        (KEY, key.serialize_pem()),
        (SERVICE_ACCOUNT_KEY, service_account_key.serialize_pem()),
        (SERVICE_ACCOUNT_PUBLIC_KEY, service_account_key.public_key_pem()),
        (TOKENS, format!("{token},admin,admin,system:masters\n")),
        (directory::TOKEN, token),
    ] {
        dir.write(name, &text)?;
    }
    Ok(())
}

fn certificate(name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    params.distinguished_name.push(DnType::CommonName, name);
    // A sandbox must open however long it has lain.
    params.not_after = date_time_ymd(2099, 12, 31);
    Ok(params)
}

/// Returns the seed's. The garden and the seed `local` are one cluster, so their kubeconfigs are the same.
pub fn write_kubeconfigs(dir: &Directory, seed: &str, server: &str) -> Result<PathBuf> {
    let read = |name| {
        fs::read_to_string(dir.path(name))
            .with_context(|| format!("cannot read the sandbox's {name}; start afresh with --reset"))
    };
    let kubeconfig = serde_saphyr::to_string(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "sandbox", "cluster": {
            "server": server,
            "certificate-authority-data": BASE64_STANDARD.encode(read(CA)?),
        }}],
        "users": [{"name": "admin", "user": {"token": read(directory::TOKEN)?.trim()}}],
        "contexts": [{"name": "espalier-sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
        "current-context": "espalier-sandbox",
    }))?;
    if seed == LOCAL {
        dir.write(directory::KUBECONFIG, &kubeconfig)?;
    }
    dir.write(&format!("{}/{seed}.kubeconfig", directory::SEEDS), &kubeconfig)
}

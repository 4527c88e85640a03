//! The sandbox's keys and tokens. They are made once, and kept across restarts.

use std::path::PathBuf;

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    PKCS_ECDSA_P256_SHA256, date_time_ymd,
};

use super::{
    directory::{self, CONTEXT, Directory},
    names::LOCAL,
};
use crate::{pki, resources::full};

pub const CA: &str = "pki/ca.crt";
pub const CERTIFICATE: &str = directory::CERTIFICATE;
pub const KEY: &str = "pki/loopback.key";
pub const SERVICE_ACCOUNT_KEY: &str = "pki/service-account.key";
pub const SERVICE_ACCOUNT_PUBLIC_KEY: &str = "pki/service-account.pub";
pub const TOKENS: &str = "pki/tokens.csv";

/// Makes the keys, the certificates and the token, unless the directory has them.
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
    let key = new_key()?;
    let service_account_key = new_key()?;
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

/// Writes the administrator's kubeconfig for a seed, and returns its path.
///
/// The garden and the seed `local` are one cluster, so that seed's kubeconfig is written as the garden's too.
pub fn write_kubeconfigs(dir: &Directory, seed: &str, server: &str) -> Result<PathBuf> {
    let cluster = Cluster {
        server: Some(server.to_owned()),
        certificate_authority_data: Some(BASE64_STANDARD.encode(dir.read(CA)?)),
        ..Cluster::default()
    };
    let user = AuthInfo { token: Some(dir.read(directory::TOKEN)?.trim().into()), ..AuthInfo::default() };
    let context = Context { cluster: "sandbox".into(), user: Some("admin".into()), ..Context::default() };
    let kubeconfig = Kubeconfig {
        api_version: Some("v1".into()),
        kind: Some("Config".into()),
        clusters: vec![NamedCluster { name: "sandbox".into(), cluster: Some(cluster), ..NamedCluster::default() }],
        auth_infos: vec![NamedAuthInfo { name: "admin".into(), auth_info: Some(user), ..NamedAuthInfo::default() }],
        contexts: vec![NamedContext { name: CONTEXT.into(), context: Some(context), ..NamedContext::default() }],
        current_context: Some(CONTEXT.into()),
        ..Kubeconfig::default()
    };
    let kubeconfig = serde_saphyr::to_string(&full::to_json(&kubeconfig))?;
    if seed == LOCAL {
        dir.write(directory::KUBECONFIG, &kubeconfig)?;
    }
    dir.write(&format!("{}/{seed}.kubeconfig", directory::SEEDS), &kubeconfig)
}

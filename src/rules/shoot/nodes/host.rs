//! The settings of a machine's kernel and journal, and the CAs that it trusts.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::content::{Content, PUBLIC, file, list};
use crate::{
    resources::full::gardener::pool::Pool,
    rules::shoot::{blueprint::Blueprint, fault::Fault},
};

const SYSCTLS: [(&str, &str); 14] = [
    // With `protectKernelDefaults`, the kubelet starts only if these six are set.
    ("kernel.keys.root_maxbytes", "25000000"),
    ("kernel.keys.root_maxkeys", "1000000"),
    ("kernel.panic", "10"),
    ("kernel.panic_on_oops", "1"),
    ("vm.overcommit_memory", "1"),
    ("vm.panic_on_oom", "0"),
    // A node routes the traffic of its Pods.
    ("net.ipv4.conf.all.forwarding", "1"),
    ("net.ipv4.conf.default.forwarding", "1"),
    ("net.ipv6.conf.all.forwarding", "1"),
    ("net.ipv6.conf.default.forwarding", "1"),
    // The kernel's defaults are too low for a hundred Pods.
    ("fs.inotify.max_user_instances", "8192"),
    ("fs.inotify.max_user_watches", "524288"),
    ("net.core.somaxconn", "32768"),
    ("vm.max_map_count", "135217728"),
];
/// Providers' webhooks find the file by this path.
const SYSCTL_FILE: &str = "/etc/sysctl.d/99-k8s-general.conf";
const JOURNAL_SETTINGS: &str = "[Journal]\nSystemMaxUse=1G\nMaxRetentionSec=1week\n";

/// Of a CloudProfile, the CAs that all its machines trust.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProfileTrust {
    ca_bundle: Option<String>,
}

/// What a pool's machines need before the kubelet starts.
pub fn content(blueprint: &Blueprint, pool: &Pool) -> Result<Content, Fault> {
    let sysctls = file(SYSCTL_FILE, PUBLIC, &sysctls(pool)?);
    let journal = file("/etc/systemd/journald.conf.d/50-gardener.conf", PUBLIC, JOURNAL_SETTINGS);
    Ok(Content::for_existing("systemd-sysctl.service", vec![sysctls])
        .and(Content::for_existing("systemd-journald.service", vec![journal]))
        .and(trust(blueprint, pool)))
}

fn sysctls(pool: &Pool) -> Result<String, Fault> {
    let mut settings: BTreeMap<_, _> = SYSCTLS.into_iter().map(|(name, value)| (name, value.to_owned())).collect();
    for (name, value) in pool.sysctls.iter().flatten() {
        let value = value.to_string();
        if name.contains(|it: char| it.is_whitespace() || it == '=') || value.contains(char::is_control) {
            let problem =
                format!("sysctl {name:.60?} of pool {:.40} must be one word with one line as its value", pool.name);
            return Err(Fault::configuration(problem));
        }
        settings.insert(name, value);
    }
    Ok(settings.iter().map(|(name, value)| format!("{name} = {value}\n")).collect::<Vec<_>>().concat())
}

/// The unit is there without any CA too, so that one which is taken out of the spec leaves the machines.
fn trust(blueprint: &Blueprint, pool: &Pool) -> Content {
    let of_profile = ProfileTrust::deserialize(&blueprint.profile).unwrap_or_default().ca_bundle;
    let bundles: Vec<&str> = of_profile.iter().chain(&pool.ca_bundle).map(String::as_str).collect();
    let bundle = list("/var/lib/gardener-trust/bundle.crt", PUBLIC, &bundles);
    Content::script("gardener-trust", "Installs the pool's own CAs", include_str!("trust.sh"), vec![bundle])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pools_sysctl_overrides_ours_and_stays_one_line() {
        let with = |own| sysctls(&serde_json::from_value(json!({"sysctls": own})).unwrap());
        let text = with(json!({"net.core.somaxconn": 1, "net.ipv4.tcp_rmem": "1 2 3"})).unwrap();
        assert!(text.contains("somaxconn = 1\n") && text.contains("tcp_rmem = 1 2 3\n") && !text.contains("32768"));
        assert!(with(json!({"a": "1\nkernel.panic = 0"})).is_err() && with(json!({"a\nb": "1"})).is_err());
    }
}

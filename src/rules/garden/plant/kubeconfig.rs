//! What a kubeconfig from a user may hold.

use serde_json::{Map, Value};

use crate::resources::json;

/// A list in a kubeconfig, and the settings that its entries may have.
///
/// Any other setting would run a program, read a file of Espalier's or send its requests elsewhere. The entries stay
/// JSON, since a type would hide the very names that it does not know.
struct Section {
    list: &'static str,
    member: &'static str,
    allowed: &'static [&'static str],
}

const CLUSTERS: Section = Section {
    list: "clusters",
    member: "cluster",
    allowed: &[
        "server",
        "certificate-authority-data",
        "insecure-skip-tls-verify",
        "tls-server-name",
        "disable-compression",
        "extensions",
    ],
};

const USERS: Section = Section {
    list: "users",
    member: "user",
    allowed: &["token", "username", "password", "client-certificate-data", "client-key-data", "extensions"],
};

/// Parses a kubeconfig that a user has given, and refuses one that could act on our side.
///
/// The error never quotes a value of it.
pub fn vet_kubeconfig(text: &[u8]) -> Result<Value, String> {
    let kubeconfig = parse(text).ok_or("the kubeconfig is not one YAML document of at most 10,000 values and 1 MiB")?;
    let clusters = CLUSTERS.vet(&kubeconfig)?;
    USERS.vet(&kubeconfig)?;
    for cluster in clusters {
        let server = cluster.get("server").and_then(Value::as_str);
        if !server.is_some_and(|server| server.starts_with("https://")) {
            return Err("the kubeconfig names a server that does not start with https://".into());
        }
    }
    Ok(kubeconfig)
}

/// The parser's own error is dropped, because it can quote a credential.
fn parse(text: &[u8]) -> Option<Value> {
    // Aliases can make a short text very long.
    let budget = serde_saphyr::budget! { max_nodes: 10_000, max_total_scalar_bytes: 1 << 20 };
    let options = serde_saphyr::options! { emit_comments: false, budget: budget };
    let document = serde_saphyr::from_slice_with_options(text, options).ok()?;
    Some(json::without_nulls(document)).filter(Value::is_object)
}

impl Section {
    /// The settings of each entry, if all of them are allowed.
    fn vet<'a>(&self, kubeconfig: &'a Value) -> Result<Vec<&'a Map<String, Value>>, String> {
        let Self { list, member, allowed } = self;
        let mut vetted = Vec::new();
        for entry in kubeconfig.get(list).and_then(Value::as_array).into_iter().flatten() {
            let Some(settings) = entry.get(member).and_then(Value::as_object) else {
                return Err(format!("the kubeconfig has an entry without a {member}"));
            };
            if let Some(name) = settings.keys().find(|name| !allowed.contains(&name.as_str())) {
                let remedy = "embed a token or certificates";
                return Err(format!("the kubeconfig sets {name:.40?} on a {member}, which is not allowed; {remedy}"));
            }
            vetted.push(settings);
        }
        Ok(vetted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "clusters:\n- name: a\n  cluster:\n    server: https://a.example\n\
                         users:\n- name: a\n  user:\n    token: private\n";

    #[test]
    fn a_kubeconfig_reads_the_same_however_it_was_saved() {
        let clean = vet_kubeconfig(CLEAN.as_bytes()).unwrap();
        for text in [CLEAN.replace('\n', "\r\n"), format!("\u{feff}# mine\n---\n{CLEAN}"), clean.to_string()] {
            assert_eq!(vet_kubeconfig(text.as_bytes()), Ok(clean.clone()), "{text:?}");
        }
    }

    #[test]
    fn aliases_count_as_what_they_stand_for() {
        let text = format!("{CLEAN}a: &a [{}]\nb: [{}]\n", ["x"; 200].join(","), ["*a"; 60].join(","));
        assert!(vet_kubeconfig(text.as_bytes()).unwrap_err().contains("10,000 values"));
    }

    #[test]
    fn a_kubeconfig_may_hold_nothing_that_acts_on_our_side() {
        let user = |field: &str| CLEAN.replace("token: private", field);
        let cluster = |field: &str| CLEAN.replace("    server", &format!("    {field}\n    server"));
        for (text, cause) in [
            (user("exec: {command: private}"), "exec"),
            (user("<<: {exec: {command: private}}"), "exec"),
            (user("auth-provider: {name: gcp, config: {cmd-path: private}}"), "auth-provider"),
            (user("tokenFile: /private"), "tokenFile"),
            (user("client-key: /private"), "client-key"),
            (user("client-certificate: /private"), "client-certificate"),
            (user("[private]"), "without a user"),
            (cluster("certificate-authority: /private"), "certificate-authority"),
            (cluster("proxy-url: http://private"), "proxy-url"),
            (CLEAN.replace("https", "http"), "https://"),
            (format!("{CLEAN}---\n{CLEAN}"), "one YAML document"),
            (format!("{CLEAN}  - private"), "one YAML document"),
        ] {
            let error = vet_kubeconfig(text.as_bytes()).unwrap_err();
            assert!(error.contains(cause) && !error.contains("private"), "{error}");
        }
    }
}

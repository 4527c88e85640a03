//! Reads the ConfigMaps and Secrets that a Shoot's settings name.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::rules::{
    garden::plant::vet_kubeconfig,
    shoot::{fault::Fault, pass::Pass, plan::Progress},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    api_version: String,
    kind: String,
}

/// The document of this `kind` under `key` in a ConfigMap beside the Shoot.
pub fn document<T: DeserializeOwned>(pass: Pass<'_>, name: &str, key: &str, kind: &str) -> Progress<T> {
    let wrong =
        |problem: String| Fault::configuration(format!("correct {key} in ConfigMap {name:.253}: {problem:.300}"));
    let missing = || Fault::configuration(format!("create ConfigMap {name:.253?} with the key {key} beside the Shoot"));
    let config_map: ConfigMap = pass.garden().get(name)?.ok_or_else(missing)?;
    let text = config_map.data.as_ref().and_then(|data| data.get(key)).ok_or_else(missing)?;
    Ok(parse(text, kind).map_err(wrong)?)
}

fn parse<T: DeserializeOwned>(text: &str, kind: &str) -> Result<T, String> {
    // Aliases can make a short text very long.
    let budget = serde_saphyr::budget! { max_nodes: 100_000, max_total_scalar_bytes: 1 << 19 };
    let options = serde_saphyr::options! { emit_comments: false, budget: budget };
    let document: Value = serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())?;
    if !Header::deserialize(&document).is_ok_and(|header| header.kind == kind && !header.api_version.is_empty()) {
        return Err(format!("it must have an apiVersion and the kind {kind}"));
    }
    serde_path_to_error::deserialize(document).map_err(|error| error.to_string())
}

/// The kubeconfig in a Secret beside the Shoot, if it holds all that it needs.
pub fn kubeconfig(pass: Pass<'_>, name: &str) -> Progress<Value> {
    let missing =
        || Fault::configuration(format!("create Secret {name:.253?} with the key kubeconfig beside the Shoot"));
    let secret: Secret = pass.garden().get(name)?.ok_or_else(missing)?;
    let text = secret.data.as_ref().and_then(|data| data.get("kubeconfig")).ok_or_else(missing)?;
    Ok(vet_kubeconfig(&text.0).map_err(|problem| Fault::configuration(format!("correct Secret {name}: {problem}")))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_as_people_save_it_reads_the_same_or_is_refused_with_its_cause() {
        let clean = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Metadata\n";
        let read = |text: &str| parse::<Value>(text, "Policy");
        for saved in [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), format!("# ours\n---\n{clean}")] {
            assert_eq!(read(&saved), read(clean), "{saved:?}");
        }
        assert!(read(&format!("{clean}---\n{clean}")).unwrap_err().contains("document"));
        assert!(read(&clean.replace("Policy", "Other")).unwrap_err().contains("kind Policy"));
    }
}

//! What a request for a rotation does, in words for whoever is about to confirm it.

use super::{
    phases,
    request::{Request, Subject},
};
use crate::resources::{full::gardener::Shoot, gardener::Agent};

/// One sentence for each consequence.
pub fn effects(shoot: &Shoot, request: &Request) -> Vec<String> {
    let subjects = phases::subjects(shoot, request);
    let pools: Vec<&str> = shoot.spec.provider.workers.iter().map(|pool| pool.name.as_str()).collect();
    let mut sentences: Vec<String> = match request {
        Request::RollWorkers(pools) => return vec![replacing(&pools.join(", "))],
        Request::Complete(_) => subjects.iter().filter_map(|subject| of_completion(*subject)).map(Into::into).collect(),
        _ => subjects.iter().filter_map(|subject| of_start(shoot, request, *subject)).map(Into::into).collect(),
    };
    let concerns_machines = !pools.is_empty() && subjects.iter().any(|it| Subject::ON_MACHINES.contains(it));
    match request {
        Request::Start(_) if concerns_machines => sentences.push(replacing(&pools.join(", "))),
        Request::StartWithoutWorkers(_) if concerns_machines => {
            sentences.push("The machines stay until you ask for new ones, pool by pool.".into());
        }
        _ => {}
    }
    if subjects.iter().any(|subject| Subject::IN_TWO_STEPS.contains(subject)) {
        sentences.push("The control plane restarts.".into());
    }
    sentences
}

fn replacing(pools: &str) -> String {
    format!("Every machine of pool {pools} is replaced.")
}

fn of_start(shoot: &Shoot, request: &Request, subject: Subject) -> Option<&'static str> {
    let is_ours = shoot.status.gardener.as_ref().is_some_and(|agent| agent.version == Agent::ESPALIER);
    Some(match subject {
        Subject::Authorities => "The cluster gets new CAs. Old kubeconfigs work until you complete the rotation.",
        Subject::ServiceAccountKey => {
            "Tokens are signed with a new key. Old ones work until you complete the rotation."
        }
        Subject::EncryptionKey if matches!(request, Request::Whole(_)) || phases::encrypts_in_one_step(shoot) => {
            "Every Secret is encrypted with a new key, and then the old key is deleted."
        }
        Subject::EncryptionKey => "Every Secret is encrypted with a new key.",
        Subject::SshKeypair => "The machines get a new SSH key. The one before it works until the next rotation.",
        Subject::Observability if is_ours => return None,
        Subject::Observability => "The dashboards get a new password.",
    })
}

fn of_completion(subject: Subject) -> Option<&'static str> {
    match subject {
        Subject::Authorities => Some("Every kubeconfig from before the rotation stops working."),
        Subject::ServiceAccountKey => Some("Every service account token from before the rotation stops working."),
        Subject::EncryptionKey => Some("The old encryption key is deleted. Older snapshots of etcd need it."),
        Subject::SshKeypair | Subject::Observability => None,
    }
}

//! Whether a Worker's machines may be deleted, and when that is over.

use super::{
    provider::Provider,
    readiness::{self, LiveMachines},
};
use crate::{
    resources::{
        Key,
        full::{AnyObject, ObjectMeta, Typed, machines::Machine},
    },
    rules::extension::{Failure, Progress},
};

/// Whether deleting a Worker deletes the machines in its namespace, which holds `worker_count` Workers.
///
/// One that was made by mistake must not take the machines of the namespace's own Worker with it.
pub fn owns_machines(is_adopted: bool, worker_count: usize) -> bool {
    is_adopted || worker_count <= 1
}

/// The Secret with the cloud's credentials, without which MCM cannot delete a VM.
#[derive(Clone, Debug)]
pub struct CloudCredentials {
    pub key: Key,
    /// Its metadata, if it exists.
    pub secret: Option<AnyObject>,
}

impl CloudCredentials {
    fn is_held_by_mcm(&self) -> bool {
        self.secret.as_ref().is_some_and(|secret| is_held_by_mcm(&secret.metadata))
    }
}

/// What must be waited for before the Machines are deleted, so that each takes its VM with it.
pub fn reason_to_wait(machines: &[Machine], credentials: &CloudCredentials) -> Result<Option<&'static str>, Failure> {
    let mut with_vms = machines.iter().filter(|machine| machine.provider_id().is_some()).peekable();
    if credentials.secret.is_none() && with_vms.peek().is_some() {
        return Err(Failure::new(format!(
            "cannot delete the machines: Secret {} with the cloud's credentials does not exist",
            credentials.key
        )));
    }
    // Without MCM's finalizer a Machine would vanish, and its VM run on.
    let is_safe = |machine: &Machine| {
        is_held_by_mcm(&machine.metadata) && (machine.is_deleting() || credentials.is_held_by_mcm())
    };
    Ok((!with_vms.all(is_safe)).then_some("MCM does not hold the machines and their credentials yet"))
}

/// Whether an object goes only if it is deleted by itself. A restore that was given up leaves such sets and machines.
pub fn is_ownerless(object: &ObjectMeta) -> bool {
    object.owner_references.as_ref().is_none_or(Vec::is_empty)
}

/// Whether the deletion is over. `others_left` counts the MachineDeployments, the classes and their Secrets.
pub fn judge(
    provider: &dyn Provider,
    live: &LiveMachines,
    others_left: usize,
    credentials: &CloudCredentials,
) -> Result<Progress, Failure> {
    readiness::check_failures(provider, &live.deployments)?;
    Ok(match others_left + live.sets.len() + live.machines.len() {
        0 if credentials.is_held_by_mcm() => Progress::Waiting("MCM still holds the credentials".into()),
        0 => Progress::Done,
        left => Progress::Waiting(format!("{left} machine object(s) are being deleted")),
    })
}

/// MCM and its providers each have a finalizer in this domain.
fn is_held_by_mcm(object: &ObjectMeta) -> bool {
    object.finalizers.iter().flatten().any(|finalizer| finalizer.starts_with("machine.sapcloud.io/"))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::{
        resources::{full::Time, machines::MCM_FINALIZER},
        rules::worker::provider::BuiltIn,
    };

    /// `is_held` is `None` for a Secret that does not exist.
    fn credentials(is_held: Option<bool>) -> CloudCredentials {
        let secret = is_held.map(|is_held| AnyObject { metadata: metadata(is_held, false) });
        CloudCredentials { key: Key::new("ns", "cloudprovider"), secret }
    }

    fn metadata(is_held: bool, is_deleting: bool) -> ObjectMeta {
        ObjectMeta {
            finalizers: Some(vec![if is_held { MCM_FINALIZER } else { "example.com/other" }.to_owned()]),
            deletion_timestamp: is_deleting.then_some(Time(Timestamp::UNIX_EPOCH)),
            ..ObjectMeta::default()
        }
    }

    #[test]
    fn a_machine_is_deleted_only_if_its_vm_will_go_too() {
        // `None` is a failure, and `Some(true)` a wait.
        for (has_vm, is_held, is_deleting, secret, waits) in [
            (false, false, false, None, Some(false)),
            (true, true, false, None, None),
            (true, true, true, None, None),
            (true, true, false, Some(true), Some(false)),
            (true, false, false, Some(true), Some(true)),
            (true, false, true, Some(true), Some(true)),
            (true, true, false, Some(false), Some(true)),
            (true, true, true, Some(false), Some(false)),
        ] {
            let mut machine = Machine { metadata: metadata(is_held, is_deleting), ..Machine::default() };
            machine.spec.provider_id = has_vm.then(|| "cloud://a".to_owned());
            let reason = reason_to_wait(&[Machine::default(), machine], &credentials(secret));
            assert_eq!(reason.ok().map(|it| it.is_some()), waits, "{has_vm} {is_held} {is_deleting} {secret:?}");
        }
    }

    #[test]
    fn a_deletion_is_over_once_nothing_is_left_and_the_credentials_are_free() {
        for (machines, others, secret, is_over) in [
            (0, 0, None, true),
            (0, 0, Some(false), true),
            (0, 0, Some(true), false),
            (1, 0, None, false),
            (0, 1, None, false),
        ] {
            let live = LiveMachines { machines: vec![Machine::default(); machines], ..LiveMachines::default() };
            assert_eq!(judge(&BuiltIn, &live, others, &credentials(secret)) == Ok(Progress::Done), is_over);
        }
    }

    #[test]
    fn a_stray_worker_owns_no_machines() {
        assert!(owns_machines(false, 1) && owns_machines(true, 2));
        assert!(!owns_machines(false, 2));
    }
}

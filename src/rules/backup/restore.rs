//! Whether a version may be put back as the ShootState, and how long it will stay there.

use super::record::Owner;
use crate::{
    error::{Error, Refusal, Result},
    resources::{Key, Meta},
    sealing::Signature,
};

/// The refusals that the caller has waived.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waivers {
    /// Allows an earlier Shoot's version, or a format that the gardenlet cannot read.
    pub force: bool,
    pub allow_unsigned: bool,
    /// Allows the present ShootState to be lost, if history cannot keep it.
    pub discard_replaced: bool,
}

/// Refuses a version that someone else may have made, or that belongs to an earlier Shoot of this name.
pub fn check_provenance(id: &str, owner: &Owner, signature: Signature, shoot: &Meta, waivers: Waivers) -> Result<()> {
    let (reason, cause) = match signature {
        Signature::Invalid => (
            Refusal::BadSignature,
            "its signature is by no key that this server trusts; if the key is an earlier one of yours, add it with \
             --backup-verify-key",
        ),
        Signature::Missing if !waivers.allow_unsigned => (
            Refusal::NotSigned,
            "it is not signed, so anyone who can write to the store may have made it; if it is from before signing \
             began, restore it with allowUnsigned (--allow-unsigned)",
        ),
        _ if owner.uid != shoot.uid && !waivers.force => {
            (Refusal::AnotherShoot, "it is of an earlier Shoot of that name; if this is the same cluster, use force")
        }
        _ => return Ok(()),
    };
    Err(reason.because(format!("cannot restore version {id} of Shoot {}: {cause}", shoot.key())))
}

/// Refuses a version that would not fit into a ShootState.
pub fn check_size(shoot: &Key, size: usize, limit: usize) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(Refusal::TooLarge.because(format!(
        "cannot restore the ShootState of {shoot}: that version takes {size} bytes, over the limit of {limit}; open it \
         with age, and restore what you need by hand"
    )))
}

/// The error for a restore that stops because history has not kept the ShootState that it would replace.
pub fn not_kept(id: &str, shoot: &Key, cause: Error) -> Error {
    let message = format!(
        "cannot restore version {id} of Shoot {shoot}, because its present ShootState must be kept first: {cause}. \
         Nothing was changed. To restore now and lose that ShootState, use discardReplaced (--discard-replaced)"
    );
    match cause.refusal() {
        Some(reason) => reason.because(message),
        None => Error::unavailable(message),
    }
    .caused_by(cause)
}

/// Who takes the periodic backups of a Shoot's seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeriodicWriter {
    Gardenlet,
    ThisProcess,
    /// Another process of Espalier's may do it.
    Unknown,
}

/// What will happen to a ShootState that has been restored, and that differs from the seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outlook {
    /// Whether the next backup is known to undo the restore.
    pub will_be_overwritten: bool,
    pub warning: String,
}

/// `lost_keys` are those of the restored version that the seed lacks.
pub fn outlook(writer: PeriodicWriter, seed: &str, lost_keys: &[String]) -> Outlook {
    let overwritten = |warning| Outlook { will_be_overwritten: true, warning };
    let may_stay = |warning| Outlook { will_be_overwritten: false, warning };
    match writer {
        PeriodicWriter::Gardenlet => overwritten(format!(
            "the gardenlet of seed {seed} will overwrite this ShootState with its next periodic backup"
        )),
        _ if !lost_keys.is_empty() => may_stay(format!(
            "the seed lacks {}; controller shoot-state leaves this ShootState alone until it has them again",
            lost_keys.join(", ")
        )),
        PeriodicWriter::ThisProcess => overwritten(
            "controller shoot-state will overwrite this ShootState at the next change on the seed, or within a period; \
             stop it if the ShootState must stay"
                .into(),
        ),
        PeriodicWriter::Unknown => may_stay(format!(
            "if another process runs controller shoot-state for seed {seed}, it will overwrite this ShootState"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_waiver_lifts_only_its_own_refusal() {
        use Refusal::{AnotherShoot, BadSignature, NotSigned};
        use Signature::{Invalid, Missing, Unchecked, Valid};
        for (signature, is_earlier, force, allow_unsigned, expected) in [
            (Valid, false, false, false, None),
            (Unchecked, false, false, false, None),
            (Invalid, false, true, true, Some(BadSignature)),
            (Missing, false, true, false, Some(NotSigned)),
            (Missing, false, false, true, None),
            (Missing, true, false, true, Some(AnotherShoot)),
            (Valid, true, true, false, None),
        ] {
            let owner = Owner { key: Key::default(), uid: if is_earlier { "earlier".into() } else { String::new() } };
            let waivers = Waivers { force, allow_unsigned, discard_replaced: true };
            let checked = check_provenance("1", &owner, signature, &Meta::default(), waivers);
            assert_eq!(checked.err().and_then(|error| error.refusal()), expected, "{signature:?} {is_earlier}");
        }
    }

    #[test]
    fn lost_keys_hold_back_our_controller_and_no_gardenlet() {
        let lost = ["ca".to_owned()];
        assert!(outlook(PeriodicWriter::Gardenlet, "a", &lost).will_be_overwritten);
        assert!(outlook(PeriodicWriter::ThisProcess, "a", &[]).will_be_overwritten);
        assert!(!outlook(PeriodicWriter::ThisProcess, "a", &lost).will_be_overwritten);
        assert!(!outlook(PeriodicWriter::Unknown, "a", &[]).will_be_overwritten);
    }
}

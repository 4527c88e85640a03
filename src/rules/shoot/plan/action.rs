//! What a step can ask to have done, and how that reads in a plan.

use std::{fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;

use super::query::Target;
use crate::{
    pki::{Algorithm, Holder, Pair},
    resources::Key,
    rules::{
        apply::{self, Component, LiveObjects},
        shadow,
    },
};

/// One thing to do. It prints as text that holds no secret value.
pub struct Action {
    pub target: Target,
    pub intent: Intent,
    pub task: Task,
}

/// What an action is for. A pass carries out at most one action with the same intent on the same target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Intent {
    Create,
    Write,
    Apply,
    /// Fills the object with the data of one in the garden.
    #[strum(to_string = "copy into")]
    Copy,
    /// Creates the object from the ShootState.
    Restore,
    Scale,
    Annotate,
    Delete,
    #[strum(to_string = "confirm the deletion of")]
    ConfirmDeletion,
    #[strum(to_string = "remove finalizers from")]
    RemoveFinalizers,
    #[strum(to_string = "write the status of")]
    WriteStatus,
    #[strum(to_string = "restore the state of")]
    RestoreState,
    /// Asks an extension for the operation that the object's spec calls for.
    Request,
    #[strum(to_string = "request the restore of")]
    RequestRestore,
    #[strum(to_string = "request the migration of")]
    RequestMigration,
    #[strum(to_string = "make the content of")]
    Generate,
    Deploy,
    Save,
    #[strum(to_string = "try saving")]
    TrySaving,
    #[strum(to_string = "rewrite all of")]
    Rewrite,
}

impl Intent {
    /// Whether the write goes to the `status` subresource.
    pub fn concerns_status(self) -> bool {
        matches!(self, Self::WriteStatus | Self::RestoreState)
    }
}

/// How an [`Action`] is carried out.
pub enum Task {
    /// Creates the object, or patches it if it is still as it was `before`.
    Store { before: Option<Value>, after: Value },
    /// Deletes the object if it is still as it was `before`.
    Delete { before: Value },
    /// Applies and prunes the objects of a component.
    Apply { component: Arc<dyn Component>, plan: apply::Plan },
    /// Makes something secret. It is stored only by a later action.
    Generate(Recipe),
    /// Has the operation that the API offers deploy machine-controller-manager for this Shoot.
    DeployMcm(Key),
    /// Has the backup operation write this Shoot's ShootState, or with [`Intent::TrySaving`] only try to.
    SaveState(Key),
    /// Has the API server store every object of a resource again, such as `configmaps`. The target has its name.
    Rewrite,
}

/// What a rule cannot make itself, because that takes randomness or a cluster.
pub enum Recipe {
    Key {
        key_type: KeyType,
        until: Timestamp,
    },
    Certificate {
        holder: Holder,
        authority: Pair,
        until: Timestamp,
    },
    /// A token for a ServiceAccount in the Shoot.
    Token {
        account: Key,
        lifetime: Duration,
    },
}

/// The types of a cluster's persistent keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    /// A CA, with its certificate.
    Authority(Algorithm),
    /// It signs the tokens of ServiceAccounts.
    Signing,
    /// It lets a user into the machines.
    Ssh,
    /// It encrypts Secrets in etcd.
    Encryption,
}

/// What a [`Recipe`] has made. It has no `Debug`, because it is secret.
#[derive(Clone, Default)]
pub struct Material {
    /// In PEM, and empty where there is none. A key for SSH has its public half here.
    pub certificate: String,
    /// A private key in PEM, a token or random bytes.
    pub secret: Vec<u8>,
}

/// What has come of an [`Action`].
pub enum Effect {
    /// The object is now this, or does not exist.
    Stored(Option<Value>),
    Applied(LiveObjects),
    Generated(Material),
    /// It is done, and the target has to be read again.
    Changed,
    /// Nothing was done, because the object is no longer as the action expected.
    Outdated,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}", self.intent, self.target)?;
        match &self.task {
            Task::Store { before: Some(before), after } => {
                let differences = shadow::patch(&self.target.kind.name, before, after).differences;
                differences.iter().try_for_each(|difference| writeln!(f, "    {difference}"))
            }
            Task::Apply { plan, .. } => plan.to_string().lines().try_for_each(|line| writeln!(f, "    {line}")),
            Task::Generate(recipe) => writeln!(f, "    {recipe}"),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.intent, self.target)
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key { key_type: KeyType::Authority(_), until } => write!(f, "a new CA, until {until:.0}"),
            Self::Key { key_type: KeyType::Signing, .. } => f.write_str("a new signing key"),
            Self::Key { key_type: KeyType::Encryption, .. } => f.write_str("a new encryption key"),
            Self::Key { key_type: KeyType::Ssh, .. } => f.write_str("a new key for SSH"),
            Self::Certificate { holder, until, .. } => write!(f, "a certificate for {}, until {until:.0}", holder.name),
            Self::Token { account, .. } => write!(f, "a token for ServiceAccount {account}"),
        }
    }
}

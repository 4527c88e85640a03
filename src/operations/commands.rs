//! Hibernates, wakes, maintains or retries a Shoot in the caller's own name.

use http::HeaderValue;
use jiff::Timestamp;

use super::Context;
use crate::{
    error::Result,
    landscape::writer::{Change, Done, Mode, Part, Write},
    resources::{Key, gardener::Shoot},
    rules::commands::{self, Command},
};

/// What a command has done.
#[derive(Debug)]
pub struct CommandResult {
    /// `None` if the Shoot was as the command asks already.
    pub write: Option<Write>,
    pub simulated: bool,
}

/// Patches the Shoot with the caller's `authorization`. The write is theirs, so the ownership check does not apply.
pub async fn send(
    context: &Context,
    authorization: HeaderValue,
    key: &Key,
    command: Command,
    mode: Mode,
) -> Result<CommandResult> {
    let garden = &context.landscape.garden;
    let as_caller = garden.as_caller(authorization);
    // The Shoot is read with our own rights. Only the write is the caller's.
    let plan = || async {
        let shoot = garden.require::<Shoot>(key).await?;
        let patch = commands::patch(&shoot.typed, command, Timestamp::now())?;
        let simulated = shoot.typed.metadata.is_simulated();
        Ok((patch.map(|patch| Change::merge(shoot, Part::Main, &patch)), simulated))
    };
    let done = context.client(&as_caller).with_mode(mode).write(&|| Box::pin(plan())).await?;
    garden.cache::<Shoot>().catch_up(done.resource_version()).await;
    let Done { write, value: simulated, .. } = done;
    Ok(CommandResult { write, simulated })
}

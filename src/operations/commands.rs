//! Hibernates, wakes, maintains or retries a Shoot in the caller's own name.

use http::HeaderValue;
use jiff::Timestamp;

use super::Context;
use crate::{
    error::Result,
    landscape::writer::{Change, Mode, Part, Write},
    resources::{Key, gardener::Shoot},
    rules::commands::{self, Command},
};

#[derive(Debug)]
pub struct Commanded {
    pub write: Option<Write>,
    pub simulated: bool,
}

/// The write carries `authorization`, so it needs no hand-over: it is the caller's, not ours.
pub async fn send(
    context: &Context,
    authorization: HeaderValue,
    key: &Key,
    command: Command,
    mode: Mode,
) -> Result<Commanded> {
    let garden = &context.landscape.garden;
    let as_caller = garden.as_caller(authorization);
    let plan = || async {
        let shoot = garden.require::<Shoot>(key).await?;
        let (patch, simulated) =
            (commands::patch(&shoot.view, command, Timestamp::now())?, shoot.view.metadata.is_simulated());
        Ok((patch.map(|patch| Change::merge(&as_caller, shoot, Part::Main, &patch)), simulated))
    };
    let done = context.landscape.writer.write(mode, plan).await?;
    garden.cache::<Shoot>().catch_up(done.resource_version()).await;
    Ok(Commanded { write: done.write, simulated: done.value })
}

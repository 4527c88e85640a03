//! Hibernates, wakes, maintains or retries a Shoot in the caller's own name.

use http::HeaderValue;
use jiff::Timestamp;

use super::{Context, maintenance};
use crate::{
    error::Result,
    landscape::writer::{Change, Done, Mode, Part, Write},
    resources::{Key, Meta, annotations::CONFIRMED_PLAN_ANNOTATION, decode, gardener::Shoot, json},
    rules::{
        commands::{self, Command},
        metadata::MetaPatch,
    },
};

/// A command as a caller sends it.
pub struct CommandRequest {
    pub command: Command,
    pub user_name: String,
    /// The caller's `Authorization` header.
    pub authorization: HeaderValue,
    pub mode: Mode,
    /// For maintenance: the ID of the plan that the caller has confirmed, if any.
    pub confirmed_plan: Option<String>,
}

/// What a command has done.
#[derive(Debug)]
pub struct CommandResult {
    /// `None` if the Shoot was as the command asks already.
    pub write: Option<Write>,
    /// The Shoot's generation afterwards.
    pub generation: i64,
    pub simulated: bool,
}

impl CommandResult {
    /// The result of a `write` after which the Shoot has this metadata.
    pub(super) fn new(write: Option<Write>, shoot: &Meta) -> Self {
        Self { write, generation: shoot.generation, simulated: shoot.is_simulated() }
    }
}

/// Patches the Shoot in the caller's name. The write is theirs, so the ownership check does not apply.
pub async fn send(context: &Context, key: &Key, request: CommandRequest) -> Result<CommandResult> {
    let garden = &context.landscape.garden;
    let as_caller = garden.as_caller(request.authorization.clone());
    let client = context.client(&as_caller).with_mode(request.mode);
    let done = client.write(&|| Box::pin(plan(context, key, &request))).await?;
    garden.cache::<Shoot>().catch_up(done.resource_version()).await;
    let Done { write, value: read, stored } = done;
    let written = stored.and_then(|stored| decode::<Shoot>(stored).ok()).map(|shoot| shoot.metadata);
    Ok(CommandResult::new(write, &written.unwrap_or(read)))
}

/// The Shoot is read with our own rights. Only the write is the caller's.
async fn plan(context: &Context, key: &Key, request: &CommandRequest) -> Result<(Option<Change>, Meta)> {
    let now = Timestamp::now();
    let shoot = context.landscape.garden.require::<Shoot>(key).await?;
    let mut patch = commands::patch(&shoot.typed, request.command, now)?;
    if request.command == Command::Maintain {
        let confirmed = request.confirmed_plan.as_deref();
        if let Some(confirmed) = confirmed {
            maintenance::plan_for_caller(context, &request.user_name, &shoot, now).await?.check_confirmed(confirmed)?;
        }
        if let Some(record) = MetaPatch::new(&shoot.typed).annotation(CONFIRMED_PLAN_ANNOTATION, confirmed).build() {
            let annotated =
                json::merged(json::merged(shoot.json.clone(), &patch.unwrap_or_else(|| record.clone())), &record);
            patch = json::merge_diff(&shoot.json, &annotated);
        }
    }
    let metadata = shoot.typed.metadata.clone();
    Ok((patch.map(|patch| Change::merge(shoot, Part::Main, &patch)), metadata))
}

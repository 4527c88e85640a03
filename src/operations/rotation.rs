//! Asks for a rotation of a Shoot's credentials in the caller's own name, and tells how far its rotations are.

use http::HeaderValue;

use super::{Context, commands::CommandResult};
use crate::{
    error::{Refusal, Result},
    landscape::writer::{Change, Mode, Part},
    resources::{Key, View, decode, gardener::Shoot, json},
    rules::{
        commands,
        rotation::{self, Request},
        shoot::live_shoot::LiveShoot,
    },
};

/// A rotation that has been asked for, or in a dry run would be.
#[derive(Debug)]
pub struct Requested {
    pub request: Request,
    pub effects: Vec<String>,
    pub result: CommandResult,
}

/// The live Shoot, read with Espalier's own rights.
pub async fn read(context: &Context, key: &Key) -> Result<LiveShoot> {
    let garden = context.client(&context.landscape.garden).within(&key.namespace);
    garden.object_of(&Shoot::KIND, &key.name).require().await
}

/// Puts the operation into the Shoot's annotation. Without one, it is the next step of the rotation of all credentials.
pub async fn request(
    context: &Context,
    key: &Key,
    asked: Option<&Request>,
    authorization: HeaderValue,
    mode: Mode,
) -> Result<Requested> {
    let plan = async || {
        let shoot = read(context, key).await?;
        let request = asked.cloned().unwrap_or_else(|| rotation::next_request(&shoot.full));
        let refused = |cause| Refusal::RotationImpossible.because(format!("cannot {request} on Shoot {key}: {cause}"));
        rotation::check_askable(&shoot.view).map_err(refused)?;
        rotation::check(&shoot.full, &shoot.view, &request).map_err(refused)?;
        let patch = commands::request(&shoot.view, &request)?;
        let after = patch.map(|patch| json::merged(shoot.json.clone(), &patch));
        let change = after.map(|after| Change::new(Shoot::KIND, Part::Main, Some(shoot.json.clone()), after));
        Ok((change, (shoot, request)))
    };
    let as_caller = context.landscape.garden.as_caller(authorization);
    let done = context.client(&as_caller).with_mode(mode).write(&|| Box::pin(plan())).await?;
    let (shoot, request) = done.value;
    let stored = done.stored.and_then(|stored| decode::<Shoot>(stored).ok());
    let result = CommandResult::new(done.write, &stored.unwrap_or(shoot.view).metadata);
    Ok(Requested { effects: rotation::effects(&shoot.full, &request), request, result })
}

//! Puts a version back as the ShootState.

use jiff::Timestamp;

use super::{
    Rights,
    history::Origin,
    inspect::{self, Found, Subject},
};
use crate::{
    error::{Error, Refusal, Result},
    landscape::writer::{Change, Mode, Part, Write},
    operations::{Context, board::State, ownership},
    resources::{
        Key, Object, Whole,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Shoot, ShootState},
        json,
    },
    rules::{
        backup::{content::Content, guards, keys, record::Record},
        ownership::Job,
    },
    sealing::Signature,
};

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub mode: Mode,
    /// Allows an earlier Shoot's version, or a format that the gardenlet cannot read.
    pub force: bool,
    pub allow_unsigned: bool,
    pub rights: Rights,
}

#[derive(Debug)]
pub struct Restored {
    pub id: String,
    /// The version that holds what was replaced. Empty if nothing was, and in a dry run if it is not kept yet.
    pub replaced_id: String,
    pub write: Option<Write>,
    pub will_be_overwritten: bool,
    pub warnings: Vec<String>,
    pub simulated: bool,
}

pub async fn restore(context: &Context, subject: &Subject, id: &str, request: Request) -> Result<Restored> {
    let (landscape, key) = (&context.landscape, &subject.key);
    landscape.writer.check_allowed(request.mode)?;
    let shoot = landscape.garden.require::<Shoot>(key).await?;
    guards::check_restorable(&shoot.view)?;
    let found = subject.find_version(context, id).await?;
    check_origin(&found, &shoot.view, request)?;

    let done = landscape.writer.write(request.mode, || plan(context, &shoot.view, &found.content, request)).await?;
    let (will_be_overwritten, outlook) = outlook(context, &shoot, &found.content).await;
    let flaws = found.verify(context).flaws.into_iter();
    let flaws =
        flaws.map(|flaw| format!("{}: {}", if flaw.entry.is_empty() { &found.id } else { &flaw.entry }, flaw.problem));
    Ok(Restored {
        warnings: outlook.into_iter().chain(flaws).collect(),
        id: found.id,
        replaced_id: done.value,
        write: done.write,
        will_be_overwritten,
        simulated: found.is_simulated,
    })
}

fn check_origin(found: &Found, shoot: &Shoot, request: Request) -> Result<()> {
    let (reason, cause) = match &found.stored {
        Some((.., Signature::Invalid)) => (
            Refusal::BadSignature,
            "its signature is by no key that this server trusts; if the key is an earlier one of yours, add it with \
             --backup-verify-key",
        ),
        Some((.., Signature::Missing)) if !request.allow_unsigned => (
            Refusal::NotSigned,
            "it is not signed, so anyone who can write to the store may have made it; if it is from before signing \
             began, restore it with allowUnsigned (--allow-unsigned)",
        ),
        Some((owner, ..)) if owner.uid != shoot.metadata.uid && !request.force => {
            (Refusal::AnotherShoot, "it is of an earlier Shoot of that name; if this is the same cluster, use force")
        }
        _ => return Ok(()),
    };
    Err(reason.because(format!("cannot restore version {} of Shoot {}: {cause}", found.id, shoot.metadata.key())))
}

/// Keeps the ShootState in history first, and returns that version's ID beside the change.
async fn plan(
    context: &Context,
    shoot: &Shoot,
    restored: &Content,
    request: Request,
) -> Result<(Option<Change>, String)> {
    let (landscape, key) = (&context.landscape, shoot.metadata.key());
    let existing = landscape.garden.get::<ShootState>(&key).await?.map(|state| state.json);
    request.rights.check(&key, existing.is_some())?;
    let saved = existing.as_ref().map(Content::saved_in).transpose()?;
    if saved.as_ref().is_some_and(|saved| !saved.differs_from(restored)) {
        return Ok((None, String::new()));
    }
    let wanted = restored.to_shoot_state(&shoot.metadata, existing.as_ref(), Timestamp::now());
    let (size, limit) = (json::size(&wanted), context.settings.max_backup_bytes);
    if size > limit {
        return Err(Refusal::TooLarge.because(format!(
            "cannot restore the ShootState of {key}: that version takes {size} bytes, over the limit of {limit}; open \
             it with age, and restore what you need by hand"
        )));
    }
    let mut replaced_id = String::new();
    if let Some(saved) = saved {
        if !request.force && saved.has_old_secrets() && !restored.has_old_secrets() {
            let has_gardenlet = ownership::has_gardenlet(landscape, shoot.seed_name().unwrap_or_default()).await?;
            guards::check_format(shoot, &saved, has_gardenlet)?;
        }
        let record = Record::new(shoot, saved, Timestamp::now());
        replaced_id = context.history()?.keep(&record, Origin::ShootState, request.mode).await?.id;
    }
    // The store has taken its time.
    let now = landscape.garden.require::<Shoot>(&key).await?.view;
    guards::check_restorable(&now)?;
    if now.metadata.uid != shoot.metadata.uid {
        return Err(Error::NotFound(format!("Shoot {key} was deleted during the restore, and another has its name")));
    }
    Ok((Some(Change::new(&landscape.garden, ShootState::KIND, Part::Main, existing, wanted)), replaced_id))
}

/// Whether the next backup undoes the restore, and what to tell of it.
async fn outlook(context: &Context, shoot: &Whole<Shoot>, restored: &Content) -> (bool, Option<String>) {
    let (landscape, seed) = (&context.landscape, shoot.view.seed_name().unwrap_or_default());
    let (live, managed_seed) = (inspect::on_seed(context, &shoot.view).await, Key::new(GARDEN_NAMESPACE, seed));
    let is_managed = landscape.garden.get::<ManagedSeed>(&managed_seed).await.is_ok_and(|it| it.is_some());
    if is_managed || live.as_ref().is_ok_and(|live| !live.differs_from(restored)) {
        return (false, None);
    }
    let is_gardenlets =
        ownership::check_live(landscape, Job::ShootState, seed).await.is_err_and(|it| it.refusal().is_some());
    let runs_here = context.board.list().iter().any(|row| {
        row.controller == "shoot-state" && row.seed == seed && !row.is_shadow && !matches!(row.state, State::Off(_))
    });
    let lost = live.map(|live| keys::dropped(restored, &live, &shoot.json).join(", ")).unwrap_or_default();
    let (is_overwritten, outlook) = if is_gardenlets {
        (true, format!("the gardenlet of seed {seed} will overwrite this ShootState with its next periodic backup"))
    } else if !lost.is_empty() {
        (
            false,
            format!(
                "the seed lacks {lost}; controller shoot-state leaves this ShootState alone until it has them again"
            ),
        )
    } else if runs_here {
        let when = "at the next change on the seed, or within a period; stop it if the ShootState must stay";
        (true, format!("controller shoot-state will overwrite this ShootState {when}"))
    } else {
        (
            false,
            format!(
                "if another process runs controller shoot-state for seed {seed}, it will overwrite this ShootState"
            ),
        )
    };
    (is_overwritten, Some(outlook))
}

//! Asks extensions to reconcile, restore, let go of or delete their objects.

use serde_json::Value;

use super::{credentials::copy_secret, recovery};
use crate::{
    resources::{
        Kind,
        extensions::namespaced_kinds,
        full::{
            AnyObject, Resource, Typed,
            extensions::{
                AnyExtension, ContainerRuntime, DNSRecord, Extension, Infrastructure, OperatingSystemConfig,
                OperatingSystemConfigPurpose, Worker,
            },
            gardener::pool::Pool,
        },
    },
    rules::{
        machine_state,
        shoot::{
            components::{self, Tier},
            extension::{self, ExtensionRequest},
            fault::Fault,
            flows::Flow,
            nodes::{self, ssh},
            pass::Pass,
            plan::{Intent, Progress, Selection, all, collect},
            pools,
            requests::{self, Stage},
        },
    },
};

/// Makes these requests side by side.
pub fn request_all(pass: Pass<'_>, requests: impl IntoIterator<Item = ExtensionRequest>) -> Progress {
    all(requests.into_iter().map(|request| request.ask_and_wait(pass)))
}

/// Points the API server's names at its load balancer.
pub fn dns_records(pass: Pass<'_>) -> Progress {
    if pass.blueprint.stays_asleep {
        return Ok(());
    }
    let endpoint = components::endpoint(pass)?;
    let names = requests::dns_names(pass.blueprint);
    all(names.iter().map(|name| copy_secret(pass, &name.provider.credentials, pass.seed(), &name.secret())))?;
    let of_api_server = request_all(pass, names.iter().map(|name| name.request(pass.blueprint, &endpoint)));
    all([of_api_server, recovery::announce(pass)])
}

/// Reconciles the Extensions of one stage.
pub fn at_stage(pass: Pass<'_>, stage: Stage) -> Progress {
    let due = requests::extensions(pass.blueprint).into_iter().filter(|(its_stage, _)| *its_stage == stage);
    request_all(pass, due.map(|(_, request)| request))
}

fn infrastructure_status(pass: Pass<'_>) -> Progress<Option<Value>> {
    let infrastructure: AnyExtension = pass.seed().require_of(&Infrastructure::KIND, pass.blueprint.name())?;
    Ok(infrastructure.status.provider_status)
}

/// Reconciles the provider's additions to the control plane.
pub fn control_plane(pass: Pass<'_>) -> Progress {
    requests::control_plane(pass.blueprint, infrastructure_status(pass)?).ask_and_wait(pass)
}

/// Reconciles the machines.
pub fn worker(pass: Pass<'_>) -> Progress {
    let user_data = collect(pass.blueprint.spec().provider.workers.iter().map(|pool| user_data_secret(pass, pool)))?;
    let request = pools::worker(pass.blueprint, infrastructure_status(pass)?, &user_data, ssh::public_key(pass)?)?;
    request.ask_and_wait(pass)?;
    // A later backup would take the saved machines for the Worker's own state.
    let tidy = |worker: &mut AnyExtension| machine_state::remove_restore_input(&mut worker.status.state);
    pass.seed().edit_of(&Worker::KIND, &request.name, Intent::WriteStatus, &tidy).map(drop)
}

fn user_data_secret(pass: Pass<'_>, pool: &Pool) -> Progress<String> {
    let name = pools::config_name(pass.blueprint, pool, OperatingSystemConfigPurpose::Provision);
    let config: OperatingSystemConfig = pass.seed().require(&name)?;
    let secret = config.status.cloud_config.map(|made| made.secret_ref.name).filter(|secret| !secret.is_empty());
    Ok(secret
        .ok_or_else(|| Fault::new(format!("the extension of OperatingSystemConfig {name} has made no user data")))?)
}

/// Deletes the objects that were made for an earlier spec, and that the present one does not need.
pub fn prune(pass: Pass<'_>) -> Progress {
    let extensions = requests::extensions(pass.blueprint).into_iter().map(|(_, request)| request);
    let mut wanted: Vec<(Kind, String)> =
        extensions.chain(nodes::requests(pass)?).map(|request| (request.kind, request.name)).collect();
    let names = requests::dns_names(pass.blueprint).into_iter().chain(requests::owner_name(pass.blueprint));
    wanted.extend(names.map(|name| (DNSRecord::KIND, name.record)));
    all([Extension::KIND, ContainerRuntime::KIND, OperatingSystemConfig::KIND, DNSRecord::KIND].map(|kind| {
        let is_wanted = |live: &AnyExtension| wanted.iter().any(|(it, name)| *it == kind && name == live.name());
        extension::remove_where(pass, &kind, &|live| extension::was_requested(live) && !is_wanted(live))
    }))
}

/// Deletes the machines, for which MCM has to run.
pub fn delete_worker(pass: Pass<'_>) -> Progress {
    if pass.seed().list::<AnyObject>(&Worker::KIND, Selection::All)?.is_empty() {
        return Ok(());
    }
    all(components::in_tiers(&[Tier::Autoscaler]).map(|component| component.delete(pass)))?;
    all(components::in_tiers(&[Tier::Machines]).map(|component| component.wake(pass)))?;
    remove_kinds(pass, &[Worker::KIND])
}

/// Deletes the Extensions that must go while the API server is still there.
pub fn remove_early(pass: Pass<'_>) -> Progress {
    let is_early = |live: &AnyExtension| !requests::is_deleted_late(pass.blueprint, &live.spec.r#type);
    extension::remove_where(pass, &Extension::KIND, &is_early)
}

/// Deletes every extension object in the namespace.
pub fn remove_all(pass: Pass<'_>) -> Progress {
    if pass.blueprint.flow == Flow::Migrate {
        // Deleting one that its extension still holds would delete what is behind it in the cloud.
        migrate_all(pass)?;
    }
    remove_kinds(pass, namespaced_kinds())
}

/// Deletes every object of these kinds.
pub fn remove_kinds<'k>(pass: Pass<'_>, kinds: impl IntoIterator<Item = &'k Kind>) -> Progress {
    all(kinds.into_iter().map(|kind| extension::remove_where(pass, kind, &|_| true)))
}

/// Has the extensions let go of every object in the namespace.
pub fn migrate_all(pass: Pass<'_>) -> Progress {
    all(namespaced_kinds().map(|kind| {
        let listed: Vec<AnyObject> = pass.seed().list(kind, Selection::All)?;
        all(listed.iter().map(|live| extension::migrate(pass, kind, live.name())))
    }))
}

//! Lets administrators, extensions and MCM into a Shoot, and tells the garden where it is.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use super::lifecycle::{is_api_server_wanted, may_hold_anything};
use crate::{
    resources::{
        View,
        annotations::CONFIRMATION_ANNOTATION,
        full::{
            AnyObject, Resource, Typed,
            gardener::{InternalSecret, Shoot},
        },
        gardener::{ROLE_LABEL, ShootState, shoot::BUILT_FOR_LABEL},
        workloads::MCM_DEPLOYMENT_NAME,
    },
    rules::{
        mcm::ShootRights,
        metadata::controlled_by,
        shoot::{
            blueprint::Blueprint,
            components::{self, ClusterAccess, namespace},
            keyring::Keyring,
            keys,
            kubeconfig::{CLIENT_CA, CLUSTER_CA, published_name},
            nodes::ssh,
            pass::Pass,
            plan::{Intent, Progress, all},
            tokens,
        },
    },
};

/// How the names of the published key pairs end: the current one, and the one before it.
const SSH_KEYPAIRS: [&str; 2] = [keys::SSH_KEYPAIR, "ssh-keypair.old"];

/// Writes the bindings inside the cluster, and gives the extensions and MCM their tokens.
pub fn grant(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    if !is_api_server_wanted(pass)? || !(blueprint.flow.builds() || may_hold_anything(pass)?) {
        return Ok(());
    }
    // Once the API server has answered, and before anyone gets in, the namespace must say that a cleanup is due.
    pass.cluster().has(&ConfigMap::KIND, components::CLUSTER_IDENTITY)?;
    namespace::mark_served(pass)?;
    pass.cluster().apply(Arc::new(ClusterAccess { cluster_identity: blueprint.cluster_identity.clone() }))?;
    let_extensions_in(pass)?;
    // Where there is a gardener-resource-manager, it gives MCM its rights and its token.
    if !blueprint.has_workers() || components::has_resource_manager(pass)? {
        return Ok(());
    }
    pass.cluster().apply(Arc::new(ShootRights))?;
    tokens::provide(pass, MCM_DEPLOYMENT_NAME)
}

/// A deletion renews only the kubeconfig that the seed's own extensions use.
fn let_extensions_in(pass: Pass<'_>) -> Progress {
    let inside = format!("https://{}.{}.svc", components::API_SERVER, pass.blueprint.namespace);
    tokens::provide_kubeconfig(pass, components::INTERNAL_ACCESS, &inside)?;
    if !pass.blueprint.flow.builds() {
        return Ok(());
    }
    tokens::provide_kubeconfig(pass, components::EXTERNAL_ACCESS, &components::endpoint(pass)?.url())
}

/// Puts the CAs beside the Shoot. The address comes last, since it says that a kubeconfig can be had.
pub fn publish(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    let endpoint = components::endpoint(pass)?;

    let keyring = Keyring::read(pass.seed())?;
    let cluster_ca = keyring.bundle(keys::CA)?;
    let fill = |published: &mut ConfigMap| {
        mark_published(published, blueprint, CLUSTER_CA);
        published.data.get_or_insert_default().insert("ca.crt".into(), cluster_ca.clone());
    };
    pass.garden().create_or_edit(&published_name(blueprint.name(), CLUSTER_CA), Intent::Write, &fill)?;

    let client_ca = keyring.current(keys::CA_CLIENT)?.data.clone().unwrap_or_default();
    let fill = |published: &mut InternalSecret| {
        mark_published(published, blueprint, CLIENT_CA);
        published.data.get_or_insert_default().extend(client_ca.clone());
    };
    let name = published_name(blueprint.name(), CLIENT_CA);
    pass.garden().create_or_edit(&name, Intent::Write, &fill)?;

    publish_ssh_keypairs(pass, &keyring)?;

    let advertise = |shoot: &mut Shoot| {
        if shoot.status.uid == blueprint.uid() {
            shoot.status.advertised_addresses = blueprint.addresses(&endpoint);
        }
    };
    pass.garden().edit(blueprint.name(), Intent::WriteStatus, &advertise).map(drop)
}

/// Without SSH access, the key pairs are taken back.
fn publish_ssh_keypairs(pass: Pass<'_>, keyring: &Keyring) -> Progress {
    let mut pairs = keyring.trusted(keys::SSH_KEYPAIR).filter(|_| ssh::is_enabled(pass.blueprint));
    all(SSH_KEYPAIRS.map(|suffix| {
        let Some(pair) = pairs.next() else { return withdraw_ssh_keypair(pass, suffix) };
        let fill = |published: &mut Secret| {
            mark_published(published, pass.blueprint, keys::SSH_KEYPAIR);
            published.data.clone_from(&pair.data);
        };
        pass.garden().create_or_edit(&published_name(pass.blueprint.name(), suffix), Intent::Write, &fill).map(drop)
    }))
}

/// A Secret of that name which Espalier has not published for this Shoot stays.
fn withdraw_ssh_keypair(pass: Pass<'_>, suffix: &str) -> Progress {
    let name = published_name(pass.blueprint.name(), suffix);
    let published: Option<AnyObject> = pass.garden().get_of(&Secret::KIND, &name)?;
    if published.is_some_and(|secret| secret.label(BUILT_FOR_LABEL) == Some(pass.blueprint.uid())) {
        return pass.garden().delete(&Secret::KIND, &name);
    }
    Ok(())
}

fn mark_published(object: &mut impl Typed, blueprint: &Blueprint, role: &str) {
    object.set_label(ROLE_LABEL, role);
    object.set_label(BUILT_FOR_LABEL, blueprint.uid());
    object.metadata_mut().owner_references = Some(vec![controlled_by(&blueprint.shoot.view, false)]);
}

/// Deletes the ShootState and what [`publish`] has put beside the Shoot.
pub fn delete_garden_objects(pass: Pass<'_>) -> Progress {
    let garden = pass.garden();
    let name = pass.blueprint.name();
    let confirm = |state: &mut AnyObject| state.set_annotation(CONFIRMATION_ANNOTATION, "true");
    garden.edit_of(&ShootState::KIND, name, Intent::ConfirmDeletion, &confirm)?;
    garden.delete(&ShootState::KIND, name)?;
    all(SSH_KEYPAIRS.map(|suffix| withdraw_ssh_keypair(pass, suffix)))?;
    garden.delete(&ConfigMap::KIND, &published_name(name, CLUSTER_CA))?;
    garden.delete(&InternalSecret::KIND, &published_name(name, CLIENT_CA))
}

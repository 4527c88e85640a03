//! What the rules of hibernation, maintenance and expiry will decide as time passes.

mod credentials;
mod edit;
mod events;
mod predictions;

pub use self::{
    credentials::credentials,
    edit::{EditEffect, Expiration, ProfileEdit, compare},
    events::{EventDetail, EventKind, ForecastEvent, Period},
    predictions::{cluster_upgrades, expiry, hibernations, project_deletion, upgrades},
};

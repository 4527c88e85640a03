//! Whether a controller may reconcile now.

use std::sync::Arc;

use tokio::sync::watch;

use crate::{
    landscape::{
        CacheState,
        leadership::{LeaderLease, Leadership},
    },
    operations::controller_status::ControllerState,
    resources::Kind,
};

/// Combines all that decides a controller's state.
pub struct Gate {
    pub lease: Arc<LeaderLease>,
    /// The kind of the controller's keys.
    pub kind: Kind,
    leadership: watch::Receiver<Leadership>,
    ownership: watch::Receiver<ControllerState>,
    cache_state: watch::Receiver<CacheState>,
}

impl Gate {
    /// A gate that is open while this replica holds `lease` and `ownership` says `Running`.
    pub fn new(
        lease: Arc<LeaderLease>,
        ownership: watch::Receiver<ControllerState>,
        kind: Kind,
        cache_state: watch::Receiver<CacheState>,
    ) -> Self {
        Self { leadership: lease.leadership.subscribe(), lease, kind, ownership, cache_state }
    }

    /// The controller's state now. The gate is open if that is `Running` or `NotServed`.
    pub fn state(&mut self) -> ControllerState {
        use ControllerState::{NotServed, Running, Standby};
        let is_served = *self.cache_state.borrow_and_update() != CacheState::NotServed;
        let ownership = self.ownership.borrow_and_update().clone();
        match (ownership, &*self.leadership.borrow_and_update()) {
            (Running | Standby(_), Leadership::Elsewhere(holder)) => Standby(format!("{holder} leads")),
            (Running | Standby(_), Leadership::Vacant(cause)) => Standby(cause.clone()),
            (Running, _) if !is_served => NotServed(self.kind.plural.to_string()),
            (ownership, _) => ownership,
        }
    }

    /// Ends when the state may differ from the last that was asked for.
    pub async fn changed(&mut self) {
        tokio::select! {
            Ok(()) = self.ownership.changed() => {}
            Ok(()) = self.leadership.changed() => {}
            Ok(()) = self.cache_state.changed() => {}
            // The Lease's sender lives as long as the gate.
            else => std::future::pending().await,
        }
    }
}

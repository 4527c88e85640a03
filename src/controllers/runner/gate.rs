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
    /// The caches that the work reads.
    read_caches: Vec<watch::Receiver<CacheState>>,
    /// The one of them that keeps the gate shut, if one does.
    awaited_cache: Option<watch::Receiver<CacheState>>,
    is_open: bool,
}

impl Gate {
    /// A gate that is open while this replica holds `lease` and `ownership` says `Running`.
    pub fn new(
        lease: Arc<LeaderLease>,
        ownership: watch::Receiver<ControllerState>,
        kind: Kind,
        cache_state: watch::Receiver<CacheState>,
    ) -> Self {
        let leadership = lease.leadership.subscribe();
        Self {
            lease,
            kind,
            leadership,
            ownership,
            cache_state,
            read_caches: Vec::new(),
            awaited_cache: None,
            is_open: false,
        }
    }

    /// The same gate, which opens only while all of these caches are current.
    ///
    /// Each opening reconciles every key. After an outage the caches come back one by one, and a round that began with
    /// the first would fail for the whole fleet, with an Event on each object.
    pub fn waiting_for(self, read_caches: Vec<watch::Receiver<CacheState>>) -> Self {
        Self { read_caches, ..self }
    }

    /// The controller's state now. The gate is open if that is `Running` or `NotServed`.
    pub fn state(&mut self) -> ControllerState {
        let state = self.state_but_for_caches();
        let may_open = matches!(state, ControllerState::Running | ControllerState::NotServed(_));
        self.awaited_cache = None;
        if may_open && !self.is_open {
            self.awaited_cache = self.read_caches.iter().find(|cache| !cache.borrow().is_settled()).cloned();
        }
        self.is_open = may_open && self.awaited_cache.is_none();
        if self.awaited_cache.is_some() { ControllerState::Starting } else { state }
    }

    fn state_but_for_caches(&mut self) -> ControllerState {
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
        let awaited = async { self.awaited_cache.as_mut()?.wait_for(CacheState::is_settled).await.ok().map(drop) };
        tokio::select! {
            Some(()) = awaited => {}
            Ok(()) = self.ownership.changed() => {}
            Ok(()) = self.leadership.changed() => {}
            Ok(()) = self.cache_state.changed() => {}
            // The Lease's sender lives as long as the gate.
            else => std::future::pending().await,
        }
    }
}

//! The Lease that MCM renews while it acts, and by which a seed's API server holds it to its permit.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use tokio::time::Instant;

use crate::{
    error::Result,
    landscape::Client,
    resources::{Meta, SIMULATED_LABEL, annotations::FENCED_SHOOT_ANNOTATION, full::Typed},
    rules::fencing::policy::MCM_LEASE,
};

/// As with the real MCM.
const RENEW_AFTER: Duration = Duration::from_secs(2);

/// When one namespace's MCM has last renewed its Lease.
#[derive(Default)]
pub struct Leadership(Option<Instant>);

impl Leadership {
    /// Fails if the Lease cannot be renewed. The demo's namespaces have no permit, and so do without it.
    pub async fn hold(&mut self, client: Client<'_>, namespace: &Meta) -> Result<()> {
        let is_recent = self.0.is_some_and(|renewed| renewed.elapsed() < RENEW_AFTER);
        if is_recent || namespace.annotation(FENCED_SHOOT_ANNOTATION).is_none() || namespace.is_deleting() {
            return Ok(());
        }
        let asked = Instant::now();
        let renew = |lease: &mut Lease| {
            lease.set_label(SIMULATED_LABEL, "true");
            lease.spec.get_or_insert_default().renew_time = Some(MicroTime(Timestamp::now()));
            Ok(())
        };
        client.unlogged().object(MCM_LEASE).create_or_edit(&renew).await?;
        self.0 = Some(asked);
        Ok(())
    }
}

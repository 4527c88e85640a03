use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, backup_service_server::BackupService},
    },
    landscape::writer::Mode,
    operations::backup::{self, Backup},
    resources::Key,
};

const LARGEST_ENTRIES: usize = 5;

#[tonic::async_trait]
impl BackupService for Api {
    async fn create_backup(&self, request: Request<proto::CreateBackupRequest>) -> Reply<proto::CreateBackupResponse> {
        let caller = Caller::of(&request)?;
        let proto::CreateBackupRequest { namespace, name, dry_run, force, merge } = request.into_inner();
        let (may_create, may_replace) = tokio::try_join!(caller.may(&["create"]), caller.may(&["patch", "update"]))?;
        let request = backup::Request { mode: Mode::dry_run_if(dry_run), force, merge, may_create, may_replace };
        let Backup { summary, write } = backup::take(&self.context, &Key::new(namespace, name), request).await?;
        let entries =
            summary.entries.into_iter().map(|(name, size)| proto::BackupEntry { name, size_bytes: count(size) });
        Ok(Response::new(proto::CreateBackupResponse {
            changed: summary.changed,
            size_bytes: count(summary.size_bytes),
            limit_bytes: count(self.context.settings.max_backup_bytes),
            secret_count: count(summary.secrets),
            extension_count: count(summary.extensions),
            resource_count: count(summary.resources),
            machine_deployment_count: count(summary.machine_deployments),
            machine_count: count(summary.machines),
            largest_entries: entries.take(LARGEST_ENTRIES).collect(),
            writes: convert::writes(write),
            simulated: summary.simulated,
            warnings: summary.warning.into_iter().collect(),
        }))
    }
}

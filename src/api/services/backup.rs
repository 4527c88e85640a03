//! `BackupService`.

use jiff::Timestamp;
use tonic::{Request, Response};

use super::{Api, Reply, backup_readiness, list_response};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, backup_service_server::BackupService},
    },
    error::{Error, Result},
    landscape::writer::Mode,
    operations::{
        backup::{
            self, BackupRequest,
            inspect::{self, BackupScope, Found},
            readiness,
            restore::{self, RestoreRequest},
        },
        kubermatic::{
            backups as etcd_backups,
            clusters::{self as kkp_clusters, ClusterName},
        },
        lists::{PageRequest, Position, Visibility},
    },
    resources::{Key, View, gardener::ShootState},
    rules::{
        backup::{
            admission::Rights,
            difference::{self, Difference},
            readiness::{Freshness, LARGEST_ENTRIES},
            restore::Waivers,
            version::{Inspection, Version},
        },
        fleet::filter::Filter,
    },
};

#[tonic::async_trait]
impl BackupService for Api {
    async fn create_backup(&self, request: Request<proto::CreateBackupRequest>) -> Reply<proto::CreateBackupResponse> {
        let rights = rights(&Caller::from_request(&request)?).await?;
        let proto::CreateBackupRequest { namespace, name, dry_run, force, merge, history_only } = request.into_inner();
        if merge && history_only {
            return Err(Error::invalid("merge", "needs the ShootState, so it cannot go with historyOnly").into());
        }
        let request = BackupRequest { mode: Mode::dry_run_if(dry_run), force, merge, history_only, rights };
        let backup = backup::take(&self.context, &Key::new(namespace, name), request).await?;
        let (kept, history_error) = match backup.kept.transpose() {
            Ok(kept) => (kept, None),
            Err(error) if dry_run => (None, Some(format!("no version would be kept: {error}"))),
            Err(error) => (None, Some(format!("the ShootState is up to date, but no version was kept: {error}"))),
        };
        Ok(Response::new(proto::CreateBackupResponse {
            changed: backup.changed,
            size_bytes: count(backup.size_bytes),
            limit_bytes: count(self.context.settings.backups.max_bytes),
            secret_count: count(backup.secrets),
            extension_count: count(backup.extensions),
            resource_count: count(backup.resources),
            machine_deployment_count: count(backup.machine_deployments),
            machine_count: count(backup.machines),
            largest_entries: backup.entries.iter().take(LARGEST_ENTRIES).map(backup_readiness::entry).collect(),
            writes: convert::writes(backup.write),
            simulated: backup.simulated,
            warnings: backup.warnings.into_iter().map(|warning| warning.message).chain(history_error.clone()).collect(),
            kept: kept.as_ref().is_some_and(|kept| kept.is_new),
            id: kept.map(|kept| kept.id).unwrap_or_default(),
            history_error: history_error.unwrap_or_default(),
        }))
    }

    async fn list_backups(&self, request: Request<proto::ListBackupsRequest>) -> Reply<proto::ListBackupsResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let scope = scope(&caller, request.namespace, request.name, request.uid).await?;
        let listing = scope.list(&self.context).await?;
        let rows =
            listing.versions.iter().map(|it| (Position::new(&scope.key, &it.id).ranked(-it.time.as_millisecond()), it));
        let page = page.cut(rows, |version| version);
        let inspections = self.context.history()?.inspect(&listing.owner, &page.items).await?;
        Ok(Response::new(proto::ListBackupsResponse {
            backups: page.items.into_iter().zip(&inspections).map(version).collect(),
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: count(page.total),
            other_uids: scope.other_uids(&self.context, &listing.owner).await?,
            uid: listing.owner.uid,
            simulated: listing.is_simulated,
        }))
    }

    async fn get_backup(&self, request: Request<proto::GetBackupRequest>) -> Reply<proto::GetBackupResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let scope = scope(&caller, request.namespace, request.name, request.uid).await?;
        let found = scope.find(&self.context, &request.id).await?;
        let machines = found.content.machines(self.context.settings.limits.machine_state_bytes.get())?;
        Ok(Response::new(proto::GetBackupResponse {
            create_time: convert::time(found.time),
            size_bytes: count(found.content.size_as_shoot_state(&scope.key, Timestamp::now())),
            entries: found.content.entry_sizes().iter().map(backup_readiness::entry).collect(),
            machines: machines.machine_names().map(str::to_owned).collect(),
            signature: signature(&found),
            old_format: found.content.has_old_secrets(),
            simulated: found.is_simulated,
            id: found.id,
            seed: found.seed,
        }))
    }

    async fn diff_backups(&self, request: Request<proto::DiffBackupsRequest>) -> Reply<proto::DiffBackupsResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let scope = scope(&caller, request.namespace, request.name, request.uid).await?;
        let to = if request.to.is_empty() { inspect::SEED } else { &request.to };
        let (from, to) = tokio::try_join!(scope.find(&self.context, &request.id), scope.find(&self.context, to))?;
        let changes =
            difference::between(&from.content, &to.content, self.context.settings.limits.machine_state_bytes.get())?;
        let changes = changes.into_iter().map(change).collect();
        Ok(Response::new(proto::DiffBackupsResponse {
            from: from.id,
            to: to.id,
            changes,
            simulated: from.is_simulated,
        }))
    }

    async fn verify_backup(&self, request: Request<proto::VerifyBackupRequest>) -> Reply<proto::VerifyBackupResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let scope = scope(&caller, request.namespace, request.name, request.uid).await?;
        let found = scope.find(&self.context, &request.id).await?;
        let report = found.verify(&self.context);
        Ok(Response::new(proto::VerifyBackupResponse {
            good: report.flaws.is_empty(),
            flaws: report
                .flaws
                .into_iter()
                .map(|it| proto::BackupFlaw { entry: it.entry, problem: it.problem })
                .collect(),
            signature: signature(&found),
            authority_count: count(report.authorities),
            reference_count: count(report.references),
            machine_count: count(report.machines),
            simulated: found.is_simulated,
            id: found.id,
        }))
    }

    async fn restore_backup(
        &self,
        request: Request<proto::RestoreBackupRequest>,
    ) -> Reply<proto::RestoreBackupResponse> {
        let caller = Caller::from_request(&request)?;
        let proto::RestoreBackupRequest { namespace, name, uid, id, dry_run, force, allow_unsigned, discard_replaced } =
            request.into_inner();
        let (scope, rights) = tokio::try_join!(scope(&caller, namespace, name, uid), rights(&caller))?;
        let waivers = Waivers { force, allow_unsigned, discard_replaced };
        let request = RestoreRequest { mode: Mode::dry_run_if(dry_run), waivers, rights };
        let restored = restore::restore(&self.context, &scope, &id, request).await?;
        Ok(Response::new(proto::RestoreBackupResponse {
            id: restored.id,
            changed: restored.write.is_some(),
            writes: convert::writes(restored.write),
            replaced_id: restored.replaced_id,
            will_be_overwritten: restored.will_be_overwritten,
            warnings: restored.warnings,
            simulated: restored.simulated,
        }))
    }

    async fn get_backup_readiness(
        &self,
        request: Request<proto::GetBackupReadinessRequest>,
    ) -> Reply<proto::BackupReadiness> {
        let proto::GetBackupReadinessRequest { namespace, name, target_seed } = request.into_inner();
        let readiness = readiness::for_shoot(&self.context, &Key::new(namespace, name), &target_seed).await?;
        Ok(Response::new(backup_readiness::row(&self.context, &Visibility::Everywhere, readiness)))
    }

    async fn list_backup_readiness(
        &self,
        request: Request<proto::ListBackupReadinessRequest>,
    ) -> Reply<proto::ListBackupReadinessResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let only = Freshness::parse(&request.freshness)?;
        let query = caller
            .fleet_query(Filter { namespace: request.namespace, seed: request.seed, ..Filter::default() })
            .await?;
        let is_first_plain_page = request.page_token.is_empty() && request.target_seed.is_empty();
        let of_clusters = query.connected_clusters(&self.context).filter(|_| is_first_plain_page);
        let (clusters, cluster_counts) = match of_clusters {
            Some(query) => backup_readiness::clusters(etcd_backups::list(&self.context, query).await?, only),
            None => Default::default(),
        };
        let cluster_sources = of_clusters.map(|query| kkp_clusters::sources(&self.context, query)).unwrap_or_default();
        let query = &query.shoots;
        let mut fleet = readiness::for_fleet(&self.context, query, only, &page, &request.target_seed).await?;
        fleet.sources.extend(cluster_sources.into_iter().filter(|source| source.stale));
        let list = fleet.list.map(|readiness| backup_readiness::row(&self.context, &query.visibility, readiness));
        let (shoots, next_page_token, total_size, sources, unreadable) = list_response(list, fleet.sources);
        let counts = Freshness::ALL.map(|it| it.name().to_owned()).into_iter().zip(fleet.counts.map(count)).collect();
        Ok(Response::new(proto::ListBackupReadinessResponse {
            shoots,
            next_page_token,
            total_size,
            sources,
            unreadable,
            counts,
            clusters,
            cluster_counts,
        }))
    }

    async fn get_cluster_backup_readiness(
        &self,
        request: Request<proto::GetClusterBackupReadinessRequest>,
    ) -> Reply<proto::ClusterBackupReadiness> {
        let request = request.into_inner();
        let target = ClusterName { name: &request.name, seed: &request.seed };
        Ok(Response::new(backup_readiness::cluster(etcd_backups::get(&self.context, target).await?)))
    }
}

async fn rights(caller: &Caller) -> Result<Rights> {
    let (may_create, may_replace) = tokio::try_join!(caller.may(&["create"]), caller.may(&["patch", "update"]))?;
    Ok(Rights { may_create, may_replace })
}

async fn scope(caller: &Caller, namespace: String, name: String, uid: String) -> Result<BackupScope> {
    Ok(BackupScope { key: Key::new(namespace, name), uid, may_see_earlier: caller.may_list(ShootState::KIND).await? })
}

fn version((version, inspection): (&Version, &Inspection)) -> proto::BackupVersion {
    proto::BackupVersion {
        id: version.id.clone(),
        create_time: convert::time(Some(version.time)),
        size_bytes: count(version.size_bytes),
        grade: inspection.grade(version.grade),
        problem: inspection.problem().into(),
        key_set: version.key_set.clone(),
    }
}

fn signature(found: &Found) -> String {
    found.stored.as_ref().map(|stored| stored.signature.to_string()).unwrap_or_default()
}

fn change((entry, difference): (String, Difference)) -> proto::BackupChange {
    let change = <&str>::from(&difference).to_owned();
    let fields = match difference {
        Difference::Added | Difference::Removed => Vec::new(),
        Difference::Changed(fields) => fields,
    };
    proto::BackupChange { entry, change, fields }
}

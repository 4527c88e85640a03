//! Asks extensions to reconcile, restore, let go of or delete their resources.

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{steps::Job, target};
use crate::{
    error::Result,
    landscape::{Filter, writer::Part},
    resources::{
        Kind, Object,
        extensions::{
            ContainerRuntime, DNSRecord, Extension, Infrastructure, OperatingSystemConfig, Worker, namespaced_kinds,
        },
        gardener::{OPERATION_ANNOTATION, ShootState},
        json,
        kubernetes::Secret,
    },
    rules::{
        backup::content::Content,
        machine_state,
        shoot::{
            Halt, Stepped, all,
            extension::{self, RESTORE, Request, WAIT_FOR_STATE},
            flows::Flow,
            requests,
        },
    },
};

impl Job<'_> {
    /// Returns the object once its extension is done.
    pub async fn request(self, request: &Request, is_restoring: bool) -> Stepped<Value> {
        let Request { kind, name, .. } = request;
        let asked = |live| request.asked(live, is_restoring, self.blueprint.began, Timestamp::now());
        let live = self.plane.ensure(kind, name, asked).await?;
        if json::annotation(&live, OPERATION_ANNOTATION) == WAIT_FOR_STATE {
            self.restore_state(kind, name).await?;
        }
        request.judge(&live).map(|()| live)
    }

    async fn request_own(self, request: &Request) -> Stepped<Value> {
        self.request(request, self.blueprint.flow == Flow::Restore).await
    }

    pub async fn request_all(self, requests: Vec<Request>) -> Stepped {
        all(join_all(requests.iter().map(|request| self.request_own(request))).await)
    }

    /// The extension is asked only once its state and all that the state refers to are there.
    async fn restore_state(self, kind: &Kind, name: &str) -> Stepped {
        let saved = Content::saved_in(&self.garden.require(&ShootState::KIND, self.blueprint.name()).await?)?;
        let status = saved.extension_status(&kind.name, name);
        if status.as_object().is_some_and(|members| members.values().any(|it| !it.is_null())) {
            self.plane.edit(kind, name, Part::Status, |_| Some(json!({"status": status}))).await?;
        }
        for reference in json::items(&status, "/resources").iter().filter_map(|it| it.get("resourceRef")) {
            let Some(object) = saved.resource(reference) else { continue };
            self.plane
                .create(&extension::restorable(reference, object)?, json::text(reference, "/name"), object)
                .await?;
        }
        let ask = |live: &Value| {
            (json::annotation(live, OPERATION_ANNOTATION) == WAIT_FOR_STATE)
                .then(|| extension::ask(RESTORE, Timestamp::now()))
        };
        Ok(self.plane.edit(kind, name, Part::Main, ask).await.map(drop)?)
    }

    pub async fn dns_records(self) -> Stepped {
        if self.blueprint.stays_asleep {
            return Ok(());
        }
        let (endpoint, names) = (target::endpoint(self.plane).await?, requests::dns_names(self.blueprint));
        for name in &names {
            self.copy(&Secret::KIND, &name.credentials, self.plane, &name.secret()).await?;
        }
        self.request_all(names.iter().map(|name| name.request(self.blueprint, &endpoint)).collect()).await
    }

    pub async fn extensions(self, stage: &str) -> Stepped {
        let of_stage = requests::extensions(self.blueprint).into_iter().filter(|(it, _)| *it == stage);
        self.request_all(of_stage.map(|(_, request)| request).collect()).await
    }

    async fn infrastructure(self) -> Result<Value> {
        self.plane.require(&Infrastructure::KIND, self.blueprint.name()).await
    }

    pub async fn providers_control_plane(self) -> Stepped {
        self.request_own(&requests::control_plane(self.blueprint, &self.infrastructure().await?)).await.map(drop)
    }

    pub async fn operating_systems(self) -> Stepped {
        self.request_all(self.of_pools()).await
    }

    fn of_pools(self) -> Vec<Request> {
        let systems =
            requests::pools(self.blueprint).iter().flat_map(|pool| requests::operating_systems(self.blueprint, pool));
        systems.chain(requests::container_runtimes(self.blueprint)).collect()
    }

    pub async fn worker(self) -> Stepped {
        let mut user_data = Vec::new();
        for pool in requests::pools(self.blueprint) {
            let [Request { kind, name, .. }, _] = requests::operating_systems(self.blueprint, pool);
            match json::text(&self.plane.require(&kind, &name).await?, "/status/cloudConfig/secretRef/name") {
                "" => {
                    return Err(Halt::fault(format!(
                        "the extension of OperatingSystemConfig {name} has made no user data"
                    )));
                }
                secret => user_data.push(secret.to_owned()),
            }
        }
        let worker =
            self.request_own(&requests::worker(self.blueprint, &self.infrastructure().await?, &user_data)).await?;
        // A later backup would take the saved machines for the Worker's own state.
        let patch = machine_state::without_restore_input(&worker).unwrap_or(json!({}));
        Ok(self.plane.patch(&Worker::KIND, &worker, Part::Status, &patch).await?)
    }

    pub async fn prune(self) -> Stepped {
        let requests =
            requests::extensions(self.blueprint).into_iter().map(|(_, request)| request).chain(self.of_pools());
        let names = requests::dns_names(self.blueprint).into_iter().map(|name| (DNSRecord::KIND, name.name));
        let wanted: Vec<_> = requests.map(|request| (request.kind, request.name)).chain(names).collect();
        let prune = |kind: Kind| {
            let kept: Vec<&String> = wanted.iter().filter(|(it, _)| *it == kind).map(|(_, name)| name).collect();
            self.remove_where(kind, move |live| extension::is_ours(live) && !kept.contains(&&json::key(live).name))
        };
        all(join_all(
            [Extension::KIND, ContainerRuntime::KIND, OperatingSystemConfig::KIND, DNSRecord::KIND].map(prune),
        )
        .await)
    }

    pub async fn delete_early_extensions(self) -> Stepped {
        let is_early = |live: &Value| !requests::is_deleted_late(self.blueprint, json::text(live, "/spec/type"));
        self.remove_where(Extension::KIND, is_early).await
    }

    pub async fn remove_all_extensions(self) -> Stepped {
        if self.blueprint.flow == Flow::Migrate {
            // Deleting one that its extension still holds would delete what is behind it in the cloud.
            self.migrate_extensions().await?;
        }
        self.remove_kinds(namespaced_kinds().cloned().collect()).await
    }

    pub async fn remove_kinds(self, kinds: Vec<Kind>) -> Stepped {
        all(join_all(kinds.into_iter().map(|kind| self.remove_where(kind, |_| true))).await)
    }

    pub async fn remove_where(self, kind: Kind, is_doomed: impl Fn(&Value) -> bool) -> Stepped {
        let mut listed = self.plane.list(&kind, Filter::None).await?;
        listed.retain(|_, live| is_doomed(live));
        all(join_all(listed.keys().map(|name| self.remove(&kind, name))).await)
    }

    /// Done once the object is gone.
    pub async fn remove(self, kind: &Kind, name: &str) -> Stepped {
        self.plane.edit(kind, name, Part::Main, |live| extension::confirm_deletion(live, Timestamp::now())).await?;
        self.plane.delete(kind, name).await?;
        self.plane.get(kind, name).await?.map_or(Ok(()), |live| extension::judge_deletion(kind, &live))
    }

    pub async fn migrate_extensions(self) -> Stepped {
        let of_kind = async |kind: &Kind| {
            let listed = self.plane.list(kind, Filter::None).await?;
            all(join_all(listed.keys().map(|name| self.migrate(kind, name))).await)
        };
        let kinds: Vec<_> = namespaced_kinds().map(&of_kind).collect();
        all(join_all(kinds).await)
    }

    pub async fn migrate(self, kind: &Kind, name: &str) -> Stepped {
        let live =
            self.plane.edit(kind, name, Part::Main, |live| extension::ask_to_migrate(live, Timestamp::now())).await?;
        live.map_or(Ok(()), |live| extension::judge_migration(kind, &live))
    }
}

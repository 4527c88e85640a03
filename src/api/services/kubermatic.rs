//! Reads KKP's Seeds, KubermaticConfigurations and ResourceQuotas, and patches their status.

use tonic::{Request, Response};

use super::{
    Api, ListResponse, Reply,
    conditions::{conditions, status_edit},
    list_response,
};
use crate::{
    api::{
        access::Caller,
        convert::status_struct,
        proto::{self, kubermatic_service_server::KubermaticService},
    },
    error::Result,
    landscape::writer::Mode,
    operations::{
        kubermatic::{StatusKind, master},
        lists::PageRequest,
    },
    resources::{
        Key,
        kubermatic::{Configuration, ResourceQuota, Seed},
    },
    rules::{
        fleet::filter::{Filter, FilterText},
        kubermatic::status_edit::StatusEdit,
    },
};

/// What the list requests have in common: namespace, label selector, page size and page token.
type ListRequest<'a> = (&'a str, &'a str, i32, &'a str);

impl Api {
    async fn list<K: StatusKind, T>(
        &self,
        caller: Caller,
        request: ListRequest<'_>,
        item: fn(&K) -> T,
    ) -> Result<ListResponse<T>> {
        let (namespace, selector, page_size, page_token) = request;
        let page = PageRequest::parse(page_size, page_token)?;
        let query = caller
            .query(Filter {
                namespace: namespace.into(),
                ..Filter::parse(FilterText { label_selector: selector, ..FilterText::default() })?
            })
            .await?;
        let (list, sources) = master::list::<K>(&self.context, &query, &page)?;
        Ok(list_response(list.map(|object| item(&object)), sources))
    }

    async fn patch<K: StatusKind, T>(
        &self,
        key: Key,
        edit: StatusEdit,
        dry_run: bool,
        item: fn(&K) -> T,
    ) -> Result<(bool, Option<T>)> {
        let patched = master::patch_status(&self.context, &key, &edit, Mode::dry_run_if(dry_run)).await?;
        Ok((patched.changed, Some(item(&patched.object))))
    }
}

#[tonic::async_trait]
impl KubermaticService for Api {
    async fn list_kubermatic_seeds(
        &self,
        request: Request<proto::ListKubermaticSeedsRequest>,
    ) -> Reply<proto::ListKubermaticSeedsResponse> {
        let proto::ListKubermaticSeedsRequest { namespace, label_selector, page_size, page_token } = request.get_ref();
        let (seeds, next_page_token, total_size, sources, unreadable) = self
            .list(Caller::from_request(&request)?, (namespace, label_selector, *page_size, page_token), seed)
            .await?;
        Ok(Response::new(proto::ListKubermaticSeedsResponse {
            seeds,
            next_page_token,
            total_size,
            sources,
            unreadable,
        }))
    }

    async fn get_kubermatic_seed(
        &self,
        request: Request<proto::GetKubermaticSeedRequest>,
    ) -> Reply<proto::KubermaticSeed> {
        let request = request.into_inner();
        Ok(Response::new(seed(&*master::get(&self.context, &Key::new(request.namespace, request.name))?)))
    }

    async fn patch_kubermatic_seed_status(
        &self,
        request: Request<proto::PatchKubermaticSeedStatusRequest>,
    ) -> Reply<proto::PatchKubermaticSeedStatusResponse> {
        let request = request.into_inner();
        let edit = status_edit(request.conditions, request.remove_conditions, request.patch)?;
        let (changed, seed) =
            self.patch(Key::new(request.namespace, request.name), edit, request.dry_run, seed).await?;
        Ok(Response::new(proto::PatchKubermaticSeedStatusResponse { changed, seed }))
    }

    async fn list_kubermatic_configurations(
        &self,
        request: Request<proto::ListKubermaticConfigurationsRequest>,
    ) -> Reply<proto::ListKubermaticConfigurationsResponse> {
        let proto::ListKubermaticConfigurationsRequest { namespace, label_selector, page_size, page_token } =
            request.get_ref();
        let (configurations, next_page_token, total_size, sources, unreadable) = self
            .list(Caller::from_request(&request)?, (namespace, label_selector, *page_size, page_token), configuration)
            .await?;
        Ok(Response::new(proto::ListKubermaticConfigurationsResponse {
            configurations,
            next_page_token,
            total_size,
            sources,
            unreadable,
        }))
    }

    async fn get_kubermatic_configuration(
        &self,
        request: Request<proto::GetKubermaticConfigurationRequest>,
    ) -> Reply<proto::KubermaticConfiguration> {
        let request = request.into_inner();
        Ok(Response::new(configuration(&*master::get(&self.context, &Key::new(request.namespace, request.name))?)))
    }

    async fn patch_kubermatic_configuration_status(
        &self,
        request: Request<proto::PatchKubermaticConfigurationStatusRequest>,
    ) -> Reply<proto::PatchKubermaticConfigurationStatusResponse> {
        let request = request.into_inner();
        let edit = status_edit(Vec::new(), Vec::new(), request.patch)?;
        let (changed, configuration) =
            self.patch(Key::new(request.namespace, request.name), edit, request.dry_run, configuration).await?;
        Ok(Response::new(proto::PatchKubermaticConfigurationStatusResponse { changed, configuration }))
    }

    async fn list_resource_quotas(
        &self,
        request: Request<proto::ListResourceQuotasRequest>,
    ) -> Reply<proto::ListResourceQuotasResponse> {
        let proto::ListResourceQuotasRequest { label_selector, page_size, page_token } = request.get_ref();
        let (resource_quotas, next_page_token, total_size, sources, unreadable) =
            self.list(Caller::from_request(&request)?, ("", label_selector, *page_size, page_token), quota).await?;
        Ok(Response::new(proto::ListResourceQuotasResponse {
            resource_quotas,
            next_page_token,
            total_size,
            sources,
            unreadable,
        }))
    }

    async fn get_resource_quota(
        &self,
        request: Request<proto::GetResourceQuotaRequest>,
    ) -> Reply<proto::ResourceQuota> {
        Ok(Response::new(quota(&*master::get(&self.context, &Key::cluster_scoped(request.into_inner().name))?)))
    }

    async fn patch_resource_quota_status(
        &self,
        request: Request<proto::PatchResourceQuotaStatusRequest>,
    ) -> Reply<proto::PatchResourceQuotaStatusResponse> {
        let request = request.into_inner();
        let edit = status_edit(Vec::new(), Vec::new(), request.patch)?;
        let (changed, resource_quota) =
            self.patch(Key::cluster_scoped(request.name), edit, request.dry_run, quota).await?;
        Ok(Response::new(proto::PatchResourceQuotaStatusResponse { changed, resource_quota }))
    }
}

fn seed(Seed { metadata, status }: &Seed) -> proto::KubermaticSeed {
    proto::KubermaticSeed {
        namespace: metadata.namespace.clone(),
        name: metadata.name.clone(),
        conditions: conditions(&status.conditions),
        status: Some(status_struct(status)),
        simulated: metadata.is_simulated(),
    }
}

fn configuration(Configuration { metadata, status, .. }: &Configuration) -> proto::KubermaticConfiguration {
    proto::KubermaticConfiguration {
        namespace: metadata.namespace.clone(),
        name: metadata.name.clone(),
        status: Some(status_struct(status)),
        simulated: metadata.is_simulated(),
    }
}

fn quota(ResourceQuota { metadata, status }: &ResourceQuota) -> proto::ResourceQuota {
    proto::ResourceQuota {
        name: metadata.name.clone(),
        status: Some(status_struct(status)),
        simulated: metadata.is_simulated(),
    }
}

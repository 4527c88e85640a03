//! The call that lists what controllers in shadow mode would write.

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        convert::{self, count},
        proto::{self, shadow_service_server::ShadowService},
    },
    landscape::writer::Write,
    operations::{
        lists::{PageRequest, Position},
        shadow::{ShadowedKey, WithheldWrite},
    },
    rules::fleet::filter::is_wanted,
};

#[tonic::async_trait]
impl ShadowService for Api {
    async fn list_shadow_writes(
        &self,
        request: Request<proto::ListShadowWritesRequest>,
    ) -> Reply<proto::ListShadowWritesResponse> {
        let request = request.into_inner();
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let entries = self.context.shadow.entries();
        let wanted = (entries.iter())
            .filter(|(source, _)| is_wanted(&request.controller, source.controller))
            .filter(|(_, entry)| is_wanted(&request.namespace, &entry.write.key.namespace));
        let (lasting, pending): (Vec<_>, Vec<_>) = wanted.partition(|(_, entry)| entry.has_lasted);
        let rows = lasting.into_iter().map(|row @ (source, WithheldWrite { write, .. })| {
            let Write { verb, kind, key, part } = write;
            (Position::new(key, format!("{kind} {} {} {verb} {part}", source.controller, source.seed)), row)
        });
        let page = page.cut(rows, |(source, entry)| to_proto(source, entry));
        let shadowed = self.context.controllers.list().into_iter().filter(|row| row.is_shadow);
        let mut controllers: Vec<String> = shadowed.map(|row| row.controller.to_owned()).collect();
        controllers.dedup();
        Ok(Response::new(proto::ListShadowWritesResponse {
            writes: page.items,
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: count(page.total),
            controllers,
            pending: count(pending.len()),
        }))
    }
}

fn to_proto(source: &ShadowedKey, WithheldWrite { write, shown, since, .. }: &WithheldWrite) -> proto::ShadowWrite {
    proto::ShadowWrite {
        controller: source.controller.into(),
        seed: source.seed.clone(),
        verb: write.verb.to_string(),
        kind: write.kind.clone(),
        namespace: write.key.namespace.clone(),
        name: write.key.name.clone(),
        subresource: write.part.subresource().unwrap_or_default().into(),
        since: convert::time(Some(*since)),
        differences: shown.differences.iter().map(|difference| convert::difference(write, difference)).collect(),
        omitted_difference_count: count(shown.omitted),
    }
}

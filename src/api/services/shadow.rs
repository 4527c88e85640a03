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
        shadow::{Entry, Origin},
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
        let (lasting, pending): (Vec<_>, Vec<_>) = (entries.iter())
            .filter(|(origin, _)| is_wanted(&request.controller, origin.controller))
            .filter(|(_, entry)| is_wanted(&request.namespace, &entry.write.key.namespace))
            .partition(|(_, entry)| entry.has_lasted);
        let rows = lasting.into_iter().map(|row @ (origin, Entry { write, .. })| {
            let Write { verb, kind, key, part } = write;
            (Position::new(key, format!("{kind} {} {} {verb} {part:?}", origin.controller, origin.seed)), row)
        });
        let page = page.cut(rows, |(origin, entry)| write(origin, entry));
        let shadowed = self.context.board.list().into_iter().filter(|row| row.is_shadow);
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

fn write(origin: &Origin, Entry { write, differences, since, .. }: &Entry) -> proto::ShadowWrite {
    proto::ShadowWrite {
        controller: origin.controller.into(),
        seed: origin.seed.clone(),
        verb: write.verb.into(),
        kind: write.kind.clone(),
        namespace: write.key.namespace.clone(),
        name: write.key.name.clone(),
        subresource: write.part.subresource().unwrap_or_default().into(),
        since: convert::time(Some(*since)),
        differences: differences.iter().map(|difference| convert::difference(write, difference)).collect(),
    }
}

//! The type that implements every service, and what the handlers of lists and watches share.

use std::sync::Arc;

use tonic::{Response, Status};

use crate::{
    api::{
        access::Caller,
        convert, proto,
        watch::{self, Ledger, Stream, WatchableRow},
    },
    error::Result,
    operations::{
        Context,
        lists::{List, PageRequest, Query, Source},
    },
    rules::fleet::filter::Filter,
    tasks::Tasks,
};

/// gRPC's clients take 4 MiB by default.
const MAX_PAGE_BYTES: usize = 3 * 1024 * 1024;

/// What a handler returns.
pub type Reply<T> = Result<Response<T>, Status>;

/// Implements every service. Its handlers check no right themselves, so only the gateway may call them.
#[derive(Clone, Debug)]
pub struct Api {
    pub context: Arc<Context>,
    pub tasks: Tasks,
    /// What the open watches have sent.
    pub ledger: Arc<Ledger>,
}

/// The [`Filter`] of a list's or a watch's request. Requests differ in the fields that follow it here: first those
/// that are taken as they are, and after a semicolon those that have a syntax.
macro_rules! filter {
    ($request:ident $(, $field:ident)* $(; $($parsed:ident),*)?) => {{
        use $crate::rules::fleet::filter::{Filter, FilterText};
        #[allow(clippy::needless_update, reason = "only some requests have every field")]
        let parsed = Filter::parse(FilterText {
            label_selector: &$request.label_selector,
            version: &$request.version,
            health: &$request.health,
            text: &$request.text,
            $($($parsed: &$request.$parsed,)*)?
            ..FilterText::default()
        })?;
        Filter { $($field: $request.$field,)* provider: $request.provider, ..parsed }
    }};
}

pub(super) use filter;

/// What the list responses have in common: rows, next page token, total size, sources and unreadable objects.
pub type ListResponse<T> = (Vec<T>, String, i32, Vec<proto::Source>, Vec<proto::UnreadableObject>);

/// Takes a list apart into the fields of its response.
pub fn list_response<T>(List { page, unreadable }: List<T>, sources: Vec<Source>) -> ListResponse<T> {
    let token = page.next_token.unwrap_or_default();
    (page.items, token, convert::count(page.total), convert::sources(sources), convert::unreadable(&unreadable))
}

impl Api {
    /// Answers a list with one page of its rows.
    pub(super) fn page<Row: WatchableRow>(&self, query: &Query, page: &PageRequest) -> Result<ListResponse<Row>> {
        // The sources come first, so that rows are never older than they say.
        let sources = Row::sources(&self.context, query);
        let list = watch::list_within::<Row>(&self.context, query, page, MAX_PAGE_BYTES)?;

        Ok(list_response(list, sources))
    }

    /// Answers a watch with the rows that match `filter` and that the caller may see, and then with their changes.
    pub(super) async fn watch<Row: WatchableRow>(&self, caller: Caller, filter: Filter) -> Reply<Stream<Row::Message>> {
        let query = caller.query(filter).await?;
        Ok(Response::new(watch::start::<Row>(&self.context, &self.tasks, &self.ledger, caller, query)?))
    }
}

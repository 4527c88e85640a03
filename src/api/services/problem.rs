//! Lists the fleet's problems.

use std::sync::Arc;

use tonic::{Request, Response};

use super::{Api, Reply, list_response};
use crate::{
    api::{
        access::Caller,
        convert::{self, bounded, count},
        proto::{self, problem_service_server::ProblemService},
    },
    operations::{
        lists::PageRequest,
        problems::{self, CommonTrait, ProblemRow, Problems},
    },
    rules::fleet::{
        Member,
        filter::{Filter, FilterText},
    },
};

#[tonic::async_trait]
impl ProblemService for Api {
    async fn list_problems(&self, request: Request<proto::ListProblemsRequest>) -> Reply<proto::ListProblemsResponse> {
        let caller = Caller::from_request(&request)?;
        let proto::ListProblemsRequest { namespace, seed, label_selector, attention, id, page_size, page_token } =
            request.into_inner();
        let page = PageRequest::parse(page_size, &page_token)?;
        let parsed = Filter::parse(FilterText {
            label_selector: &label_selector,
            attention: &attention,
            ..FilterText::default()
        })?;
        let query = caller.fleet_query(Filter { namespace, seed, ..parsed }).await?;
        let context = Arc::clone(&self.context);
        let listing =
            self.context.long_work.run(caller.user_name(), move |_| problems::list(&context, &query, &id, &page));
        let Problems { list, sources, checked, affected } = listing.await?;
        let (problems, next_page_token, total_size, sources, unreadable) = list_response(list.map(problem), sources);
        Ok(Response::new(proto::ListProblemsResponse {
            problems,
            next_page_token,
            total_size,
            sources,
            unreadable,
            checked: count(checked),
            affected: count(affected),
        }))
    }
}

fn problem(row: ProblemRow) -> proto::Problem {
    let common = |CommonTrait { name, value, fleet_count }| proto::CommonTrait {
        name: name.into(),
        value: bounded(&value),
        fleet_count: count(fleet_count),
    };
    proto::Problem {
        id: row.id,
        cause: row.cause,
        level: row.level.name().into(),
        count: count(row.count),
        since: convert::time(row.since),
        clusters: row.members.iter().map(reference).collect(),
        common: row.common.into_iter().map(common).collect(),
        simulated: row.is_simulated,
    }
}

fn reference(member: &Member) -> proto::ClusterReference {
    proto::ClusterReference {
        kind: member.kind().to_string(),
        namespace: member.meta().namespace.clone(),
        name: member.meta().name.clone(),
        seed: bounded(member.seed()),
    }
}

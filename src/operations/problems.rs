//! The fleet's problems, from the caches.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Context,
    fleet::{
        members::{self, FleetQuery, Members},
        shoots,
        verdicts::{FleetJudge, Trouble},
    },
    lists::{List, PageRequest, Position, Source},
};
use crate::{
    error::{Error, Result},
    resources::Key,
    rules::{
        attention::Level,
        fleet::Member,
        problems::{self, Case, Problem, TraitCounts},
    },
};

const CLUSTERS_PER_PROBLEM: usize = 100;
/// This many keep an answer within what gRPC's clients take by default.
const CLUSTERS_PER_PAGE: usize = 10_000;
const DEFAULT_LEVELS: [Level; 3] = [Level::Unknown, Level::Stuck, Level::Failing];

/// One page of problems, with what was looked at.
#[derive(Debug)]
pub struct Problems {
    pub list: List<ProblemRow>,
    pub sources: Vec<Source>,
    pub checked: usize,
    pub affected: usize,
}

/// A problem as a list shows it.
#[derive(Debug)]
pub struct ProblemRow {
    pub id: String,
    pub cause: String,
    pub level: Level,
    pub count: usize,
    pub since: Option<Timestamp>,
    /// Those that have had it longest.
    pub members: Vec<Member>,
    pub common: Vec<CommonTrait>,
    pub is_simulated: bool,
}

/// Something that all clusters of a problem have.
#[derive(Debug)]
pub struct CommonTrait {
    pub name: &'static str,
    pub value: String,
    /// How many of the clusters that were looked at have it.
    pub fleet_count: usize,
}

/// Lists problems, the largest first. With an `id`, it is that problem alone.
pub fn list(context: &Context, query: &FleetQuery, id: &str, page: &PageRequest) -> Result<Problems> {
    let levels = wanted_levels(&query.shoots.filter.attention)?;
    let Members { all, sources, unreadable } = members::select(context, query)?;
    let judge = FleetJudge::new(context);
    let mut cases = Vec::new();
    for member in &all {
        let Trouble { attention, is_its_seeds } = judge.trouble(member);
        if levels.contains(&attention.level) {
            cases.push(Case { member, attention, is_its_seeds });
        }
    }

    let problems = problems::group(&cases);
    let no_object = Key::default();
    let wanted = problems.iter().filter(|problem| id.is_empty() || problem.id == id);
    let by_size = wanted.map(|problem| {
        // Of two that are equally large, the more urgent comes first.
        let rank = -(i64::try_from(problem.cases.len()).unwrap_or_default() << 8 | problem.level() as i64);
        (Position::new(&no_object, problem.id.as_str()).ranked(rank), problem)
    });
    let list = List { page: page.cut(by_size, |problem| problem), unreadable };

    let share = CLUSTERS_PER_PAGE / list.page.items.len().max(1);
    let named = if id.is_empty() { share.min(CLUSTERS_PER_PROBLEM) } else { share };
    let counts = TraitCounts::new(&all);
    Ok(Problems {
        list: list.map(|problem| row(problem, named, &counts)),
        sources: with_shoots_seeds(context, query, sources),
        checked: all.len(),
        affected: cases.len(),
    })
}

fn wanted_levels(asked: &BTreeSet<Level>) -> Result<BTreeSet<Level>> {
    if asked.contains(&Level::Ok) {
        return Err(Error::invalid("attention", "must be working, stuck, failing or unknown; ok is no problem"));
    }
    Ok(if asked.is_empty() { DEFAULT_LEVELS.into() } else { asked.clone() })
}

fn row<'a>(problem: &Problem<'a>, named: usize, counts: &TraitCounts<'a>) -> ProblemRow {
    let common = problem.common_traits().into_iter();
    ProblemRow {
        id: problem.id.clone(),
        cause: problem.cause.clone(),
        level: problem.level(),
        count: problem.cases.len(),
        since: problem.since(),
        members: problem.cases.iter().take(named).map(|case| case.member.clone()).collect(),
        common: common
            .map(|it| CommonTrait { name: it.into(), value: it.value(), fleet_count: counts.of(it) })
            .collect(),
        is_simulated: problem.cases.iter().any(|case| case.member.meta().is_simulated()),
    }
}

/// A Shoot's attention also draws on its seed.
fn with_shoots_seeds(context: &Context, query: &FleetQuery, mut sources: Vec<Source>) -> Vec<Source> {
    for source in shoots::sources(context, &query.shoots) {
        match sources.iter_mut().find(|known| known.name == source.name) {
            Some(known) if source.stale => *known = source,
            Some(_) => {}
            None => sources.push(source),
        }
    }
    sources
}

//! What is due in the fleet, from the caches.

mod collector;
mod query;
mod run;

pub use self::{
    query::{AffectedObject, Forecast, ForecastEntry, ForecastQuery, Gap},
    run::forecast,
};

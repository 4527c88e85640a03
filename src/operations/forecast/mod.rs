//! What is due in the fleet, from the caches.

mod collector;
mod profiles;
mod query;
mod run;

pub use self::{
    query::{Forecast, ForecastEntry, ForecastQuery, Gap},
    run::forecast,
};

//! Controller `csr`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::runner::Controller,
    operations::garden::{Garden, csr},
    resources::kubernetes::Csr,
};

pub fn controller(garden: &Arc<Garden>) -> Controller {
    of::<Csr>(garden, triggers(garden).on_own::<Csr>(), |garden, key| csr::reconcile(garden, key).boxed())
}

//! What the controllers of one seed work with.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{landscape::Connection, operations::Context, resources::gardener::Shoot};

/// The seed that one instance of a controller works on. All controllers of a seed share it, but the shadows have theirs.
#[derive(Debug)]
pub struct Scope {
    pub context: Arc<Context>,
    pub seed_name: String,
    pub seed: Arc<Connection>,
    /// One `Arc<T>` for each type.
    shared: Mutex<http::Extensions>,
}

impl Scope {
    /// The scope of the seed that is connected as `seed_name`.
    pub fn new(context: &Arc<Context>, seed_name: &str, seed: &Arc<Connection>) -> Arc<Self> {
        Arc::new(Self {
            context: Arc::clone(context),
            seed_name: seed_name.to_owned(),
            seed: Arc::clone(seed),
            shared: Mutex::default(),
        })
    }

    /// The garden cluster.
    pub fn garden(&self) -> &Arc<Connection> {
        &self.context.landscape.garden
    }

    /// A test of whether a Shoot is on this seed.
    pub fn hosts(&self) -> impl Fn(&Shoot) -> bool + use<> {
        let seed = self.seed_name.clone();
        move |shoot| shoot.seed_name() == Some(&seed)
    }

    /// The one `T` that this seed's controllers share. The first call makes it.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        Arc::clone(self.shared.lock().get_or_insert_default::<Arc<T>>())
    }
}

//! What a [`Client`] can do with one object.

use std::marker::PhantomData;

use futures::future::BoxFuture;
use serde_json::Value;

use super::{
    client::Client,
    writer::{Change, Part, Write},
};
use crate::{
    error::{Error, Result},
    resources::{
        FromJson, Key, Kind, Parsed, View,
        full::{self, Resource, Typed},
        json,
    },
};

/// Changes an object in place. It runs again, on a fresh copy, after a conflict.
pub type Edit<'a, T> = dyn Fn(&mut T) -> Result<()> + Sync + 'a;

/// Decides something from a live object. It runs again after a conflict.
pub type Rule<'a, T, Decision> = dyn Fn(&T) -> Result<Decision> + Sync + 'a;

impl<'a> Client<'a> {
    /// The object of this name in the client's namespace.
    pub fn object<T: Resource>(self, name: &str) -> Handle<'a, T> {
        self.object_of(&T::KIND, name)
    }

    /// The object with this key, in whichever namespace that is.
    pub fn object_at<T: Resource>(self, key: &Key) -> Handle<'a, T> {
        Handle::new(self, &T::KIND, &key.namespace, &key.name)
    }

    /// Like [`Self::object`], for a kind that is chosen at run time.
    pub fn object_of<T: FromJson>(self, kind: &Kind, name: &str) -> Handle<'a, T> {
        Handle::new(self, kind, self.namespace(), name)
    }

    /// Like [`Self::object_at`], for an object that is read as its view.
    pub fn view<K: View>(self, key: &Key) -> Handle<'a, Parsed<K>> {
        Handle::new(self, &K::KIND, &key.namespace, &key.name)
    }
}

/// One object, which need not exist, read as a `T`.
#[must_use]
pub struct Handle<'a, T> {
    location: Location<'a>,
    read_as: PhantomData<fn() -> T>,
}

/// The result of a write to one object.
#[derive(Debug)]
pub struct Written<T> {
    /// The object afterwards. After a write that was withheld, it is the object as it would be.
    pub object: T,
    /// `None` if nothing had to change.
    pub write: Option<Write>,
}

impl<T> Written<T> {
    /// Whether the object has changed, or in a dry run would.
    pub fn changed(&self) -> bool {
        self.write.is_some()
    }
}

impl<'a, T: FromJson> Handle<'a, T> {
    fn new(client: Client<'a>, kind: &Kind, namespace: &str, name: &str) -> Self {
        let key = Key::new(if kind.namespaced { namespace } else { "" }, name);
        Self { location: Location { client, kind: kind.clone(), key }, read_as: PhantomData }
    }

    /// The same object together with its JSON, for copying fields that the type lacks.
    pub fn with_json(self) -> Handle<'a, Parsed<T>> {
        Handle { location: self.location, read_as: PhantomData }
    }

    /// The live object, or `None` if it does not exist.
    pub async fn get(&self) -> Result<Option<T>> {
        self.decode_if_present(self.location.get().await?)
    }

    /// The live object, which must exist.
    pub async fn require(&self) -> Result<T> {
        self.get().await?.ok_or_else(|| self.location.not_found())
    }

    /// Applies the JSON merge patch that `rule` gives for the live object. One that does not exist stays so.
    pub async fn patch(&self, part: Part, rule: &Rule<'_, T, Option<Value>>) -> Result<Written<Option<T>>> {
        let decide = |live: Option<&Value>| {
            let Some(live) = live else { return Ok(Decision::Leave) };
            let patch = rule(&self.decode(live.clone())?)?;
            Ok(patch.map_or(Decision::Leave, |patch| Decision::Store(json::merged(live.clone(), &patch))))
        };
        let Written { object, write } = self.location.write(part, &decide).await?;
        Ok(Written { object: self.decode_if_present(object)?, write })
    }

    /// Deletes the object, unless it is gone or its deletion has begun.
    pub async fn delete(&self) -> Result<Option<Write>> {
        self.location.delete_if(&|_| Ok(true)).await
    }

    /// Like [`Self::delete`], if `is_due` holds for the live object.
    pub async fn delete_if(&self, is_due: &Rule<'_, T, bool>) -> Result<Option<Write>> {
        self.location.delete_if(&|live| is_due(&self.decode(live.clone())?)).await
    }

    fn decode(&self, object: Value) -> Result<T> {
        Ok(T::from_json(&self.location.kind, object)?)
    }

    fn decode_if_present(&self, object: Option<Value>) -> Result<Option<T>> {
        object.map(|object| self.decode(object)).transpose()
    }
}

impl<T: Typed> Handle<'_, T> {
    /// Edits the live object, and sends the difference. One that does not exist stays so.
    pub async fn edit(&self, part: Part, edit: &Edit<'_, T>) -> Result<Written<Option<T>>> {
        let decide = |live: Option<&Value>| live.map_or(Ok(Decision::Leave), |live| self.edited(live, edit));
        let Written { object, write } = self.location.write(part, &decide).await?;
        Ok(Written { object: self.decode_if_present(object)?, write })
    }

    /// Like [`Self::edit`]. An object that does not exist is created, from one that has only its name.
    pub async fn create_or_edit(&self, edit: &Edit<'_, T>) -> Result<Written<T>> {
        let decide = |live: Option<&Value>| {
            if let Some(live) = live {
                return self.edited(live, edit);
            }
            let mut object = T::named(&self.location.key);
            edit(&mut object)?;
            Ok(Decision::Store(full::to_json(&object)))
        };
        self.store(&decide).await
    }

    /// Creates `object` under this handle's name. One that exists already stays as it is.
    pub async fn create_if_absent(&self, object: &T) -> Result<Written<T>> {
        let mut object = object.clone();
        let named = full::metadata(&self.location.key);
        object.metadata_mut().namespace = named.namespace;
        object.metadata_mut().name = named.name;
        let object = full::to_json(&object);
        self.store(&|live| Ok(if live.is_some() { Decision::Leave } else { Decision::Store(object.clone()) })).await
    }

    async fn store(&self, decide: &Decide<'_>) -> Result<Written<T>> {
        let Written { object, write } = self.location.write(Part::Main, decide).await?;
        Ok(Written { object: self.decode(object.ok_or_else(|| self.location.not_found())?)?, write })
    }

    fn edited(&self, live: &Value, edit: &Edit<'_, T>) -> Result<Decision> {
        let live = Parsed::<T>::from_json(&self.location.kind, live.clone())?;
        let mut edited = live.typed.clone();
        edit(&mut edited)?;
        Ok(Decision::Store(live.edited(&edited)))
    }
}

/// The part of a [`Handle`] that is the same for every type.
struct Location<'a> {
    client: Client<'a>,
    kind: Kind,
    key: Key,
}

/// What is to become of a live object.
enum Decision {
    Leave,
    Store(Value),
    Delete,
}

type Decide<'a> = dyn Fn(Option<&Value>) -> Result<Decision> + Sync + 'a;

impl Location<'_> {
    fn get(&self) -> BoxFuture<'_, Result<Option<Value>>> {
        Box::pin(self.client.cluster().get_json(&self.kind, &self.key))
    }

    fn not_found(&self) -> Error {
        Error::not_found(format!("{} {} does not exist in {}", self.kind.name, self.key, self.client.cluster()))
    }

    async fn delete_if(&self, is_due: &Rule<'_, Value, bool>) -> Result<Option<Write>> {
        let decide = |live: Option<&Value>| match live {
            Some(live) if !json::is_deleting(live) && is_due(live)? => Ok(Decision::Delete),
            _ => Ok(Decision::Leave),
        };
        Ok(self.write(Part::Main, &decide).await?.write)
    }

    fn write<'w>(&'w self, part: Part, decide: &'w Decide<'w>) -> BoxFuture<'w, Result<Written<Option<Value>>>> {
        Box::pin(async move {
            let done = self.client.write(&|| Box::pin(self.plan(part, decide))).await?;
            Ok(Written { object: done.stored.or(done.value), write: done.write })
        })
    }

    /// The change that `decide` asks for, and the object as it will be.
    async fn plan(&self, part: Part, decide: &Decide<'_>) -> Result<(Option<Change>, Option<Value>)> {
        let live = self.get().await?;
        Ok(match decide(live.as_ref())? {
            Decision::Leave => (None, live),
            Decision::Store(after) => (Some(Change::new(self.kind.clone(), part, live, after.clone())), Some(after)),
            Decision::Delete => (live.map(|live| Change::delete(self.kind.clone(), live)), None),
        })
    }
}

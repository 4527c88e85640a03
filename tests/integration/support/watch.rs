//! A client of the API's watches, which keeps the rows as a dashboard would.

use std::collections::BTreeMap;

use futures::{StreamExt, stream::BoxStream};
use serde_json::Value;

use super::{DEADLINE, api::Failure, includes};

pub struct Watch {
    messages: BoxStream<'static, Result<Value, Failure>>,
    rows: BTreeMap<String, Value>,
    is_synced: bool,
}

impl Watch {
    pub fn new(messages: BoxStream<'static, Result<Value, Failure>>) -> Self {
        Self { messages, rows: BTreeMap::new(), is_synced: false }
    }

    /// Reads until the rows, by namespace and name, include `expected`.
    pub async fn shows(&mut self, expected: Value) {
        let read = async {
            while !(self.is_synced && includes(&self.rows.values().cloned().collect(), &expected)) {
                self.read().await.unwrap();
            }
        };
        let is_in_time = tokio::time::timeout(DEADLINE, read).await.is_ok();
        assert!(is_in_time, "gave up waiting for {expected} in {:.3000}", format!("{:?}", self.rows));
    }

    /// Reads until the stream fails.
    pub async fn end(&mut self) -> Failure {
        let read = async {
            loop {
                if let Err(failure) = self.read().await {
                    return failure;
                }
            }
        };
        tokio::time::timeout(DEADLINE, read).await.expect("the end of the watch")
    }

    pub async fn read(&mut self) -> Result<Value, Failure> {
        let message = self.messages.next().await.expect("an error before the end")?;
        let key = |row: &Value| {
            format!("{}/{}", row["namespace"].as_str().unwrap_or_default(), row.get("shoot").unwrap_or(&row["name"]))
        };
        let progress = &message["progress"];
        if progress["reset"] == true {
            self.rows.clear();
        }
        for removed in progress["removed"].as_array().unwrap() {
            assert!(self.rows.remove(&key(removed)).is_some(), "{removed} was never sent");
        }
        let rows = message.as_object().unwrap().values().filter_map(Value::as_array).flatten();
        self.rows.extend(rows.map(|row| (key(row), row.clone())));
        self.is_synced = progress["synced"] == true;
        Ok(message)
    }
}

//! An actuator that needs no machine-controller-manager. It orders machines from an outside system, by
//! keeping a file with each Worker's pools in the directory `ORDERS`. That system confirms with `<file>.done`.
//!
//! ```sh
//! ORDERS=/srv/orders cargo run --example actuator -- serve --seed eu-1 --controllers worker --worker-type metal
//! ```

use std::{io, path::PathBuf, process::ExitCode};

use espalier::worker::{Actuator, Extension, Failure, Progress, Request};
use serde_json::Value;
use tokio::fs;

struct Orders(PathBuf);

impl Orders {
    /// Is done once the confirmation is a copy of the order.
    async fn place(&self, request: &Request, pools: &Value) -> Result<Progress, Failure> {
        let namespace = request.worker.pointer("/metadata/namespace").and_then(Value::as_str).unwrap_or_default();
        let (file, order) = (self.0.join(namespace), pools.to_string());
        let failed = |error: io::Error| Failure::new(format!("cannot write {}: {error}", file.display()));
        fs::write(&file, &order).await.map_err(failed)?;
        let is_confirmed = fs::read_to_string(file.with_extension("done")).await.is_ok_and(|done| done == order);
        Ok(if is_confirmed { Progress::Done } else { Progress::Waiting("the order is not confirmed".into()) })
    }
}

impl Actuator for Orders {
    async fn reconcile(&self, request: &Request) -> Result<Progress, Failure> {
        let pools = request.worker.pointer("/spec/pools").ok_or_else(|| Failure::new("the Worker has no pools"))?;
        self.place(request, pools).await
    }

    async fn delete(&self, request: &Request) -> Result<Progress, Failure> {
        self.place(request, &Value::Array(Vec::new())).await
    }

    /// The order does not live on the seed, so there is nothing to move.
    async fn migrate(&self, _: &Request) -> Result<Progress, Failure> {
        Ok(Progress::Done)
    }

    async fn restore(&self, request: &Request) -> Result<Progress, Failure> {
        self.reconcile(request).await
    }
}

fn main() -> ExitCode {
    Extension::with_actuator(Orders(std::env::var_os("ORDERS").unwrap_or("orders".into()).into())).run()
}

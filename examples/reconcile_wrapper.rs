//! Reconciles one KKP Cluster and reports the result as a condition.
//!
//! Against the sandbox:
//!
//! ```sh
//! . ~/.espalier/sandbox/env
//! cargo run --example reconcile_wrapper -- orchard
//! ```

use espalier::kubermatic::{Progress, ReconcileWrapper};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).ok_or("name a Cluster")?;
    let wrapper = ReconcileWrapper::connect(None, "v2.31.0").await?;
    let outcome = wrapper
        .run(&name, "InventoryControllerReconciledSuccessfully", async |cluster| {
            let Some(namespace) = cluster.pointer("/status/namespaceName") else { return Ok(Progress::Requeue) };
            println!("the control plane of {name} is in {namespace}");
            Ok::<_, std::io::Error>(Progress::Done)
        })
        .await?;
    println!("{outcome:?}");
    Ok(())
}

//! A call about one Shoot, and the report of its answer.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Client,
    connection::Options,
    output::{Output, text},
};
use crate::resources::json;

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The Shoot, as NAME or shoot/NAME
    name: String,
    /// The Shoot's namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Options,
}

#[derive(Debug, clap::Args)]
pub struct Change {
    /// Check everything and write nothing
    #[arg(long, value_name = "server", num_args = 0..=1, require_equals = true, default_missing_value = "server", value_parser = ["server"], hide_possible_values = true)]
    dry_run: Option<String>,
    #[command(flatten)]
    target: Target,
}

/// A call about one Shoot, and its answer.
pub struct Called {
    pub client: Client,
    pub shoot: Value,
    pub answer: Value,
    pub output: Output,
    is_dry_run: bool,
}

impl Target {
    pub async fn call(self, rpc: &str, fields: &Value) -> Result<Called> {
        let client = Client::connect(self.connection).await?;
        let shoot = client.shoot(self.namespace, self.name.trim_start_matches("shoot/"))?;
        let request = json::merged(shoot.clone(), fields);
        let answer = match rpc {
            "ListBackups" => client.list(rpc, &request, "backups").await?,
            _ => client.call(rpc, &request).await?,
        };
        Ok(Called { client, shoot, answer, output: self.output, is_dry_run: json::is_true(fields, "/dryRun") })
    }
}

impl Change {
    pub async fn call(self, rpc: &str, fields: Value) -> Result<Called> {
        self.target.call(rpc, &json::merged(fields, &json!({"dryRun": self.dry_run.is_some()}))).await
    }
}

impl Called {
    /// `details` follow on lines of their own.
    pub fn report(&self, outcome: &str, details: impl IntoIterator<Item = String>) -> Result<()> {
        let is_simulated =
            json::is_true(&self.answer, "/simulated") || json::is_true(&self.answer, "/before/simulated");
        let marks = [(self.is_dry_run, " (dry run)"), (is_simulated, " (simulated)")]
            .map(|(holds, mark)| if holds { mark } else { "" });
        let headline = format!("shoot/{} {outcome}{}\n", text(&self.shoot, "/name"), marks.concat());
        self.output
            .print(&self.answer, || details.into_iter().fold(headline, |all, detail| all + "  " + &detail + "\n"))
    }

    pub fn report_writes(&self, outcome: &str) -> Result<()> {
        let write = |it: &Value| format!("{} {} {}", text(it, "/verb"), text(it, "/kind"), text(it, "/name"));
        let difference = |it: &Value| {
            format!("{} {}: {} -> {}", text(it, "/kind"), text(it, "/path"), text(it, "/before"), text(it, "/after"))
        };
        let details = self.list("/writes").iter().map(write).chain(self.list("/differences").iter().map(difference));
        self.report(if json::is_true(&self.answer, "/changed") { outcome } else { "unchanged" }, details)
    }

    pub fn list(&self, pointer: &str) -> &[Value] {
        json::items(&self.answer, pointer)
    }
}

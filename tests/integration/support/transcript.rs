//! Runs the `console` blocks of a page of the manual, and compares what each command prints with what the page shows.
//!
//! Ages, times, IDs and generated names differ from run to run, so they are masked on both sides, and so is the width of
//! a table's columns. A line `...` in the page stands for any number of lines.

use std::sync::LazyLock;

use regex::Regex;

use super::{Sandbox, eventually};

/// What differs from run to run.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        // The ID of a backup, and that of a plan or a set of keys.
        r"\d{8}-\d{6}\.\d{3}-[0-9a-f]{8}",
        r"\b([0-9a-f]{16}|[0-9a-f]{8})\b",
        // A point in time, as the API and as the forecast write it.
        r"\d{4}-\d\d-\d\dT[\d:.]+Z",
        r"\w{3} \d{4}-\d\d-\d\d \d\d:\d\d \w+",
        // An age, and a size that depends on a random key.
        r"\b(\d+[smhd])+\b",
        r"\bin \d+ of\b",
        // The end of a Machine's name.
        r"-z\d-[0-9a-f]{5}-[a-z0-9]{5}\b",
    ];
    Regex::new(&patterns.join("|")).unwrap()
});

/// Commands that only read. They are repeated until the landscape has reached the state that the page shows.
static READS: LazyLock<Regex> = LazyLock::new(|| {
    let espalier = "get|describe|summary|rotate status|forecast|preview|mcm explain|backups (list|verify|readiness)";
    Regex::new(&format!(r"^(espalier ({espalier})|kubectl (--kubeconfig \S+ )?get|grpcurl|curl)\b")).unwrap()
});

/// A command, with the lines that the page shows below it.
struct Step {
    command: String,
    output: Vec<String>,
}

/// Follows a page as its reader would, in a shell that has sourced the sandbox's `env`.
pub async fn follow(sandbox: &Sandbox, page: &str) {
    let steps = steps(page);
    assert!(steps.len() >= 2, "the page has lost its `console` blocks");
    for Step { command, output } in steps {
        let attempt = async || {
            let ran = sandbox.try_run(&format!("exec 2>&1\n. ~/.espalier/sandbox/env\n{command}")).await;
            let printed: Vec<String> = ran.stdout.lines().map(str::to_owned).collect();
            let shows_error = output.iter().any(|line| line.starts_with("error: "));
            if (ran.code != 0) == shows_error && matches(&masked(&output), &masked(&printed)) {
                return Ok(());
            }
            Err(format!("`{command}` to print\n{}\nbut it printed\n{}", output.join("\n"), ran.stdout))
        };
        if (READS.is_match(&command) && !command.contains("-X ")) || command.ends_with("--dry-run") {
            eventually(attempt).await;
        } else {
            attempt().await.unwrap_or_else(|difference| panic!("expected {difference}"));
        }
    }
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for rest in page.split("```console\n").skip(1) {
        let block = rest.split("```").next().unwrap().replace("\\\n", "");
        for line in block.lines() {
            match line.strip_prefix("$ ") {
                Some(command) => steps.push(Step { command: command.to_owned(), output: Vec::new() }),
                None => steps.last_mut().unwrap().output.push(line.to_owned()),
            }
        }
    }
    steps
}

fn masked(lines: &[String]) -> Vec<String> {
    let mask = |line: &String| VARYING.replace_all(line, "*").split_whitespace().collect::<Vec<_>>().join(" ");
    lines.iter().map(mask).collect()
}

fn matches(shown: &[String], printed: &[String]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [gap, rest @ ..] if gap == "..." => (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..])),
        [line, rest @ ..] => printed.first() == Some(line) && matches(rest, &printed[1..]),
    }
}

#[test]
fn only_what_varies_is_forgiven() {
    let compare = |shown: &str, printed: &str| {
        let [shown, printed] =
            [shown, printed].map(|text| masked(&text.lines().map(str::to_owned).collect::<Vec<_>>()));
        matches(&shown, &printed)
    };
    assert!(compare("mine   2/3   43s", "mine 2/3 3m49s"));
    assert!(compare("a\n...\nd", "a\nb\nc\nd"));
    assert!(!compare("mine 2/3 43s", "mine 3/3 43s"));
    assert!(!compare("1.34.1", "1.34.3"));
    assert!(!compare("a", "a\nb"));
    assert!(!compare("a\n...\nd", "a\nb"));
}

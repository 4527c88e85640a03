//! The commands, with their flags, arguments, environment variables, defaults and values, as `--help` lists them.

use std::collections::BTreeSet;

use super::hold_to;
use crate::support::{Ran, espalier};

#[tokio::test]
async fn no_command_or_flag_is_lost_and_each_new_one_is_recorded() {
    let mut lines = BTreeSet::new();
    let mut commands = vec!["espalier".to_owned()];
    while let Some(command) = commands.pop() {
        let help =
            Ran::of(espalier(command.split(' ').skip(1)).arg("--help").env_remove("ESPALIER_CA")).await.success();
        commands.extend(subcommands(&help).map(|name| format!("{command} {name}")));
        for (heading, description) in arguments(&help) {
            lines.extend(promises_of(heading, &description).iter().map(|promise| format!("{command} {promise}")));
        }
        lines.insert(command);
    }
    hold_to("tests/contracts/command-line.txt", &lines);
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = section.filter(|line| indentation(line) == 2).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help")
}

/// Each flag or argument, such as `-n, --namespace <NAMESPACE>`, with its description on one line.
fn arguments(help: &str) -> Vec<(&str, String)> {
    let mut arguments: Vec<(&str, String)> = Vec::new();
    for line in help.lines().filter(|line| indentation(line) > 0) {
        let text = line.trim();
        if indentation(line) <= 6 && text.starts_with(['-', '<', '[']) {
            let (heading, description) = text.split_once("  ").unwrap_or((text, ""));
            arguments.push((heading, description.to_owned()));
        } else if let Some((_, description)) = arguments.last_mut() {
            *description = format!("{description} {text}");
        }
    }
    arguments
}

fn promises_of(heading: &str, description: &str) -> Vec<String> {
    let note = |label: &str| Some(description.split_once(label)?.1.split_once(']')?.0);
    let mut promises = Vec::new();
    let name = match heading.split_once(", --") {
        Some((short, long)) => {
            promises.push(format!("--{long} is also {short}"));
            format!("--{long}")
        }
        None => heading.to_owned(),
    };
    promises.extend(note("[env: ").map(|variable| format!("{name} reads {}", variable.split('=').next().unwrap())));
    // A default of several words is a description, which may be reworded.
    let default = note("[default: ").filter(|value| !value.contains(' '));
    promises.extend(default.map(|value| format!("{name} defaults to {value}")));
    let inline_values = note("[possible values: ").into_iter().flat_map(|values| values.split(", "));
    let list = description.split_once("Possible values:").map_or("", |(_, list)| list);
    let listed_values = list.split(" - ").skip(1).filter_map(|item| item.split([':', ' ']).next());
    promises.extend(inline_values.chain(listed_values).map(|value| format!("{name} accepts {value}")));
    promises.push(name);
    promises
}

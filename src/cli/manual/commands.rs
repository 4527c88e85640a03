//! The commands, as `--help` describes them.

use clap::{Arg, Command, CommandFactory, Parser};

use crate::{
    cli::Cli,
    testing::manual::{assert_current, quoted, table},
};

/// The heading of the flags that all client commands share.
const CONNECTION: &str = "Connection";
/// The reference leaves a longer list of values to `--help`.
const MOST_VALUES: usize = 8;

/// The commands that can be run, each with its whole name, such as `espalier backups list`.
fn commands() -> Vec<(String, Command)> {
    fn collect(name: &str, command: &Command) -> Vec<(String, Command)> {
        if !command.has_subcommands() {
            return vec![(name.to_owned(), command.clone())];
        }
        let below = command.get_subcommands().filter(|it| it.get_name() != "help" && !it.is_hide_set());
        below.flat_map(|it| collect(&format!("{name} {}", it.get_name()), it)).collect()
    }
    let mut program = Cli::command();
    program.build();
    collect("espalier", &program)
}

/// The lines below the heading of a command's examples.
fn examples(command: &Command) -> Vec<String> {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    text.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line).to_owned()).collect()
}

#[test]
fn every_command_has_examples_that_it_accepts() {
    for (name, command) in commands() {
        let script = examples(&command).join("\n").replace("\\\n", "");
        let calls: Vec<&str> = script.lines().filter(|line| line.starts_with("espalier ")).collect();
        assert!(calls.iter().any(|call| call.starts_with(&name)), "{name} needs an example");
        for call in calls {
            let words = shlex::split(call).unwrap().into_iter().take_while(|word| word != "|" && word != ">");
            Cli::try_parse_from(words).unwrap_or_else(|error| panic!("{call}: {error}"));
        }
    }
}

#[test]
fn every_argument_is_described_below_the_right_heading() {
    let shared = ["server", "kubeconfig", "context", "token", "certificate_authority", "insecure_plaintext"];
    for (name, command) in commands() {
        for argument in command.get_arguments() {
            let id = argument.get_id().as_str();
            assert!(argument.get_help().is_some(), "{name}: {id} needs a doc comment");
            assert!(argument.get_help_heading() != Some(CONNECTION) || shared.contains(&id), "{name}: {id}");
        }
    }
}

#[test]
fn the_manual_lists_every_command() {
    let commands = commands();
    let sections: Vec<String> = commands.iter().map(|(name, command)| section(name, command)).collect();
    assert_current("commands.md", "the commands' help", &sections.join("\n"));

    let (_, get) = commands.iter().find(|(name, _)| name == "espalier get").unwrap();
    let shared = get.get_arguments().filter(|it| it.get_help_heading() == Some(CONNECTION) || it.is_global_set());
    assert_current("commands.md", "the shared flags' help", &table(["Flag", "Meaning"], shared.map(row)));
}

fn section(name: &str, command: &Command) -> String {
    let is_own = |it: &&Arg| it.get_help_heading() != Some(CONNECTION) && !it.is_global_set() && it.get_id() != "help";
    let mut arguments: Vec<&Arg> = command.get_arguments().filter(is_own).collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    let about = command.get_about().unwrap();
    let mut text = format!("### `{name}`\n\n{about}.\n\n```sh\n{}\n```\n", examples(command).join("\n"));
    if !arguments.is_empty() {
        text = format!("{text}\n{}", table(["Argument", "Meaning"], arguments.into_iter().map(row)));
    }
    text
}

fn row(argument: &Arg) -> [String; 2] {
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let help = argument.get_help().unwrap().to_string();
    let (help, described_default) = help.split_once(" [default: ").unwrap_or((&help, ""));
    let mut sentences = vec![help.to_owned()];
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        match values.len() {
            _ if argument.is_hide_possible_values_set() => {}
            0 => {}
            1..=MOST_VALUES => {
                sentences.push(format!("Values: {}", quoted(values.iter().map(|it| it.get_name().to_owned()))));
            }
            _ => sentences.push("`--help` lists the values".into()),
        }
        sentences.extend(argument.get_default_values().iter().map(|value| format!("Default: `{}`", value.display())));
    }
    if !described_default.is_empty() {
        sentences.push(format!("Default: {}", described_default.replacen(']', "", 1)));
    }
    sentences.extend(argument.get_env().map(|variable| format!("Variable: `{}`", variable.display())));
    [format!("`{short}{argument}`"), sentences.join(". ") + "."]
}

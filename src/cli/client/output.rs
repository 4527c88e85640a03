//! Prints answers in the format that was asked for, and warns of what they leave out.

use std::io::{self, Write};

use anstyle::AnsiColor;
use anyhow::Result;
use serde_json::Value;

use super::{
    exit::CommandError,
    text::{age, printable},
};
use crate::api::{proto, rpc::Answer};

/// The values of `--output`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The API's answer as JSON
    Json,
    /// The API's answer as YAML
    Yaml,
    /// More columns, or more detail
    Wide,
    /// Only KIND/NAME of each object
    Name,
}

/// The flag that chooses the format.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Output {
    /// The format of the output
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<Format>,
}

impl Output {
    /// Whether more columns or details are wanted.
    pub fn is_wide(self) -> bool {
        self.format == Some(Format::Wide)
    }

    /// Whether the output is text, and not JSON or YAML.
    pub fn is_for_people(self) -> bool {
        self.format.is_none() || self.is_wide()
    }

    /// Prints `answer` as it is, or the text `for_people`.
    pub fn print(self, answer: &dyn Answer, for_people: &str) -> Result<()> {
        if self.is_for_people() { print(for_people) } else { self.print_document(&to_document(answer)?) }
    }

    /// Like [`Self::print`], for a list whose pages have been joined and which so has no page token.
    pub fn print_list(self, list: &dyn Answer, for_people: &str) -> Result<()> {
        if self.is_for_people() {
            return print(for_people);
        }
        let mut document = to_document(list)?;
        if let Value::Object(members) = &mut document {
            members.remove("nextPageToken");
        }
        self.print_document(&document)
    }

    /// Prints JSON if that was asked for, and otherwise YAML.
    pub fn print_document(self, document: &Value) -> Result<()> {
        print(&self.render_document(document)?)
    }

    /// The text that [`Self::print_document`] prints.
    pub fn render_document(self, document: &Value) -> Result<String> {
        match self.format {
            Some(Format::Json) => Ok(escape_controls(&format!("{document:#}\n"))),
            Some(Format::Name) => {
                Err(CommandError::usage("this command has no names to print; use -o json or yaml").into())
            }
            _ => Ok(format!("---\n{}", serde_saphyr::to_string(document)?)),
        }
    }
}

/// JSON may hold DEL and the C1 controls as they are, but a terminal acts on them. They occur only within strings.
fn escape_controls(json: &str) -> String {
    let escape =
        |it: char| if it >= '\u{7f}' && it.is_control() { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
    json.chars().map(escape).collect()
}

/// An answer as JSON with sorted keys.
pub fn to_document(answer: &dyn Answer) -> Result<Value> {
    Ok(serde_json::from_slice(answer.to_json()?.as_bytes())?)
}

/// Writes to standard output. Colours show only on a terminal, and not with NO_COLOR.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        // As with `head`. A watch would otherwise go on for nobody.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        other => Ok(other?),
    }
}

/// Writes a warning to standard error.
pub fn warn(message: &str) {
    let style = AnsiColor::Yellow.on_default();
    anstream::eprintln!("{style}warning:{style:#} {}", printable(message));
}

/// Warns of what an answer leaves out: clusters that do not answer, and objects that cannot be decoded.
pub fn warn_of_gaps(sources: &[proto::Source], unreadable: &[proto::UnreadableObject]) {
    for proto::Source { name, problem, stale_since, .. } in sources.iter().filter(|source| source.stale) {
        let span = if stale_since.is_some() { format!(" for {}", age(*stale_since)) } else { String::new() };
        warn(format!("{name} has not answered{span}, so what comes from it is old or missing. {problem}").trim_end());
    }
    for object in unreadable {
        warn_of_object(&object.namespace, &object.name, &object.problem);
    }
}

/// Says what may be wrong with a question that has found nothing.
pub fn show_hints(hints: &[String]) {
    for hint in hints {
        anstream::eprintln!("hint: {}", printable(hint));
    }
}

/// Warns of a problem with one object. Its namespace, or both that and its name, may be empty.
pub fn warn_of_object(namespace: &str, name: &str, problem: &str) {
    warn(format!("{namespace}/{name}: {problem}").trim_start_matches(['/', ':', ' ']));
}

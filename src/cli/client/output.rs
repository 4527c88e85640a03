//! Tables, colours and formats. Text from a cluster never reaches the terminal with its control characters.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use crate::{resources::json, rules::policy::roughly};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
    /// More columns, or more detail
    Wide,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Output {
    /// Print the API's answer, or more of it
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<Format>,
}

impl Output {
    pub fn is_wide(self) -> bool {
        self.format == Some(Format::Wide)
    }

    pub fn is_for_people(self) -> bool {
        self.format.is_none() || self.is_wide()
    }

    /// Prints `answer` as it is, or what `for_people` makes of it.
    pub fn print(self, answer: &Value, for_people: impl FnOnce() -> String) -> Result<()> {
        print(&match self.format {
            Some(Format::Json) => serde_json::to_string_pretty(answer)? + "\n",
            Some(Format::Yaml) => format!("---\n{}", serde_saphyr::to_string(answer)?),
            _ => for_people(),
        })
    }
}

/// Colours show only on a terminal, and not with NO_COLOR.
fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        // As with `head`. A watch would otherwise go on for nobody.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        other => Ok(other?),
    }
}

pub fn printable(text: &str) -> String {
    text.chars().map(|character| if character.is_control() { ' ' } else { character }).collect()
}

/// The member at a JSON pointer, as printable text.
pub fn text(answer: &Value, pointer: &str) -> String {
    json::member(answer, pointer)
        .map(|value| value.as_str().map_or_else(|| value.to_string(), printable))
        .unwrap_or_default()
}

/// How long ago, or how long from now.
pub fn age(answer: &Value, pointer: &str) -> String {
    let time = json::text(answer, pointer).parse::<Timestamp>();
    time.map(|time| roughly(Timestamp::now().duration_since(time).unsigned_abs())).unwrap_or_default()
}

/// A number of bytes, rounded up.
pub fn kibibytes(answer: &Value, pointer: &str) -> String {
    answer
        .pointer(pointer)
        .and_then(Value::as_u64)
        .map(|bytes| format!("{} KiB", bytes.div_ceil(1024)))
        .unwrap_or_default()
}

pub fn style_of(word: &str) -> Style {
    match word {
        "healthy" | "fresh" | "good" => AnsiColor::Green.on_default(),
        "progressing" | "unknown" | "forced upgrade" | "orphaned" | "flawed" => AnsiColor::Yellow.on_default(),
        "unhealthy" | "overdue" | "Error" | "Failed" | "blocked upgrade" | "shoot expiry" | "project deletion" => {
            AnsiColor::Red.on_default()
        }
        _ => Style::new(),
    }
}

pub fn warn(message: &str) {
    let style = AnsiColor::Yellow.on_default();
    anstream::eprintln!("{style}warning:{style:#} {message}");
}

/// Says on standard error what an answer leaves out.
pub fn warn_of_gaps(answer: &Value) {
    for source in json::items(answer, "/sources").iter().filter(|source| json::is_true(source, "/stale")) {
        let since = Some(age(source, "/staleSince")).filter(|age| !age.is_empty()).map(|age| format!(" for {age}"));
        let (name, problem) = (text(source, "/name"), text(source, "/problem"));
        warn(
            format!(
                "{name} has not answered{}, so what comes from it is old or missing. {problem}",
                since.unwrap_or_default()
            )
            .trim_end(),
        );
    }
    for object in ["/unreadable", "/gaps"].iter().flat_map(|list| json::items(answer, list)) {
        let [namespace, name, problem] = ["/namespace", "/name", "/problem"].map(|field| text(object, field));
        warn(format!("{namespace}/{name}: {problem}").trim_start_matches(['/', ':', ' ']));
    }
}

/// Its columns only ever grow, so that the rows of a watch stay aligned.
#[derive(Debug, Default)]
pub struct Table {
    headings: Vec<String>,
    widths: Vec<usize>,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let headings: Vec<String> = headings.into_iter().map(Into::into).collect();
        Self { widths: vec![0; headings.len()], headings }
    }

    /// The headings come with the first rows.
    pub fn render(&mut self, rows: impl IntoIterator<Item = Vec<String>>) -> String {
        let mut rows: Vec<Vec<String>> = rows.into_iter().collect();
        if !rows.is_empty() && !self.headings.is_empty() {
            rows.insert(0, std::mem::take(&mut self.headings));
        }
        for (index, width) in self.widths.iter_mut().enumerate() {
            *width =
                rows.iter().filter_map(|row| row.get(index)).map(|cell| cell.chars().count()).fold(*width, usize::max);
        }
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&self.widths).map(|(cell, width)| {
                let (style, shown) = (style_of(cell), if cell.is_empty() { "-" } else { cell });
                format!("{style}{shown}{style:#}{}", " ".repeat((width + 3).saturating_sub(shown.chars().count())))
            });
            cells.collect::<Vec<_>>().concat().trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }
}

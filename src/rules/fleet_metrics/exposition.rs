//! Prometheus' text format, written a piece at a time.
//!
//! The client libraries encode a whole registry at once. For 10,000 Shoots that is over 50 MB for each scrape.

use std::fmt::Write;

/// A metric, and how one `Row` gives its samples.
pub struct Family<Row> {
    pub description: Description,
    pub write: fn(&Row, &mut Samples<'_>),
}

/// All that is fixed about a metric.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub name: &'static str,
    pub help: &'static str,
    pub labels: &'static [&'static str],
    pub is_counter: bool,
}

/// Takes the samples of one metric.
pub struct Samples<'a> {
    description: Description,
    text: &'a mut String,
}

/// Declares a gauge.
pub const fn gauge<Row>(
    name: &'static str,
    help: &'static str,
    labels: &'static [&'static str],
    write: fn(&Row, &mut Samples<'_>),
) -> Family<Row> {
    Family { description: Description { name, help, labels, is_counter: false }, write }
}

impl<Row> Family<Row> {
    /// The same metric as a counter.
    pub const fn counting(self) -> Self {
        Self { description: Description { is_counter: true, ..self.description }, ..self }
    }

    /// Adds the samples of these rows to `text`.
    pub fn write_rows(&self, rows: &[Row], text: &mut String) {
        let mut samples = Samples { description: self.description, text };
        for row in rows {
            (self.write)(row, &mut samples);
        }
    }
}

impl Description {
    /// The lines that come before the metric's samples.
    pub fn header(self) -> String {
        let Self { name, help, is_counter, .. } = self;
        format!("# HELP {name} {help}\n# TYPE {name} {}\n", if is_counter { "counter" } else { "gauge" })
    }
}

impl Samples<'_> {
    /// Adds one sample, with a value for each of the metric's labels. Prometheus takes an empty one for absent.
    pub fn add(&mut self, values: &[&str], value: impl Into<i64>) {
        debug_assert_eq!(values.len(), self.description.labels.len(), "{}", self.description.name);
        let text = &mut *self.text;
        text.push_str(self.description.name);
        let mut separator = '{';
        for (label, value) in self.description.labels.iter().zip(values).filter(|(_, value)| !value.is_empty()) {
            text.push(separator);
            text.push_str(label);
            text.push_str("=\"");
            push_escaped(text, value);
            text.push('"');
            separator = ',';
        }
        if separator == ',' {
            text.push('}');
        }
        // Writing to a String cannot fail.
        let _: std::fmt::Result = writeln!(text, " {}", value.into());
    }
}

fn push_escaped(text: &mut String, value: &str) {
    // Without a branch for each byte, this check runs on many at once.
    let needs_escapes = value.bytes().fold(false, |found, byte| found | matches!(byte, b'\\' | b'"' | b'\n'));
    if needs_escapes {
        text.push_str(&value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    } else {
        text.push_str(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_stays_inside_its_label() {
        let family = gauge("m", "", &["a", "b"], |row: &[&str; 2], samples| samples.add(row, 1));
        let mut text = String::new();
        family.write_rows(&[["x\"} 2\nm{a=\"\\", ""], ["", "y"], ["", ""]], &mut text);
        assert_eq!(text, concat!(r#"m{a="x\"} 2\nm{a=\"\\"} 1"#, "\nm{b=\"y\"} 1\nm 1\n"));
    }
}

//! Tables whose rows may arrive over time.

use super::text::{printable, style_of};

/// The spaces between two columns.
const GAP: usize = 3;

/// A table with aligned columns. They only ever grow, so that the rows of a watch stay aligned.
#[derive(Debug, Default)]
pub struct Table {
    /// Empty once they have been printed.
    headings: Vec<String>,
    widths: Vec<usize>,
}

impl Table {
    /// A table with these columns.
    pub fn new(headings: &[&str]) -> Self {
        Self { widths: vec![0; headings.len()], headings: headings.iter().map(|&heading| heading.into()).collect() }
    }

    /// Lays out further rows. The headings come with the first ones.
    pub fn render(&mut self, mut rows: Vec<Vec<String>>) -> String {
        if !rows.is_empty() && !self.headings.is_empty() {
            rows.insert(0, std::mem::take(&mut self.headings));
        }
        for row in &rows {
            for (cell, width) in row.iter().zip(&mut self.widths) {
                *width = cell.chars().count().max(*width);
            }
        }
        rows.iter().map(|row| self.line(row)).collect()
    }

    fn line(&self, row: &[String]) -> String {
        let cell = |(cell, width): (&String, &usize)| {
            let style = style_of(cell);
            let shown = if cell.is_empty() { "-".into() } else { printable(cell) };
            let padding = " ".repeat((width + GAP).saturating_sub(shown.chars().count()));
            format!("{style}{shown}{style:#}{padding}")
        };
        let line: String = row.iter().zip(&self.widths).map(cell).collect();
        format!("{}\n", line.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_only_grow_and_no_control_character_gets_through() {
        let mut table = Table::new(&["A", "B"]);
        assert_eq!(table.render(Vec::new()), "");
        assert_eq!(table.render(vec![vec!["a\x1b[2J".into(), String::new()]]), "A       B\na [2J   -\n");
        assert_eq!(table.render(vec![vec!["b".into(), "c\n".into()]]), "b       c\n");
    }
}

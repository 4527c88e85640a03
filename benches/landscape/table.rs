//! Prints the figures of several runs as one table.

/// The figures of one run, each with its name. Their order is the same in all runs and for both programs.
pub type Figures = Vec<(&'static str, f64)>;

/// `gardener` is empty if Espalier was measured alone. A ratio is taken within each run.
pub fn print(gardener: &[Figures], espalier: &[Figures]) {
    if gardener.is_empty() {
        println!("| | Espalier |\n|---|---|");
    } else {
        println!("| | Gardener | Espalier | Ratio |\n|---|---|---|---|");
    }
    for (row, (name, _)) in espalier[0].iter().enumerate() {
        let column = |runs: &[Figures]| -> Vec<f64> { runs.iter().map(|run| run[row].1).collect() };
        let (theirs, ours) = (column(gardener), column(espalier));
        let ratios: Vec<f64> = theirs.iter().zip(&ours).map(|(theirs, ours)| theirs / ours).collect();
        if gardener.is_empty() {
            println!("| {name} | {} |", spread(&ours));
        } else {
            println!("| {name} | {} | {} | {} |", spread(&theirs), spread(&ours), spread(&ratios));
        }
    }
}

/// The lowest and the highest value.
fn spread(values: &[f64]) -> String {
    let [lowest, highest] = [f64::min, f64::max].map(|pick| match values.iter().copied().reduce(pick) {
        Some(value) if value.is_finite() => format!("{value:.*}", usize::from(value < 100.0)),
        _ => "-".to_owned(),
    });
    if lowest == highest { lowest } else { format!("{lowest} to {highest}") }
}

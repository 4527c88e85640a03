//! Lines: a version and a constraint.

#![no_main]

use espalier_fuzz::{
    lines,
    rules::versions::{self, Constraint},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [version, constraint] = lines(text);
    let constraint = constraint.parse::<Constraint>();
    let Some(version) = versions::parse(version) else { return };
    let _ = constraint.map(|constraint| constraint.allows(&version));
    assert_eq!(versions::parse(&version.to_string()).as_ref(), Some(&version));
    for (operator, holds) in [("", true), (">=", true), ("~", true), ("^", true), ("!=", false), ("<", false)] {
        let own: Constraint = format!("{operator}{version}").parse().unwrap();
        assert_eq!(own.allows(&version), holds, "{operator}");
    }
});

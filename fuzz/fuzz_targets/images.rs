//! Lines: an image vector as JSON, then a query's name, two versions and architecture.

#![no_main]

use espalier_fuzz::{
    lines,
    rules::images::{Query, Vector},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [vector, name, rest @ ..] = lines::<5>(text);
    let Ok(Ok(vector)) = serde_json::from_str(vector).map(Vector::validated) else { return };
    let [runtime_version, target_version, architecture] = rest.map(|line| Some(line).filter(|line| !line.is_empty()));
    let query = Query { name, runtime_version, target_version, architecture };
    let merged = Vector::built_in().overridden_by(vector.clone());
    let image = merged.resolve(query);
    assert!(!image.as_ref().is_ok_and(String::is_empty));
    // The same override a second time changes nothing.
    assert_eq!(merged.overridden_by(vector).resolve(query), image);
});

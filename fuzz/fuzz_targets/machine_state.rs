//! A saved machine state: as JSON, as a gzip stream, and as the content of one.

#![no_main]

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use espalier_fuzz::rules::machine_state::{MachineIdentity, MachineState, without_machines};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

const LIMIT: u32 = 1 << 20;

fn read(holder: &Value) {
    without_machines(holder);
    let Ok(Some(state)) = MachineState::read(holder, LIMIT) else { return };
    assert_eq!(state.deployments().map(|saved| saved.machines.len()).sum::<usize>(), state.machine_count());
    for machine in state.deployments().flat_map(|saved| saved.machines) {
        MachineIdentity::read(machine);
    }
    // Floats need not survive a round trip to the last digit, so this compares counts.
    let again = MachineState::read(&state.compressed().unwrap(), u32::MAX).unwrap().unwrap();
    assert_eq!((again.deployment_count(), again.machine_count()), (state.deployment_count(), state.machine_count()));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read(&json!({"state": BASE64_STANDARD.encode(bytes)}));
    let Ok(holder) = serde_json::from_slice(bytes) else { return };
    read(&holder);
    // Mutation would hardly ever get past gzip's checksum.
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(bytes).unwrap();
    read(&json!({"state": BASE64_STANDARD.encode(gzip.finish().unwrap())}));
});

//! Espalier beside the real programs of Gardener and KKP. These tests need `ESPALIER_PEERS_DIR`, and `helm` on `PATH`.

mod differential;
mod druid;
mod exporter;
mod hand_over;
mod kubermatic;
mod operations;
mod operator;
mod previews;
mod rollout;
mod seed;

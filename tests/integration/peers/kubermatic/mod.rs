//! Espalier beside KKP's real master and seed controllers.

mod installation;
mod life;
mod patches;
mod rollout;

//! The `espalier` program.

/// With the system's, a fifth of the time for a cached read goes to allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    espalier::run()
}

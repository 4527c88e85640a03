//! The `espalier` program.

fn main() -> std::process::ExitCode {
    espalier::run()
}

//! Compiles the API's descriptors, by which the request parsers read.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../proto");
    let mut files = fs::read_dir("../proto/espalier/v1")?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>, std::io::Error>>()?;
    files.sort();
    let mut compiler = protox::Compiler::new(["../proto"])?;
    compiler.include_imports(true).open_files(files)?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), compiler.encode_file_descriptor_set())?)
}

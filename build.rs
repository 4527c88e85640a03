//! Compiles `proto/` into Rust types and a descriptor set, without a system protoc.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto/espalier");
    println!("cargo::rerun-if-changed=proto/google");
    let mut files = fs::read_dir("proto/espalier/v1")?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>, std::io::Error>>()?;
    files.sort();

    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true).open_files(files)?;
    // Only the encoded form keeps our own options.
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    // A watch tells a changed row by its bytes, so maps must keep their order.
    tonic_prost_build::configure().build_client(false).btree_map(".").compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}

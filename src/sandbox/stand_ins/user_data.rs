//! Plays an operating system's extension: it turns units and files into the script that a machine boots with.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    error::{Error, Result},
    resources::full::extensions::{File, Unit},
    rules::shell::shell_quote,
};

const HEADER: &str = "#!/bin/sh\n# Simulated: this machine has no systemd, so the units are only written.\n";

/// A shell script that writes them. A file that comes from an image is left out.
pub fn script(units: &[Unit], files: &[File]) -> Result<String> {
    let mut script = HEADER.to_owned();
    for file in files {
        let Some(inline) = &file.content.inline else { continue };
        // A real seed's webhook refuses an empty one too.
        let content = inline.decoded().filter(|content| !content.is_empty());
        let content = content.ok_or_else(|| Error::invalid("spec.files", "must have content, as text or in Base64"))?;
        let is_readable = file.content.transmit_unencoded == Some(true);
        let source = if is_readable { plain(&String::from_utf8_lossy(&content)) } else { encoded(&content) };
        script.push_str(&writing(&source, &file.path, file.permissions.unwrap_or(0o644)));
    }
    for (name, content) in units.iter().filter_map(|unit| Some((&unit.name, unit.content.as_ref()?))) {
        script.push_str(&write(&format!("/etc/systemd/system/{name}"), content.as_bytes()));
    }
    Ok(script)
}

/// The line of a script that writes one file, which only root can read.
pub fn write(path: &str, content: &[u8]) -> String {
    writing(&encoded(content), path, 0o600)
}

fn plain(text: &str) -> String {
    format!("printf %s {}", shell_quote(text))
}

fn encoded(content: &[u8]) -> String {
    format!("{} | base64 -d", plain(&BASE64_STANDARD.encode(content)))
}

/// The file appears whole, since a program may be watching its folder.
fn writing(source: &str, path: &str, permissions: u32) -> String {
    let path = shell_quote(path);
    format!("{source} | install -D -m {permissions:o} /proc/self/fd/0 {path}.new; mv {path}.new {path}\n")
}

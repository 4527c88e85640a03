//! Builds the units and files of an OperatingSystemConfig.

use crate::resources::full::extensions::{ContainerdConfig, File, FileContent, ImageContent, InlineContent, Unit};

pub const PRIVATE: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;
pub const EXECUTABLE: u32 = 0o755;

/// What one OperatingSystemConfig puts on a machine, or a part of that.
#[derive(Debug, Default)]
#[must_use]
pub struct Content {
    pub units: Vec<Unit>,
    pub files: Vec<File>,
    pub containerd: Option<ContainerdConfig>,
}

impl Content {
    /// A unit of ours with its files. It starts with the machine, and again whenever one of them changes.
    pub fn service(name: &str, definition: String, files: Vec<File>) -> Self {
        Self::unit(Unit { command: Some("start".into()), content: Some(definition), ..enabled(name) }, files)
    }

    /// Files that one of the operating system's own units reads when it is restarted.
    pub fn for_existing(name: &str, files: Vec<File>) -> Self {
        Self::unit(Unit { command: Some("restart".into()), ..enabled(name) }, files)
    }

    /// A unit that runs a script once, and again whenever the script or one of `files` changes.
    pub fn script(name: &str, purpose: &str, script: &str, mut files: Vec<File>) -> Self {
        let path = format!("/var/lib/{name}/run.sh");
        let definition = format!(
            "[Unit]\nDescription={purpose}\n\
             [Service]\nRestart=on-failure\nRestartSec=5\nRemainAfterExit=yes\nExecStart={path}\n\
             [Install]\nWantedBy=multi-user.target\n"
        );
        files.push(file(&path, EXECUTABLE, script));
        Self::service(&format!("{name}.service"), definition, files)
    }

    fn unit(unit: Unit, files: Vec<File>) -> Self {
        let file_paths = files.iter().map(|file| file.path.clone()).collect();
        Self { units: vec![Unit { file_paths, ..unit }], files, containerd: None }
    }

    /// Both parts together.
    pub fn and(mut self, other: Self) -> Self {
        self.units.extend(other.units);
        self.files.extend(other.files);
        self
    }
}

fn enabled(name: &str) -> Unit {
    Unit { name: name.into(), enable: Some(true), ..Unit::default() }
}

/// A file with this text.
pub fn file(path: &str, permissions: u32, text: &str) -> File {
    let content = FileContent { inline: Some(InlineContent::encoded(text)), ..FileContent::default() };
    File { path: path.into(), permissions: Some(permissions), content }
}

/// A file with these entries, of which there may be none.
///
/// It starts with a comment, because Gardener refuses an empty file. Leaving it out would not do either, since the
/// agent removes a file only after it has restarted the file's unit.
pub fn list(path: &str, permissions: u32, entries: &[&str]) -> File {
    file(path, permissions, &format!("# Kept by gardener-node-agent.\n{}\n", entries.join("\n")))
}

/// A file in which MCM replaces this placeholder for each machine.
pub fn placeholder(path: &str, placeholder: &str) -> File {
    let inline = InlineContent { encoding: String::new(), data: placeholder.into() };
    let content = FileContent { inline: Some(inline), transmit_unencoded: Some(true), ..FileContent::default() };
    File { path: path.into(), permissions: Some(PRIVATE), content }
}

/// The program of this name at the root of an image, installed in `/opt/bin`.
pub fn program(name: &str, image: &str) -> File {
    let source = ImageContent { image: image.into(), file_path_in_image: format!("/{name}") };
    let content = FileContent { image_ref: Some(source), ..FileContent::default() };
    File { path: format!("/opt/bin/{name}"), permissions: Some(EXECUTABLE), content }
}

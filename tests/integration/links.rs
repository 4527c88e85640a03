//! Every link in the manual leads somewhere, and so does every mention of one of its pages in the code.
//!
//! Links to other sites are not followed.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The files at or below these paths of the repository.
fn files(paths: &[&str]) -> Vec<PathBuf> {
    fn below(path: PathBuf) -> Vec<PathBuf> {
        if !path.is_dir() {
            return vec![path];
        }
        fs::read_dir(path).unwrap().flat_map(|entry| below(entry.unwrap().path())).collect()
    }
    paths.iter().flat_map(|path| below(Path::new(ROOT).join(path))).collect()
}

fn pages() -> Vec<PathBuf> {
    let mut pages = files(&["README.md", "CONTRIBUTING.md", "fuzz/README.md", "docs"]);
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
}

/// The targets of a page's links and images within the repository, each with its anchor or `""`.
fn links(page: &Path) -> Vec<(PathBuf, String)> {
    let text = fs::read_to_string(page).unwrap();
    let mut links = Vec::new();
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
        if !dest_url.contains("://") {
            let (path, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
            links.push((target, anchor.to_owned()));
        }
    }
    links
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(page).unwrap();
    let mut anchors = BTreeSet::new();
    let mut heading = String::new();
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(words) | Event::Code(words) => heading += &words,
            Event::End(TagEnd::Heading(_)) => {
                let kept = heading.replace(|letter: char| !letter.is_alphanumeric() && !" -_".contains(letter), "");
                anchors.insert(kept.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

fn is_there(target: &Path, anchor: &str) -> bool {
    target.exists() && (anchor.is_empty() || anchors(target).contains(anchor))
}

#[test]
fn every_link_has_its_file_and_its_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for (target, anchor) in links(&page).into_iter().filter(|(target, anchor)| !is_there(target, anchor)) {
            broken.push(format!("{} -> {}#{anchor}", page.display(), target.display()));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let linked = links(&Path::new(ROOT).join("README.md"));
    let mut unlisted = pages();
    unlisted.retain(|page| page.starts_with(Path::new(ROOT).join("docs")));
    unlisted.retain(|page| !linked.iter().any(|(target, _)| target == page));
    assert!(unlisted.is_empty(), "{unlisted:#?}");
}

#[test]
fn every_page_that_a_message_or_a_comment_names_exists() {
    let mention = Regex::new(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?").unwrap();
    let mut broken = Vec::new();
    for file in files(&["src", "proto", "deploy", "docker", "examples", "benches"]) {
        let bytes = fs::read(&file).unwrap();
        for found in mention.captures_iter(&String::from_utf8_lossy(&bytes)) {
            let anchor = found.get(2).map_or("", |anchor| anchor.as_str());
            if !is_there(&Path::new(ROOT).join(&found[1]), anchor) {
                broken.push(format!("{} -> {}", file.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

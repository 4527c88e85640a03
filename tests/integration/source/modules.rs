//! The library's source files, and what each of them names. Unit tests are left out.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, ItemUse, UseTree, Visibility, visit::Visit};

/// The segments of a path such as `crate::rules::cron`.
type Segments = Vec<String>;

pub struct Source {
    /// By their path from the crate's root.
    pub modules: BTreeMap<Segments, Module>,
}

/// One file.
pub struct Module {
    pub path: Segments,
    pub file: String,
    pub items: Vec<Item>,
    /// What each name that a `use` brings in stands for.
    imports: BTreeMap<String, Segments>,
    /// Every path in its code, those inside macro calls included. A `use` alone is no mention, so that a file that only
    /// re-exports an item does not depend on it.
    pub mentions: BTreeSet<Segments>,
}

impl Source {
    pub fn read() -> Self {
        let mut modules = BTreeMap::new();
        let mut unread = vec![Segments::new()];
        while let Some(path) = unread.pop() {
            let module = Module::read(path.clone());
            for item in &module.items {
                if let Item::Mod(child) = item
                    && child.content.is_none()
                {
                    unread.push([&path[..], &[child.ident.to_string()]].concat());
                }
            }
            modules.insert(path, module);
        }
        Self { modules }
    }

    /// The file that declares what `path` means in `module`, and its name there. Re-exports are followed.
    /// `None` for a module, a local name, or an item of another crate.
    pub fn definition<'a>(&'a self, mut module: &'a Module, path: &[String]) -> Option<(&'a Module, String)> {
        for (index, segment) in path.iter().enumerate() {
            let child = self.modules.get(&[&module.path[..], std::slice::from_ref(segment)].concat());
            // `use json::json` and `use view;` bring in the name that they start with.
            let import = module.imports.get(segment).filter(|target| target[0] != *segment);
            module = match (segment.as_str(), child, import) {
                ("crate", ..) => &self.modules[&Segments::new()],
                ("super", ..) => self.modules.get(module.path.split_last()?.1)?,
                ("self", ..) => module,
                (_, Some(child), _) if index + 1 < path.len() || import.is_none() => child,
                (_, _, Some(target)) => return self.definition(module, &[target, &path[index + 1..]].concat()),
                _ if index == 0 && !module.declares(segment) => return None,
                _ => return Some((module, segment.clone())),
            };
        }
        None
    }
}

impl Module {
    fn read(path: Segments) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let stem = if path.is_empty() { "lib".to_owned() } else { path.join("/") };
        let candidates = [format!("src/{stem}.rs"), format!("src/{stem}/mod.rs")];
        let file = candidates.into_iter().find(|file| root.join(file).exists()).expect(&stem);
        let mut items = syn::parse_file(&fs::read_to_string(root.join(&file)).unwrap()).expect(&file).items;
        items.retain(|item| !is_for_tests(item));

        let mut module = Self { path, file, items: Vec::new(), imports: BTreeMap::new(), mentions: BTreeSet::new() };
        for item in &items {
            module.visit_item(item);
            if !matches!(item, Item::Use(_) | Item::Mod(syn::ItemMod { content: None, .. })) {
                module.note_mentions(item.to_token_stream());
            }
        }
        Self { items, ..module }
    }

    /// `path` with its first segment replaced by what this file imports under that name.
    pub fn expand(&self, path: &[String]) -> Segments {
        self.imports.get(&path[0]).map_or_else(|| path.to_vec(), |target| [target, &path[1..]].concat())
    }

    /// The items, modules and re-exports that are `pub`.
    pub fn public_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for item in &self.items {
            if let Item::Use(ItemUse { vis: Visibility::Public(_), tree, .. }) = item {
                names.extend(flatten(&[], tree).into_iter().map(|(name, _)| name));
            } else if let Some((name, Visibility::Public(_))) = name_of(item) {
                names.push(name);
            }
        }
        names
    }

    fn declares(&self, name: &str) -> bool {
        self.items.iter().filter_map(name_of).any(|(declared, _)| declared == name)
    }

    fn note_mentions(&mut self, tokens: TokenStream) {
        let mut path = Segments::new();
        // The punctuation since the last identifier.
        let mut between = String::new();
        for token in tokens {
            match token {
                TokenTree::Ident(name) => {
                    if between != "::" {
                        self.note(std::mem::take(&mut path));
                    }
                    let is_field_or_method = between.ends_with('.') && !between.ends_with("..");
                    if !is_field_or_method {
                        path.push(name.to_string());
                    }
                    between.clear();
                }
                TokenTree::Punct(punctuation) => between.push(punctuation.as_char()),
                TokenTree::Group(group) => {
                    self.note_mentions(group.stream());
                    between.push(' ');
                }
                TokenTree::Literal(_) => between.push(' '),
            }
        }
        self.note(path);
    }

    fn note(&mut self, path: Segments) {
        if !path.is_empty() {
            self.mentions.insert(path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        for (name, target) in flatten(&[], &item.tree) {
            // A trait is imported for its methods, and may never be named again.
            if matches!(item.vis, Visibility::Inherited) {
                self.note(target.clone());
            }
            self.imports.insert(name, target);
        }
    }
}

/// The name that an item declares, and its visibility.
pub fn name_of(item: &Item) -> Option<(String, &Visibility)> {
    let (name, visibility) = match item {
        Item::Const(item) => (&item.ident, &item.vis),
        Item::Enum(item) => (&item.ident, &item.vis),
        Item::Fn(item) => (&item.sig.ident, &item.vis),
        Item::Mod(item) => (&item.ident, &item.vis),
        Item::Static(item) => (&item.ident, &item.vis),
        Item::Struct(item) => (&item.ident, &item.vis),
        Item::Trait(item) => (&item.ident, &item.vis),
        Item::Type(item) => (&item.ident, &item.vis),
        _ => return None,
    };
    Some((name.to_string(), visibility))
}

fn is_for_tests(item: &Item) -> bool {
    let attributes = match item {
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => return false,
    };
    attributes.iter().any(|attribute| attribute.meta.to_token_stream().to_string() == "cfg (test)")
}

/// The names that a `use` brings in, each with its path.
fn flatten(prefix: &[String], tree: &UseTree) -> Vec<(String, Segments)> {
    let below = |name: &syn::Ident| match name.to_string() {
        own if own == "self" && !prefix.is_empty() => prefix.to_vec(),
        name => [prefix, &[name]].concat(),
    };
    match tree {
        UseTree::Path(path) => flatten(&below(&path.ident), &path.tree),
        UseTree::Name(name) => {
            let target = below(&name.ident);
            vec![(target.last().unwrap().clone(), target)]
        }
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), below(&rename.ident))],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| flatten(prefix, tree)).collect(),
        // clippy allows a glob only for the variants of an enum.
        UseTree::Glob(_) => vec![("*".to_owned(), prefix.to_vec())],
    }
}

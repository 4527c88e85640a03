//! The public items of the Rust library, read from its source.
//!
//! A type is listed as it is spelt there, so a line changes if a private alias does. Whatever a program could
//! not survive an addition to, such as an exhaustive enum or the required methods of a trait, is on one line.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::{Attribute, Fields, FnArg, ImplItem, Item, ItemImpl, Signature, TraitItem, Type, Visibility};

use super::hold_to;
use crate::source::{Module, Source, name_of};

#[test]
fn no_public_item_has_changed_and_each_new_one_is_recorded() {
    let source = Source::read();
    let mut lines = BTreeSet::new();
    let mut public_modules = vec![&source.modules[&Vec::new()]];
    while let Some(module) = public_modules.pop() {
        for name in module.public_names() {
            let path = [&module.path[..], std::slice::from_ref(&name)].concat();
            if let Some(child) = source.modules.get(&path) {
                public_modules.push(child);
                continue;
            }
            let (home, own_name) = source.definition(module, std::slice::from_ref(&name)).expect(&name);
            let promises = promises_of(home, &own_name);
            lines.extend(promises.iter().map(|promise| format!("espalier::{}: {promise}", path.join("::"))));
        }
    }
    hold_to("tests/contracts/library.txt", &lines);
}

/// Programs move these between threads, and no signature says that they can.
#[test]
fn the_public_types_are_send_and_sync() {
    use espalier::{kubermatic, worker};
    fn name<T: Send + Sync>() -> &'static str {
        std::any::type_name::<T>()
    }
    let names = [
        name::<kubermatic::ReconcileWrapper>(),
        name::<kubermatic::Error>(),
        name::<kubermatic::Outcome>(),
        name::<worker::Extension>(),
        name::<worker::Failure>(),
        name::<worker::Pool<'_>>(),
        name::<worker::Progress>(),
        name::<worker::Request>(),
    ];
    assert!(names.iter().all(|name| name.starts_with("espalier::")), "{names:?}");
}

/// What `module` declares about its item `name`.
fn promises_of(module: &Module, name: &str) -> Vec<String> {
    let mut promises = Vec::new();
    for item in &module.items {
        match item {
            Item::Impl(block) if is_for(block, name) => promises.extend(implemented(block)),
            _ if name_of(item).is_some_and(|(own, _)| own == name) => promises.extend(declared(item)),
            _ => {}
        }
    }
    assert!(!promises.is_empty(), "{name} is not declared in {}", module.file);
    promises
}

fn is_for(block: &ItemImpl, name: &str) -> bool {
    matches!(&*block.self_ty, Type::Path(path) if path.path.segments.last().unwrap().ident == name)
}

fn implemented(block: &ItemImpl) -> Vec<String> {
    if let Some((_, path, _)) = &block.trait_ {
        let name = text(path.segments.last().unwrap());
        // No program can name the library's own error type, so a conversion from it is no promise.
        let is_private = name.starts_with("From<") && name.ends_with("Error>");
        return if is_private { Vec::new() } else { vec![format!("implements {name}")] };
    }
    let public_method = |item: &ImplItem| match item {
        ImplItem::Fn(method) if is_public(&method.vis) => Some(signature(&method.sig)),
        _ => None,
    };
    block.items.iter().filter_map(public_method).collect()
}

fn declared(item: &Item) -> Vec<String> {
    match item {
        Item::Fn(function) => vec![signature(&function.sig)],
        Item::Struct(item) => {
            let fields = fields(&item.fields, is_public);
            let is_exhaustive = is_exhaustive(&item.attrs) && fields.len() == item.fields.len();
            members(&format!("struct{}", text(&item.generics)), fields, is_exhaustive, &item.attrs)
        }
        Item::Enum(item) => {
            let variant = |it: &syn::Variant| format!("{}({})", it.ident, fields(&it.fields, |_| true).join(", "));
            let variants = item.variants.iter().map(variant).collect();
            members(&format!("enum{}", text(&item.generics)), variants, is_exhaustive(&item.attrs), &item.attrs)
        }
        Item::Trait(item) => {
            let mut promises = Vec::new();
            let mut required = Vec::new();
            for member in &item.items {
                let TraitItem::Fn(method) = member else { panic!("this test knows only methods: {}", text(member)) };
                promises.push(signature(&method.sig));
                required.extend(method.default.is_none().then(|| method.sig.ident.to_string()));
            }
            promises.push(format!("trait: {}, requires only {}", text(&item.supertraits), required.join(", ")));
            promises
        }
        other => panic!("this test does not know this sort of public item: {}", text(other)),
    }
}

/// The lines for a struct or an enum.
fn members(head: &str, mut members: Vec<String>, is_exhaustive: bool, attributes: &[Attribute]) -> Vec<String> {
    let mut promises = vec![head.to_owned()];
    if is_exhaustive {
        members.sort();
        promises.push(format!("has exactly {}", members.join(", ")));
    } else {
        promises.extend(members.iter().map(|member| format!("has {member}")));
    }
    for derive in attributes.iter().filter(|attribute| attribute.path().is_ident("derive")) {
        let record = |derived: syn::meta::ParseNestedMeta| {
            promises.push(format!("implements {}", derived.path.segments.last().unwrap().ident));
            Ok(())
        };
        derive.parse_nested_meta(record).unwrap();
    }
    promises
}

fn fields(fields: &Fields, is_visible: fn(&Visibility) -> bool) -> Vec<String> {
    let describe = |field: &syn::Field| match &field.ident {
        Some(name) => format!("{name}: {}", text(&field.ty)),
        None => text(&field.ty),
    };
    fields.iter().filter(|field| is_visible(&field.vis)).map(describe).collect()
}

/// It leaves out the names of the parameters, which no caller relies on.
fn signature(signature: &Signature) -> String {
    let parameter = |input: &FnArg| match input {
        FnArg::Receiver(receiver) => text(&receiver.ty),
        FnArg::Typed(typed) => text(&typed.ty),
    };
    let parameters: Vec<String> = signature.inputs.iter().map(parameter).collect();
    let head = format!("{} fn {}{}", text(&signature.asyncness), signature.ident, text(&signature.generics));
    let tail = format!("{} {}", text(&signature.output), text(&signature.generics.where_clause));
    format!("{head}({}) {tail}", parameters.join(", ")).trim().to_owned()
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn is_exhaustive(attributes: &[Attribute]) -> bool {
    !attributes.iter().any(|attribute| attribute.path().is_ident("non_exhaustive"))
}

/// Tokens as text, without the spaces that rustfmt would not write.
fn text(tokens: &impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string();
    let tightened = [(" <", "<"), ("< ", "<"), (" >", ">"), (" ,", ","), ("& ", "&"), (" :: ", "::"), (" :", ":")];
    tightened.iter().fold(spaced, |text, (loose, tight)| text.replace(loose, tight))
}

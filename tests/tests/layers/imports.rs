//! The paths that Rust source names, in `use` items, in code and in macros alike.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::{fs, path::Path};

/// Such as `["crate", "ir", "Body"]`.
pub type Segments = Vec<String>;

/// Each path of two segments or more, with `self` and `super` resolved from `module`.
pub fn paths(text: &str, module: &[String]) -> Vec<Segments> {
    let mut found = Vec::new();
    scan(text.parse().expect("it is Rust"), module, &mut found);
    found
}

/// The module of each file in a crate's `src`, with the paths that it names.
pub fn of_crate(src: &Path) -> Vec<(Segments, Vec<Segments>)> {
    let mut found = Vec::new();
    let mut pending = vec![(src.to_owned(), vec!["crate".to_owned()])];
    while let Some((folder, parent)) = pending.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let module = match path.file_stem().unwrap().to_str().unwrap() {
                "lib" | "mod" => parent.clone(),
                name => [&parent[..], &[name.into()]].concat(),
            };
            if path.is_dir() {
                pending.push((path, module));
            } else if path.extension() == Some("rs".as_ref()) {
                let named = paths(&fs::read_to_string(path).unwrap(), &module);
                found.push((module, named));
            }
        }
    }
    found
}

fn scan(stream: TokenStream, module: &[String], found: &mut Vec<Segments>) {
    let tokens = Vec::from_iter(stream);
    let mut rest = &tokens[..];
    loop {
        rest = match rest {
            [] => return,
            [
                TokenTree::Ident(word),
                TokenTree::Ident(name),
                TokenTree::Group(body),
                after @ ..,
            ] if word == "mod" => {
                scan(body.stream(), &[module, &[name.to_string()]].concat(), found);
                after
            }
            [TokenTree::Ident(_), after @ ..] if past_colons(after).is_some() => {
                tree(rest, Vec::new(), &mut |path| found.push(absolute(path, module)))
            }
            [TokenTree::Group(group), after @ ..] => {
                scan(group.stream(), module, found);
                after
            }
            [_, after @ ..] => after,
        }
    }
}

fn past_colons(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let is_colon = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ':');
    tokens.split_at_checked(2).filter(|(two, _)| two.iter().all(is_colon)).map(|(_, after)| after)
}

/// Reads a path or a tree of them, and returns what follows it.
fn tree<'a>(
    tokens: &'a [TokenTree],
    mut path: Segments,
    found: &mut dyn FnMut(Segments),
) -> &'a [TokenTree] {
    match tokens {
        [TokenTree::Ident(name), after @ ..] => {
            path.push(name.to_string());
            if let Some(after) = past_colons(after) {
                return tree(after, path, found);
            }
            found(path);
            after
        }
        [TokenTree::Group(group), after @ ..] if group.delimiter() == Delimiter::Brace => {
            let is_comma =
                |it: &TokenTree| matches!(it, TokenTree::Punct(it) if it.as_char() == ',');
            let branches = Vec::from_iter(group.stream());
            for branch in branches.split(is_comma).filter(|branch| !branch.is_empty()) {
                tree(branch, path.clone(), found);
            }
            after
        }
        _ => {
            found(path);
            tokens
        }
    }
}

fn absolute(path: Segments, module: &[String]) -> Segments {
    let mut resolved = if matches!(&*path[0], "self" | "super") { module.into() } else { vec![] };
    for segment in path {
        match &*segment {
            "self" => {}
            "super" => _ = resolved.pop(),
            _ => resolved.push(segment),
        }
    }
    resolved
}

#[test]
fn every_way_to_name_a_path_is_seen() {
    let text = "
        use crate::{a::{self, B as C}, d::*};
        /// Not `crate::docs`.
        fn f(x: u8) { super::super::e::g(\"crate::text\"); m!(other::H) }
        mod tests { use super::i; }
    ";
    let module = ["crate", "x", "y"].map(String::from);
    let named = Vec::from_iter(paths(text, &module).iter().map(|path| path.join("::")));
    let expected = "crate::a crate::a::B crate::d crate::e::g other::H crate::x::y::i";
    assert_eq!(named.join(" "), expected);
}

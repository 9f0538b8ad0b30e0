//! Declares a shader's arrays, of which some may take several bindings.
//!
//! Every shader is written as if an array were one binding. For one that is in pages, each
//! `name[position]` in the text is replaced here by a call that chooses the page. The name itself is
//! then not declared, so a use that is missed does not compile.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{Binding, joined};

/// A storage binding as the shader's text uses it.
pub(in crate::dispatch::gpu) struct Storage {
    pub(in crate::dispatch::gpu) binding: Binding,
    pub(in crate::dispatch::gpu) is_read_only: bool,
    pub(super) name: String,
    pub(super) ty: String,
}

/// How an array is cut, if it takes several bindings.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::dispatch::gpu) struct Paging {
    pub(in crate::dispatch::gpu) pages: usize,
    pub(in crate::dispatch::gpu) page_bytes: u64,
}

/// What is inside `outer<...>`.
fn argument<'a>(ty: &'a str, outer: &str) -> Option<&'a str> {
    ty.strip_prefix(outer)?.strip_prefix('<')?.strip_suffix('>')
}

impl Storage {
    /// The type of the array's values, with the aliases of `text` resolved.
    fn value<'a>(&'a self, text: &'a str) -> &'a str {
        let element = argument(&self.ty, "array").expect("only an array is large");
        let value = argument(element, "atomic").unwrap_or(element);
        let alias = text.split_once(&format!("alias {value} = "));
        alias.and_then(|(_, rest)| rest.split(';').next()).unwrap_or(value)
    }

    pub(super) fn value_bytes(&self, text: &str) -> u64 {
        let value = self.value(text);
        (if value.contains("64") { 8 } else { 4 }) * if value.starts_with("vec2") { 2 } else { 1 }
    }

    /// The function that does one kind of `access`: `load`, `store` or an atomic's own name.
    fn accessor(&self, access: &str, paging: Paging, text: &str) -> String {
        let (name, ty) = (&self.name, self.value(text));
        let tree = |leaf: &dyn Fn(String) -> String| {
            choice(0..paging.pages, &|page| leaf(format!("{name}_page_{page}[within]")))
        };
        let mut result = ty.to_owned();
        let (operands, body) = match access {
            // A driver may fuse float arithmetic differently across a branch, so there is none.
            // The pages that are not meant give their first value, which stays in the cache.
            "load" if ty.contains('f') => {
                let load = |page| {
                    let here = format!("page == {page}u");
                    format!(
                        "value = select(value, {name}_page_{page}[select(0u, within, {here})], {here});"
                    )
                };
                (0, joined((0..paging.pages).map(load), "\n"))
            }
            "load" => (0, tree(&|cell| format!("value = {cell};"))),
            "store" => (1, tree(&|cell| format!("{cell} = a0;"))),
            "atomicLoad" => (0, tree(&|cell| format!("value = atomicLoad(&{cell});"))),
            "atomicStore" => (1, tree(&|cell| format!("atomicStore(&{cell}, a0);"))),
            "atomicCompareExchangeWeak" => {
                result = format!("Exchange_{name}");
                let exchange = |cell| {
                    format!(
                        "let own = {access}(&{cell}, a0, a1); value = {result}(own.old_value, own.exchanged);"
                    )
                };
                (2, tree(&exchange))
            }
            _ => (1, tree(&|cell| format!("value = {access}(&{cell}, a0);"))),
        };
        let declaration = match result == ty {
            true => String::new(),
            false => format!("struct {result} {{ old_value: {ty}, exchanged: bool }}\n"),
        };
        let operands = joined((0..operands).map(|n| format!("a{n}: {ty}")), ", ");
        let length = paging.page_bytes / self.value_bytes(text);
        format!(
            "{declaration}fn {access}_{name}(position: u32, {operands}) -> {result} {{
            let page = position / {length}u;
            let within = position % {length}u;
            var value: {result};
            {body}
            return value;
            }}\n"
        )
    }
}

/// The statement that does `leaf` for the one of these `pages` that is `page`.
fn choice(pages: std::ops::Range<usize>, leaf: &dyn Fn(usize) -> String) -> String {
    if pages.len() == 1 {
        return leaf(pages.start);
    }
    let middle = pages.start + pages.len() / 2;
    let (low, high) = (choice(pages.start..middle, leaf), choice(middle..pages.end, leaf));
    format!("if page < {middle}u {{ {low} }} else {{ {high} }}")
}

fn is_in_a_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// `text` with each use of the array `name` as a call, whose kind of access is noted.
fn as_calls(mut text: &str, name: &str, accesses: &mut BTreeSet<String>) -> String {
    let (mut done, opening) = (String::new(), format!("{name}["));
    let next = |text: &str| {
        let mut uses = text.match_indices(&opening).map(|(start, _)| start);
        uses.find(|&start| !text[..start].ends_with(|last| is_in_a_name(last) || last == '.'))
    };
    while let Some(start) = next(text) {
        let (mut before, inside, mut depth) = (&text[..start], &text[start + opening.len()..], 1);
        let end = inside.find(|character| {
            depth += i32::from(character == '[') - i32::from(character == ']');
            depth == 0
        });
        let (position, after) = inside.split_at(end.expect("brackets are closed"));
        let (position, after) = (as_calls(position, name, accesses), &after[1..]);
        let (access, ending);
        if let Some(call) = before.strip_suffix("(&") {
            before = call.trim_end_matches(is_in_a_name);
            (access, ending, text) = (&call[before.len()..], String::new(), after);
        } else if let Some(assignment) = after.strip_prefix(" = ") {
            let (value, rest) = assignment.split_once(';').expect("statements are ended");
            (access, ending, text) =
                ("store", format!(", {});", as_calls(value, name, accesses)), rest);
        } else {
            (access, ending, text) = ("load", ")".into(), after);
        }
        let _ = write!(done, "{before}{access}_{name}({position}{ending}");
        accesses.insert(access.into());
    }
    done + text
}

/// `text` after the declarations of its `arrays`, whose bindings are numbered in turn from 1.
pub(super) fn with_arrays(text: &str, arrays: &[Storage], pagings: &[Option<Paging>]) -> String {
    let (mut declarations, mut text, mut number) = (String::new(), text.to_owned(), 0);
    for (position, array) in arrays.iter().enumerate() {
        let Storage { name, ty, .. } = array;
        let access = if array.is_read_only { "read" } else { "read_write" };
        let mut declare = |name: &str| {
            number += 1;
            format!("@group(0) @binding({number}) var<storage, {access}> {name}: {ty};\n")
        };
        let Some(paging) = pagings.get(position).copied().flatten() else {
            declarations += &declare(name);
            continue;
        };
        declarations.extend((0..paging.pages).map(|page| declare(&format!("{name}_page_{page}"))));
        let mut accesses = BTreeSet::new();
        text = as_calls(&text, name, &mut accesses);
        declarations.extend(accesses.iter().map(|access| array.accessor(access, paging, &text)));
    }
    declarations + &text
}

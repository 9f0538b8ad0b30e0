//! Declares a shader's arrays, of which some may take several bindings.
//!
//! A shader reaches an array only through functions, which are defined here for the pages that it
//! has. For the array `a` they are `a(position)`, `set_a(position, value)`, and for each atomic
//! operation one like `atomicAdd_a(position, value)`. So one text serves arrays of any size.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{Binding, joined, type_name};
use crate::kernel::scalar::ScalarType;

/// What an array is made of.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::dispatch::gpu) enum CellType {
    Scalar(ScalarType),
    Pair(ScalarType),
    Atomic(ScalarType),
    /// It is no array, but one struct of this name, which the shader uses directly.
    Record(&'static str),
}

impl CellType {
    pub(super) fn scalar(self) -> ScalarType {
        match self {
            Self::Scalar(ty) | Self::Pair(ty) | Self::Atomic(ty) => ty,
            Self::Record(_) => ScalarType::U32,
        }
    }

    pub(in crate::dispatch::gpu) fn bytes(self) -> u64 {
        (self.scalar().bytes() as u64) << u32::from(matches!(self, Self::Pair(_)))
    }

    /// The type of what is loaded and stored.
    pub(super) fn value(self) -> String {
        match self {
            Self::Pair(ty) => format!("vec2<{}>", type_name(ty)),
            _ => type_name(self.scalar()).into(),
        }
    }

    fn of_binding(self) -> String {
        match self {
            Self::Record(name) => name.into(),
            Self::Atomic(_) => format!("array<atomic<{}>>", self.value()),
            _ => format!("array<{}>", self.value()),
        }
    }
}

pub(in crate::dispatch::gpu) struct StorageBinding {
    pub(in crate::dispatch::gpu) binding: Binding,
    pub(in crate::dispatch::gpu) cell: CellType,
    pub(in crate::dispatch::gpu) is_read_only: bool,
    /// Its functions take a `Position`, and not a `u32`.
    pub(in crate::dispatch::gpu) may_be_long: bool,
    pub(super) name: String,
    /// The atomic built-ins that the shader applies to it.
    pub(super) atomics: BTreeSet<String>,
}

/// What the sizes of a launch's arrays ask of its shader.
#[derive(Clone, PartialEq)]
pub(in crate::dispatch::gpu) struct Form {
    /// For each array.
    pub(in crate::dispatch::gpu) pagings: Vec<Option<Paging>>,
    /// A `Position` has 64 bits, and not 32.
    pub(in crate::dispatch::gpu) is_long: bool,
}

/// How an array is cut, if it takes several bindings.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::dispatch::gpu) struct Paging {
    pub(in crate::dispatch::gpu) pages: usize,
    pub(in crate::dispatch::gpu) page_bytes: u64,
}

impl Paging {
    pub(in crate::dispatch::gpu) fn bindings(paging: Option<Self>) -> usize {
        paging.map_or(1, |paging| paging.pages)
    }
}

impl StorageBinding {
    fn position(&self) -> &'static str {
        if self.may_be_long { "position: Position" } else { "position: u32" }
    }

    /// Its variables, in the bindings from `first` on, and its functions.
    pub(super) fn declare(&self, first: usize, paging: Option<Paging>) -> String {
        let Self { name, cell, .. } = self;
        if cell.bytes() < 4 {
            return self.declare_packed(first, paging);
        }
        let access = if self.is_read_only { "read" } else { "read_write" };
        let variable = |page: usize, name: &str| {
            let ty = cell.of_binding();
            format!("@group(0) @binding({}) var<storage, {access}> {name}: {ty};\n", first + page)
        };
        if let CellType::Record(_) = cell {
            return variable(0, name);
        }
        let pages = 0..Paging::bindings(paging);
        let mut text =
            String::from_iter(pages.map(|page| variable(page, &format!("{name}_page_{page}"))));
        if let CellType::Atomic(_) = cell {
            text.extend(self.atomics.iter().map(|operation| self.atomic(operation, paging)));
            return text;
        }
        text += &self.load(paging);
        if !self.is_read_only {
            let store = self.at_position(paging, &|cell| format!("{cell} = value;"));
            let _ = writeln!(
                text,
                "fn set_{name}({}, value: {}) {{ {store} }}",
                self.position(),
                cell.value()
            );
        }
        text
    }

    /// WGSL has no smaller memory than words. Other threads may write the rest of one, so a store is atomic.
    fn declare_packed(&self, first: usize, paging: Option<Paging>) -> String {
        let Self { name, cell, is_read_only, .. } = self;
        let (position, ty, words) = (self.position(), cell.value(), format!("{name}_words"));
        let (per_word, bits) = (4 / cell.bytes(), 8 * cell.bytes());
        let (word, shift) =
            (format!("position / {per_word}"), format!("u32(position % {per_word}) * {bits}u"));
        let (word_cell, load) = match is_read_only {
            true => (CellType::Scalar(ScalarType::U32), format!("{words}({word})")),
            false => (CellType::Atomic(ScalarType::U32), format!("atomicLoad_{words}({word})")),
        };
        let mut text = format!(
            "fn {name}({position}) -> {ty} {{ return {ty}(({load} >> ({shift})) & {}u); }}\n",
            (1 << bits) - 1
        );
        if !is_read_only {
            let _ = writeln!(
                text,
                "fn set_{name}({position}, value: {ty}) {{
                let change = u32(value) ^ u32({name}(position));
                if change != 0u {{ atomicXor_{words}({word}, change << ({shift})); }}
                }}"
            );
        }
        let atomics = ["atomicLoad", "atomicXor"].map(String::from).into();
        text + &Self { name: words, cell: word_cell, atomics, ..*self }.declare(first, paging)
    }

    fn load(&self, paging: Option<Paging>) -> String {
        let name = &self.name;
        let ty = self.cell.value();
        let body = match paging {
            None => format!("return {name}_page_0[position];"),
            // A driver may fuse float arithmetic differently across a branch, so there is none.
            // The pages that are not meant give their first value, which stays in the cache.
            Some(paging) if self.cell.scalar().is_float() => {
                let load = |page| {
                    let here = format!("page == {page}u");
                    format!(
                        "value = select(value, {name}_page_{page}[select(0u, within, {here})], {here});"
                    )
                };
                let loads = joined((0..paging.pages).map(load), "\n");
                format!("var value: {ty};\n{}{loads}\nreturn value;", self.find_page(paging))
            }
            Some(_) => {
                let load = self.at_position(paging, &|cell| format!("value = {cell};"));
                format!("var value: {ty};\n{load}\nreturn value;")
            }
        };
        format!("fn {name}({}) -> {ty} {{ {body} }}\n", self.position())
    }

    fn atomic(&self, operation: &str, paging: Option<Paging>) -> String {
        let name = &self.name;
        let ty = self.cell.value();
        let position = self.position();
        let function = |operands: &str, result: &str, leaf: &dyn Fn(String) -> String| {
            let body = self.at_position(paging, leaf);
            format!(
                "fn {operation}_{name}({position}, {operands}) -> {result} {{\nvar old: {result};\n{body}\nreturn old;\n}}\n"
            )
        };
        match operation {
            "atomicLoad" => function("", &ty, &|cell| format!("old = atomicLoad(&{cell});")),
            "atomicStore" => {
                function(&format!("a: {ty}"), &ty, &|cell| format!("atomicStore(&{cell}, a);"))
            }
            "atomicCompareExchangeWeak" => {
                let result = format!("Exchange_{name}");
                let exchange = |cell| {
                    format!(
                        "let own = {operation}(&{cell}, a, b); old = {result}(own.old_value, own.exchanged);"
                    )
                };
                format!("struct {result} {{ old_value: {ty}, exchanged: bool }}\n")
                    + &function(&format!("a: {ty}, b: {ty}"), &result, &exchange)
            }
            _ => function(&format!("a: {ty}"), &ty, &|cell| {
                format!("old = {operation}(&{cell}, a);")
            }),
        }
    }

    /// The statements that do `leaf` with the cell at `position`.
    fn at_position(&self, paging: Option<Paging>, leaf: &dyn Fn(String) -> String) -> String {
        let name = &self.name;
        let Some(paging) = paging else { return leaf(format!("{name}_page_0[position]")) };
        self.find_page(paging)
            + &choice(0..paging.pages, &|page| leaf(format!("{name}_page_{page}[within]")))
    }

    /// The statements that split `position` into `page` and `within`.
    fn find_page(&self, paging: Paging) -> String {
        let length = paging.page_bytes / self.cell.bytes();
        format!("let page = position / {length}u;\nlet within = position % {length}u;\n")
    }
}

/// What goes before and after a position to load from the array `name`, without a call if it has one
/// page. NVIDIA's driver does not always overlap loads that are calls, which costs a sort 30%.
pub(super) fn around_position(name: &str, is_paged: bool) -> [String; 2] {
    match is_paged {
        true => [format!("{name}("), ")".into()],
        false => [format!("{name}_page_0["), "]".into()],
    }
}

/// The statement that does `leaf` for the one of these `pages` that is `page`.
fn choice(pages: std::ops::Range<usize>, leaf: &dyn Fn(usize) -> String) -> String {
    if pages.len() == 1 {
        return leaf(pages.start);
    }
    let middle = pages.start + pages.len() / 2;
    let low = choice(pages.start..middle, leaf);
    let high = choice(middle..pages.end, leaf);
    format!("if page < {middle}u {{ {low} }} else {{ {high} }}")
}

//! Walks a body once: checks it against the kernel language, puts probes into it, and returns its
//! description as tokens.
//!
//! The library trusts the description, so the Rust that is left must mean the same. That is why
//! names are resolved here and written back with the hygiene of the binding that was found.

mod call;
mod capture;
mod closure;
mod control;
mod data;
mod expression;
mod own_index;
mod pattern;
mod race;
mod reads;
mod scope;
mod team;
mod text;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, ExprClosure, Ident, Pat, Result};

pub(crate) use self::call::{is_language_method, twin_of};
pub(crate) use self::capture::{Access, Capture};
use self::data::DataUse;
use self::scope::Scope;
use self::team::Region;

/// The hidden module of the library that expansions call.
pub(crate) fn support() -> TokenStream {
    quote!(::halofield::__private)
}

/// The argument of a kernel's body.
pub(crate) fn cursor() -> Ident {
    Ident::new("cursor", Span::mixed_site())
}

/// What a method's body calls `self`.
pub(crate) fn own_value(at: Span) -> Ident {
    Ident::new("self_", at)
}

/// Marks where a team's written arrays are opened again.
pub(crate) fn reopen() -> Ident {
    Ident::new("__halofield_reopen", Span::mixed_site())
}

/// `Expr::` followed by `variant`, in the library's syntax module.
fn node(variant: TokenStream) -> TokenStream {
    let support = support();
    quote!(#support::syntax::Expr::#variant)
}

fn unit() -> TokenStream {
    node(quote!(Block(&[])))
}

/// An error at `tokens`, which are outside the language.
fn refuse<T>(tokens: impl ToTokens, what: &str, remedy: &str) -> Result<T> {
    let separator = if remedy.is_empty() { "" } else { "; " };
    Err(Error::new_spanned(tokens, format!("{what} cannot be used in a kernel{separator}{remedy}")))
}

/// Refuses the attributes that could remove code which has been described, such as `cfg`.
pub(crate) fn check_attributes(tokens: TokenStream) -> Result<()> {
    const HARMLESS: &[&str] = &["allow", "expect", "warn", "deny", "doc", "rustfmt"];
    let mut is_attribute = false;
    for token in tokens {
        match token {
            TokenTree::Punct(mark) if mark.as_char() == '#' => is_attribute = true,
            TokenTree::Group(group) if is_attribute && group.delimiter() == Delimiter::Bracket => {
                is_attribute = false;
                let meta: syn::Meta = syn::parse2(group.stream())?;
                if !HARMLESS.iter().any(|name| meta.path().segments[0].ident == name) {
                    return refuse(meta, "this attribute", "branch on a constant with `if`");
                }
            }
            TokenTree::Group(group) => check_attributes(group.stream())?,
            _ => {}
        }
    }
    Ok(())
}

/// A span that points at `tokens`, but tells lints that the code is generated.
fn generated_at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}

/// What the body belongs to.
#[derive(Clone, PartialEq)]
pub(crate) enum Owner {
    Kernel,
    TeamKernel,
    Helper(Ident),
    Method,
    Join,
}

pub(crate) struct Translator {
    owner: Owner,
    scope: Scope,
    captures: Vec<Capture>,
    /// The names of the captures that are written, from a first reading.
    pub(crate) written: Vec<String>,
    pub(crate) is_for_particles: bool,
    /// It may read those at other indices too.
    may_reread: bool,
    /// The parameters that are shared references.
    shared: Vec<Ident>,
    /// The number of the innermost arm of a branch, and of all so far.
    arm: Option<usize>,
    arms_made: usize,
    probes: Vec<Ident>,
    /// The nested ranges and sections of a team that enclose the present expression.
    regions: Vec<Region>,
    regions_made: usize,
    has_lanes: bool,
    /// Those of a `let` with no value, which a closure may be unable to capture.
    late_variables: Vec<usize>,
    /// The loops so far whose bounds do not look constant.
    variable_loops: usize,
    /// The ranges of those that are unrolled if the launch finds them short.
    pub(crate) even_ranges: Vec<TokenStream>,
    data_uses: Vec<DataUse>,
    /// The variables whose first value depends on no data.
    steady: Vec<usize>,
    /// Such as `/` and `min`, and the variables that they have given a value.
    uneven_operations: usize,
    uneven: Vec<usize>,
    /// A cell may be borrowed while the present expression runs.
    is_in_operand: bool,
    /// The next capture to be mentioned is behind `&` or `&mut`.
    next_is_borrowed: bool,
    /// It is an array of fields, of which one is used at the kernel's own index.
    next_has_own_index: bool,
    /// The body is that of a method that takes `&mut self`.
    pub(crate) changes_receiver: bool,
}

impl Translator {
    pub(crate) fn new(owner: Owner) -> Self {
        Self {
            owner,
            scope: Scope::default(),
            captures: Vec::new(),
            written: Vec::new(),
            is_for_particles: false,
            may_reread: false,
            shared: Vec::new(),
            arm: None,
            arms_made: 0,
            probes: Vec::new(),
            regions: Vec::new(),
            regions_made: 0,
            has_lanes: false,
            late_variables: Vec::new(),
            variable_loops: 0,
            even_ranges: Vec::new(),
            data_uses: Vec::new(),
            steady: Vec::new(),
            uneven_operations: 0,
            uneven: Vec::new(),
            is_in_operand: false,
            next_is_borrowed: false,
            next_has_own_index: false,
            changes_receiver: false,
        }
    }

    fn is_kernel(&self) -> bool {
        matches!(self.owner, Owner::Kernel | Owner::TeamKernel)
    }

    pub(crate) fn has_lanes(&self) -> bool {
        self.has_lanes
    }

    pub(crate) fn written_names(&self) -> Vec<String> {
        let written = self.captures.iter().filter(|capture| capture.access() == Access::Written);
        written.map(|capture| capture.name.clone()).collect()
    }

    pub(crate) fn function<'a>(
        &mut self,
        name: &str,
        parameters: impl IntoIterator<Item = &'a mut Pat>,
        body: &mut Block,
    ) -> Result<TokenStream> {
        let parameters = self.parameters(parameters)?;
        let body = self.block(body)?;
        Ok(self.described(name, &parameters, &body))
    }

    pub(crate) fn closure(&mut self, name: &str, closure: &mut ExprClosure) -> Result<TokenStream> {
        if let Some(keyword) = closure.asyncness {
            return refuse(keyword, "`async`", "");
        }
        check_attributes(closure.to_token_stream())?;
        let plain = match self.owner {
            Owner::Kernel => 1,
            Owner::TeamKernel => 0,
            _ => closure.inputs.len(),
        };
        let parameters = self.parameters(closure.inputs.iter_mut().take(plain))?;
        if self.owner == Owner::Kernel {
            self.scope.own_index = self.scope.fixed_name(&closure.inputs[0])?;
        }
        if let Some(launch) = closure.inputs.iter_mut().nth(plain) {
            self.pattern(launch, None)?;
            self.scope.launch = self.scope.fixed_name(launch)?;
        }
        let body = self.expression(&mut closure.body)?;
        Ok(self.described(name, &parameters, &body))
    }

    fn parameters<'a>(
        &mut self,
        patterns: impl IntoIterator<Item = &'a mut Pat>,
    ) -> Result<Vec<TokenStream>> {
        patterns.into_iter().map(|pattern| self.pattern(pattern, None)).collect()
    }

    fn described(&self, name: &str, parameters: &[TokenStream], body: &TokenStream) -> TokenStream {
        let (support, changes_receiver) = (support(), self.changes_receiver);
        quote!(#support::syntax::Function {
            name: #name,
            parameters: &[#(#parameters),*],
            changes_receiver: #changes_receiver,
            body: #body,
        })
    }

    /// A new probe's number and variable.
    fn probe(&mut self, at: Span) -> (usize, Ident) {
        let number = self.probes.len();
        let probe = format_ident!("__probe_{number}", span = Span::mixed_site().located_at(at));
        self.probes.push(probe.clone());
        (number, probe)
    }

    /// Passes `expr` through a new probe, and returns the probe's number.
    fn tie(&mut self, expr: &mut Expr) -> usize {
        let (span, support) = (generated_at(expr), support());
        let (number, probe) = self.probe(span);
        *expr = Expr::Verbatim(quote_spanned!(span=> #support::tie(#probe, #expr)));
        number
    }

    /// The statements that bring in hidden methods and declare the probes, and an expression that holds them all.
    pub(crate) fn probes(&self) -> (TokenStream, TokenStream) {
        let (probes, support) = (&self.probes, support());
        (
            quote!(#[allow(unused_imports)] use #support::methods::*; #(let #probes = #support::Probe::default();)*),
            balanced_tree(probes),
        )
    }
}

/// Nested pairs, shallow enough for the trait solver however many variables there are.
pub(crate) fn balanced_tree(variables: &[Ident]) -> TokenStream {
    match variables {
        [] => quote!(()),
        [variable] => quote!(#variable),
        _ => {
            let (left, right) = variables.split_at(variables.len() / 2);
            let (left, right) = (balanced_tree(left), balanced_tree(right));
            quote!((#left, #right))
        }
    }
}

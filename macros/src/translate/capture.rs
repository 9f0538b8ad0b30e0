//! What a body takes from its surroundings.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Error, Expr, Ident, Result, UnOp};

use super::data::DataUse;
use super::own_index::peeled;
use super::{Owner, Translator, generated_at, node, support};

/// Functions without arguments, such as `T::zero()`, that stand for constants in generic code.
const CONSTANT_FUNCTIONS: &[&str] = &[
    "zero",
    "one",
    "epsilon",
    "infinity",
    "neg_infinity",
    "nan",
    "min_value",
    "max_value",
    "min_positive_value",
    "PI",
    "TAU",
    "E",
    "SQRT_2",
    "LN_2",
];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Access {
    Value,
    /// Indexed or borrowed: it may be a field, which only its type tells.
    Indexed,
    Written,
    /// Changed atomically, or a scatter target.
    Updated,
    /// The reducer of a nested range.
    Combiner,
}

/// One place in the body that names a capture.
pub(super) struct Mention {
    tokens: TokenStream,
    pub(super) access: Access,
    pub(super) at: At,
}

/// Where in an array a mention is.
#[derive(Default)]
pub(super) struct At {
    pub(super) own_index: bool,
    /// In a team: each enclosing range or section, and how the index keeps its members apart.
    pub(super) regions: Vec<(usize, Option<String>)>,
    pub(super) is_indexed: bool,
    pub(super) is_borrowed: bool,
}

pub(crate) struct Capture {
    pub(crate) source: Expr,
    pub(crate) name: String,
    pub(crate) handle: Ident,
    /// Named like a constant, so loops over it are worth unrolling.
    pub(crate) is_constant: bool,
    /// Its index may depend on data.
    pub(crate) may_stray: bool,
    /// Its index may not move in even steps along a row.
    pub(crate) is_uneven: bool,
    /// It stands for the reads at other indices of the written capture that is held in this variable.
    pub(crate) rereads: Option<Ident>,
    /// The body still names it, so that rustc can fold it.
    stays_named: bool,
    pub(super) mentions: Vec<Mention>,
}

impl Capture {
    fn new(number: usize, source: &Expr) -> Self {
        let span = Span::mixed_site().located_at(generated_at(source));
        Self {
            source: source.clone(),
            name: name_of(source),
            handle: format_ident!("__capture_{number}", span = span),
            is_constant: is_named_like_a_constant(source),
            may_stray: false,
            is_uneven: false,
            rereads: None,
            stays_named: false,
            mentions: Vec::new(),
        }
    }

    /// The variable in which the body's closure holds it.
    pub(crate) fn held(&self) -> Ident {
        format_ident!("{}_held", self.handle)
    }

    /// Whether it is `array.len()`, which is asked once.
    pub(crate) fn is_length(&self) -> bool {
        matches!(self.source, Expr::MethodCall(_))
    }

    pub(crate) fn access(&self) -> Access {
        let accesses = self.mentions.iter().map(|mention| mention.access);
        accesses.fold(Access::Value, |most, access| if access > most { access } else { most })
    }
}

impl Translator {
    /// Whether `expr` is a name from outside, or a member of one, such as `self.mesh.spacing`.
    pub(super) fn is_outside(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Path(path) => {
                path.qself.is_some()
                    || path.path.get_ident().is_none_or(|name| !self.scope.is_local(name))
            }
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Group(syn::ExprGroup { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: inner, .. }) => {
                self.is_outside(inner)
            }
            Expr::Call(call) => call.args.is_empty() && is_constant_function(&call.func),
            _ => false,
        }
    }

    /// Lets the kernel read what it writes at other indices. Those captures come first, so that their
    /// readers can be made from them.
    pub(crate) fn allow_rereads(&mut self, first_reading: Self) {
        self.may_reread = true;
        for capture in first_reading.captures {
            if capture.access() == Access::Written {
                self.captures.push(Capture::new(self.captures.len(), &capture.source));
            }
        }
    }

    /// Replaces a name from outside by its handle.
    pub(super) fn capture(&mut self, expr: &mut Expr, access: Access, at: At) -> TokenStream {
        let at = At { is_borrowed: std::mem::take(&mut self.next_is_borrowed), ..at };
        let source = peeled(expr);
        let name = name_of(source);
        let is_constant = is_named_like_a_constant(source);
        let stays_named = is_constant && access == Access::Value && self.is_kernel();
        let is_reread = self.may_reread && access == Access::Indexed && !at.own_index;
        let written = self.written.iter().position(|written| is_reread && *written == name);
        let rereads = written.map(|written| self.captures[written].held());
        let known = self.captures.iter().position(|known| {
            known.name == name && known.stays_named == stays_named && known.rereads == rereads
        });
        // Each use of a reducer may be for another type.
        let known = known.filter(|&known| {
            access != Access::Combiner && self.captures[known].access() != Access::Combiner
        });
        let number = known.unwrap_or(self.captures.len());
        let span = generated_at(source);
        if known.is_none() {
            self.captures.push(Capture { stays_named, rereads, ..Capture::new(number, source) });
        }
        if access != Access::Value && !is_constant {
            let kind = if at.is_indexed { DataUse::Indexed } else { DataUse::Borrowed };
            self.data_uses.push(kind(number));
        }
        let (is_kernel, capture) = (self.is_kernel(), &mut self.captures[number]);
        capture.mentions.push(Mention { tokens: expr.to_token_stream(), access, at });
        let (mut handle, source, support) = (capture.handle.clone(), &capture.source, support());
        handle.set_span(handle.span().located_at(span));
        *expr = if stays_named {
            Expr::Verbatim(quote_spanned!(span=> #support::builtin::constant(*#handle, #source)))
        } else if is_kernel && access != Access::Combiner {
            syn::parse_quote_spanned!(span=> *#handle)
        } else {
            syn::parse_quote!(#handle)
        };
        node(quote!(Capture(#number)))
    }

    /// The captures of a kernel, if no two indices can race on them.
    pub(crate) fn into_captures(self) -> Result<Vec<Capture>> {
        for capture in &self.captures {
            let race = match capture.access() {
                Access::Written if self.owner == Owner::TeamKernel => capture.race_within_a_team(),
                Access::Written => capture.race_between_indices(),
                Access::Updated if self.may_reread => capture.update_in_an_order(),
                Access::Updated => capture.race_with_updates(),
                _ => None,
            };
            if let Some((mention, message)) = race {
                return Err(Error::new_spanned(&mention.tokens, message));
            }
        }
        Ok(self.captures)
    }

    /// For a function that is not a kernel: the statements that evaluate the constants it names,
    /// and the list that describes them.
    pub(crate) fn constants(&self) -> Result<(TokenStream, TokenStream)> {
        let declare = self.captures.iter().map(|capture| {
            let Capture { source, handle, name, .. } = capture;
            if capture.access() >= Access::Written {
                return Err(Error::new_spanned(
                    source,
                    format!("`{name}` is not a variable of this function"),
                ));
            }
            // A join may use variables from outside: they are copied once, and built in.
            Ok(match source {
                Expr::Call(_) => quote!(let #handle = #source;),
                _ if self.owner == Owner::Join => quote!(let #handle = #source;),
                _ => quote_spanned!(generated_at(source)=> let #handle = const { #source };),
            })
        });
        let (declare, support) = (declare.collect::<Result<TokenStream>>()?, support());
        let constants = self.captures.iter().map(|Capture { source, handle, .. }| match source {
            // Unlike a `const`, a function need not give the same value to the body.
            Expr::Call(_) => quote!(#support::Constant::unproved(#handle)),
            _ => quote!(#support::Constant::new(#handle)),
        });
        Ok((declare, quote!(::std::vec![#(#constants),*])))
    }
}

/// What tells a capture from the others.
pub(super) fn name_of(source: &Expr) -> String {
    peeled(source).to_token_stream().to_string().replace(' ', "")
}

fn is_constant_function(function: &Expr) -> bool {
    let Expr::Path(function) = function else { return false };
    let segments = &function.path.segments;
    let last = segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    (segments.len() > 1 || function.qself.is_some()) && CONSTANT_FUNCTIONS.contains(&last.as_str())
}

pub(super) fn is_named_like_a_constant(expr: &Expr) -> bool {
    let Expr::Path(path) = expr else { return false };
    path.path.get_ident().is_none_or(|name| name.to_string().starts_with(char::is_uppercase))
}

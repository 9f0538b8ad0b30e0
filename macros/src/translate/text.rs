//! The macros that assert, fail and print.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Lit, LitStr, Macro, Pat, Result, Token, parse_quote_spanned};

use super::expression::ungroup;
use super::{Translator, generated_at, node, own_value, refuse, support};

/// The most parts of a tuple that is a value.
const MOST_ARGUMENTS: usize = 8;

impl Translator {
    pub(super) fn macro_call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = generated_at(expr);
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = &*expr else { unreachable!() };
        let call = call.clone();
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let (sink, end, fallback) = match name.as_str() {
            "print" => ("Output", "", ""),
            "println" => ("Output", "\n", ""),
            "eprint" => ("Errors", "", ""),
            "eprintln" => ("Errors", "\n", ""),
            "panic" => ("Failure", "", "explicit panic"),
            "unreachable" => ("Failure", "", "entered unreachable code"),
            "__debugging" => {
                let is_on = quote_spanned!(span=> ::core::cfg!(debug_assertions));
                *expr = Expr::Verbatim(is_on.clone());
                return Ok(node(quote!(Bool(#is_on))));
            }
            _ => {
                *expr = expansion(&name, &call, span)?;
                return self.expression(expr);
            }
        };
        let mut arguments = arguments_of(&call)?.into_iter();
        let source = match arguments.next() {
            None => LitStr::new(fallback, span),
            Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(source), .. })) => source,
            Some(other) => return Err(Error::new_spanned(other, "expected a format string")),
        };
        let (names, mut values): (Vec<_>, Vec<_>) =
            named_arguments(&source, arguments).into_iter().unzip();
        if values.len() > MOST_ARGUMENTS {
            return refuse(
                &call,
                &format!("more than {MOST_ARGUMENTS} arguments"),
                "put some in an array",
            );
        }
        let described = self.operands(&mut values)?;
        let mut tuple = Expr::Verbatim(quote_spanned!(span=> (#((#values).__as_value(),)*)));
        let probe = self.tie(&mut tuple);

        let (support, shown) = (support(), Ident::new("__shown", Span::mixed_site()));
        let given = names.iter().enumerate().map(|(position, name)| match name {
            Some(name) => quote!(#name = #shown[#position]),
            None => quote!(#shown[#position]),
        });
        let function =
            Ident::new(if sink == "Failure" { "fail" } else { "print" }, call.path.span());
        let sink = Ident::new(sink, span);
        let text = quote_spanned!(span=> &#support::Text {
            source: #source,
            format: |#shown| ::std::format!(#source, #(#given),*) + #end,
            sink: #support::Sink::#sink,
        });
        // A panic names the place of the call.
        let place = call.path.span();
        *expr = Expr::Verbatim(
            quote_spanned!(place=> ::halofield::__private::#function(const { #text }, #tuple)),
        );
        let arguments = node(quote!(Group(#support::Shape::Tuple, &[#(#described),*])));
        Ok(node(quote!(Say { text: #text, arguments: &#arguments, probe: #probe })))
    }
}

fn arguments_of(call: &Macro) -> Result<Vec<Expr>> {
    let mut all =
        Vec::from_iter(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
    all.iter_mut().for_each(ungroup);
    Ok(all)
}

/// What the other macros of the language stand for.
fn expansion(name: &str, call: &Macro, span: Span) -> Result<Expr> {
    let tokens = &call.tokens;
    if let Some(plain) = name.strip_prefix("debug_").filter(|plain| plain.starts_with("assert")) {
        let plain = Ident::new(plain, span);
        return Ok(parse_quote_spanned!(span=> if __debugging!() { #plain!(#tokens) }));
    }
    let failing = |condition: TokenStream, message: &[Expr], fallback: String| -> Expr {
        let fallback = LitStr::new(&fallback, span);
        let message = if message.is_empty() { quote!(#fallback) } else { quote!(#(#message),*) };
        let panic = Ident::new("panic", call.path.span());
        parse_quote_spanned!(span=> if (#condition) {} else { #panic!(#message) })
    };
    let quoted = |expr: &Expr| {
        let mut text = String::new();
        for word in expr.to_token_stream().to_string().split_whitespace() {
            let follows_a_value =
                text.ends_with(|last: char| last.is_alphanumeric() || "_)]".contains(last));
            let is_attached = text.is_empty() || follows_a_value && word.starts_with(['(', '[']);
            text.extend([if is_attached { "" } else { " " }, word]);
        }
        let text = text.replace("[__halofield_particle]", "").replace("self_.", "self.");
        text.replace('{', "{{").replace('}', "}}")
    };
    Ok(match name {
        "matches" => {
            let parse = |input: ParseStream| {
                let value: Expr = input.parse()?;
                input.parse::<Token![,]>()?;
                let pattern = Pat::parse_multi_with_leading_vert(input)?;
                let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>());
                let guard = guard.transpose()?.into_iter();
                input.parse::<Option<Token![,]>>()?;
                Ok(
                    parse_quote_spanned!(span=> match (#value) { #pattern #(if #guard)* => true, _ => false }),
                )
            };
            parse.parse2(tokens.clone())?
        }
        "assert" | "assert_eq" | "assert_ne" => match (name, &arguments_of(call)?[..]) {
            ("assert", [condition, message @ ..]) => failing(
                quote!(#condition),
                message,
                format!("assertion failed: {}", quoted(condition)),
            ),
            (_, [left, right, message @ ..]) => {
                let operator = if name == "assert_eq" { quote!(==) } else { quote!(!=) };
                let [one, other] = ["__left", "__right"].map(|name| Ident::new(name, span));
                let claim = format!("{} {operator} {}", quoted(left), quoted(right));
                let fallback =
                    format!("assertion failed: {claim}, with {{{one}:?}} and {{{other}:?}}");
                let check = failing(quote!(#one #operator #other), message, fallback);
                parse_quote_spanned!(span=> { let (#one, #other) = (#left, #right); #check })
            }
            _ => return Err(Error::new_spanned(call, "this assertion lacks an argument")),
        },
        _ => {
            let remedy = "there are `assert!`, `panic!`, `println!`, their kin and `matches!`";
            return refuse(&call.path, &format!("the macro `{name}!`"), remedy);
        }
    })
}

/// The `given` arguments of a format string, and then the variables that it names itself.
fn named_arguments(
    source: &LitStr,
    given: impl Iterator<Item = Expr>,
) -> Vec<(Option<Ident>, Expr)> {
    let mut all = Vec::from_iter(given.map(|argument| match argument {
        Expr::Assign(named) => (syn::parse2(named.left.to_token_stream()).ok(), *named.right),
        value => (None, value),
    }));
    let text = source.value().replace("{{", "");
    let names = text.split('{').skip(1).filter_map(|rest| rest.split([':', '}']).next());
    for name in names.filter(|name| *name == "self" || syn::parse_str::<Ident>(name).is_ok()) {
        let name = Ident::new(name.trim(), source.span());
        if !all.iter().any(|(known, _): &(Option<Ident>, _)| known.as_ref() == Some(&name)) {
            let value = if name == "self" { own_value(name.span()) } else { name.clone() };
            all.push((Some(name), syn::parse_quote!(#value)));
        }
    }
    all
}

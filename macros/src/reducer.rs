//! `reducer!`: an identity, and a join that runs on every back end.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, ExprClosure, Ident, Result, Token};

use crate::translate::{Owner, Translator, support};

pub(crate) struct Input {
    identity: Expr,
    join: ExprClosure,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> Result<Self> {
        let (identity, _, join) = (input.parse()?, input.parse::<Token![,]>()?, input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { identity, join })
    }
}

pub(crate) fn expand(Input { identity, mut join }: Input) -> Result<TokenStream> {
    if join.inputs.len() != 2 {
        let message = "a join takes two values: `reducer!(identity, |a, b| ...)`";
        return Err(Error::new_spanned(&join.inputs, message));
    }
    let mut translator = Translator::new(Owner::Join);
    let syntax = translator.closure("join", &mut join)?;
    let (declare_probes, probes) = translator.probes();
    let (declare_constants, constants) = translator.constants()?;
    let (support, description) = (support(), Ident::new("description", Span::mixed_site()));
    let ExprClosure { inputs, output, body, .. } = &join;
    Ok(quote! {{
        #declare_probes
        #declare_constants
        static __HALOFIELD_FUNCTION: #support::syntax::Function = #syntax;
        let #description = #support::Description::new(&__HALOFIELD_FUNCTION, #probes, #constants);
        #support::custom_reducer(#identity, #description, #[inline(always)] move |#inputs| #output { #body })
    }})
}

//! `particle_kernel!`: a kernel in which `p.name` is an attribute's cell at the kernel's own index.

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Error, ExprClosure, Ident, Pat, Result};

use crate::kernel::{self, Kind};

pub(crate) fn expand(closure: ExprClosure) -> Result<TokenStream> {
    let usage = "a particle kernel takes one plain name: `particle_kernel!(|p| p.position += ...)`";
    let particle = match Vec::from_iter(&closure.inputs)[..] {
        [Pat::Ident(name)] if name.mutability.is_none() => Some(name.ident.clone()),
        [Pat::Wild(_)] => None,
        _ => return Err(Error::new_spanned(&closure, usage)),
    };
    let (index, output) = (Ident::new("__halofield_particle", Span::mixed_site()), &closure.output);
    let mut body = closure.body.to_token_stream();
    if let Some(particle) = &particle {
        body = indexed(body, particle, &index)?;
    }
    let kernel = kernel::expand(syn::parse2(quote!(|#index| #output #body))?, Kind::Particles)?;
    let input = &closure.inputs[0];
    Ok(quote!(|#input| #kernel))
}

/// Puts `[index]` after each `particle.name`.
fn indexed(tokens: TokenStream, particle: &Ident, index: &Ident) -> Result<TokenStream> {
    let (tokens, mut changed) = (Vec::from_iter(tokens), TokenStream::new());
    for (position, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let mut inner =
                Group::new(group.delimiter(), indexed(group.stream(), particle, index)?);
            inner.set_span(group.span());
            changed.extend([inner]);
            continue;
        }
        changed.extend([token.clone()]);
        let is_particle = |at: usize| {
            matches!(&tokens[at], TokenTree::Ident(name) if name == particle)
                && !ends_with_member_dot(&tokens[..at])
        };
        let is_followed_by_member = ends_with_member_dot(&tokens[..tokens.len().min(position + 2)]);
        if is_particle(position) && !is_followed_by_member {
            let message = format!(
                "`{particle}` is the particle, which is used by its attributes alone, as in `{particle}.position`"
            );
            return Err(Error::new_spanned(token, message));
        }
        if position >= 2 && is_particle(position - 2) {
            let mut brackets = Group::new(Delimiter::Bracket, index.to_token_stream());
            brackets.set_span(token.span());
            changed.extend([brackets]);
        }
    }
    Ok(changed)
}

/// Whether the last token is a dot that is not part of `..`.
fn ends_with_member_dot(tokens: &[TokenTree]) -> bool {
    let dot = |token: &TokenTree| match token {
        TokenTree::Punct(mark) if mark.as_char() == '.' => Some(mark.spacing()),
        _ => None,
    };
    let mut last = tokens.iter().rev().map(dot);
    last.next() == Some(Some(Spacing::Alone)) && last.next() != Some(Some(Spacing::Joint))
}

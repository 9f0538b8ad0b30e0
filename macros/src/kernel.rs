//! `kernel!` and its siblings: captures, the body for the CPU, and the description.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ExprClosure, Ident, Result};

use crate::translate::{
    Access, Capture, Owner, Translator, balanced_tree, cursor, reopen, support,
};

/// What the body runs for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Indices,
    InPlace,
    Teams,
    Particles,
}

pub(crate) fn expand(mut closure: ExprClosure, kind: Kind) -> Result<TokenStream> {
    let for_teams = kind == Kind::Teams;
    let owner = if for_teams { Owner::TeamKernel } else { Owner::Kernel };
    let (most_inputs, usage) = match kind {
        Kind::Teams => {
            (1, "a team kernel takes one argument, its team: `team_kernel!(|team| ...)`")
        }
        Kind::InPlace => {
            (1, "this kernel takes one argument, its index: `in_place_kernel!(|i| ...)`")
        }
        _ => (2, "a kernel takes its index, and if wanted its progress: `kernel!(|i| ...)`"),
    };
    if !(1..=most_inputs).contains(&closure.inputs.len()) {
        return Err(Error::new_spanned(&closure, usage));
    }
    // How a capture is named in one place depends on whether another writes it.
    let mut first_reading = Translator::new(owner.clone());
    first_reading.is_for_particles = kind == Kind::Particles;
    first_reading.closure("kernel", &mut closure.clone())?;
    let mut translator = Translator::new(owner);
    translator.is_for_particles = kind == Kind::Particles;
    translator.written = first_reading.written_names();
    if kind == Kind::InPlace {
        translator.allow_rereads(first_reading);
    }
    let function = translator.closure("kernel", &mut closure)?;
    let (declare_probes, probes) = translator.probes();
    let has_lanes = translator.has_lanes();
    let even_ranges = std::mem::take(&mut translator.even_ranges);
    let captures = translator.into_captures()?;
    let is_written_id =
        |capture: &&Capture| capture.access() == Access::Written && capture.name.ends_with(".id");
    if let Some(id) = captures.iter().find(is_written_id).filter(|_| kind == Kind::Particles) {
        return Err(Error::new_spanned(&id.source, "a particle's id cannot change"));
    }

    let (support, cursor) = (support(), cursor());
    let [arguments, body] = ["arguments", "body"].map(|name| Ident::new(name, Span::mixed_site()));
    // A length is asked for before its array is borrowed.
    let lengths = captures.iter().filter(|capture| capture.is_length()).map(|capture| {
        let (held, source) = (capture.held(), &capture.source);
        quote!(let #held: usize = #source;)
    });
    // Updates are not among the reads that the loops for straying check.
    let for_cells = matches!(kind, Kind::Indices | Kind::InPlace);
    let may_stray = for_cells && captures.iter().all(|capture| capture.access() != Access::Updated);
    let strays =
        |capture: &Capture| may_stray && capture.may_stray && capture.access() == Access::Indexed;
    let is_gathered = |capture: &Capture| {
        strays(capture)
            || kind == Kind::Indices && capture.is_uneven && capture.access() == Access::Indexed
    };
    let is_output = |capture: &Capture| for_cells && capture.access() == Access::Written;
    let is_read = |capture: &Capture| kind == Kind::Indices && capture.access() == Access::Indexed;
    let take = captures.iter().map(|capture| {
        let (take, held) = (take(capture, for_teams, &arguments), capture.held());
        if strays(capture) { quote!(#take #arguments.may_stray(&#held);) } else { take }
    });
    let open = Vec::from_iter(captures.iter().map(|capture| match is_output(capture) {
        true => open_output(capture),
        false => open(capture, strays(capture)),
    }));
    let [straying, gathered, read, outputs] =
        [&strays as &dyn Fn(&Capture) -> bool, &is_gathered, &is_read, &is_output].map(
            |is_among| {
                let handles =
                    captures.iter().filter(|capture| is_among(capture)).map(Capture::held);
                balanced_tree(&Vec::from_iter(handles))
            },
        );
    let (count_turns, read) = match kind {
        Kind::Indices if !even_ranges.is_empty() => {
            let values = captures.iter().filter(|capture| capture.access() == Access::Value);
            let values = values.map(|capture| self::open(capture, false));
            let count = quote!({ #(#[allow(unused_variables)] #values)* #(#arguments.count_turns(#even_ranges);)* });
            (count, quote!((#read, #support::EvenLoops)))
        }
        _ => (quote!(), read),
    };
    let (marker, getters, prepare) = match kind {
        Kind::Indices => (quote!(Indices), vec![quote!(index), quote!(progress)], quote!()),
        Kind::InPlace => (quote!(InPlace), vec![quote!(index)], quote!()),
        Kind::Teams => {
            (quote!(Teams), vec![quote!(team)], quote!(#arguments.for_teams(#has_lanes);))
        }
        Kind::Particles => {
            (quote!(EachParticle), vec![quote!(index)], quote!(#arguments.for_particles();))
        }
    };
    let written = captures.iter().filter(|capture| capture.access() == Access::Written);
    let written: TokenStream = written.map(|capture| self::open(capture, false)).collect();
    let block = reopened(closure.body.to_token_stream(), &written);
    let (inputs, output) = (closure.inputs.iter(), &closure.output);
    let closed =
        captures.iter().filter(|capture| is_output(capture)).map(|capture| &capture.handle);
    let block = match &Vec::from_iter(closed)[..] {
        [] => block,
        closed => quote! {
            let #body = #support::run_body(#[inline(always)] || #output { #block });
            #(#support::Close::close(&*#closed);)*
            #body
        },
    };
    Ok(quote! {{
        #declare_probes
        #[allow(unused_mut)]
        let mut #arguments = #support::Arguments::default();
        #prepare
        #(#lengths)*
        #(#take)*
        #count_turns
        // The language has few iterators.
        #[allow(clippy::needless_range_loop)]
        let #body = #support::body(#[inline(always)] move |#[allow(unused_mut)] mut #cursor| #output {
            #(#open)*
            #(let #inputs = #cursor.#getters();)*
            #block
        });
        static __HALOFIELD_SITE: #support::Site = #support::Site::new(#function);
        // SAFETY: the site describes this body, whose handles come from these arguments.
        unsafe { #support::portable(#support::#marker, &__HALOFIELD_SITE, #probes, (#straying, #gathered, #read, #outputs), #arguments, #body) }
    }})
}

/// The statement that takes a capture from the surroundings.
fn take(capture: &Capture, for_teams: bool, arguments: &Ident) -> TokenStream {
    let Capture { source, name, is_constant, .. } = capture;
    let (span, support) = (Span::call_site().located_at(source.span()), support());
    let source = match source {
        _ if capture.is_length() => capture.held().into_token_stream(),
        syn::Expr::Unary(_) => quote_spanned!(span=> (#source)),
        _ => quote!(#source),
    };
    let handle = match capture.access() {
        _ if let Some(written) = &capture.rereads => {
            // SAFETY: only launches with an order take this kind of kernel.
            quote!(unsafe { #support::Reread::reread(&#written, &mut #arguments) })
        }
        Access::Value => quote_spanned!(span=> #arguments.value(#source, #is_constant)),
        Access::Combiner => quote_spanned!(span=> #arguments.combiner(#source)),
        Access::Indexed if *is_constant => quote_spanned! {span=>
            #source
                .__indexed_in_kernel(#name, true, &mut #arguments)
                .__with_table(#[inline(always)] || #support::Named(&#source).__table())
        },
        Access::Indexed => {
            quote_spanned!(span=> #source.__indexed_in_kernel(#name, false, &mut #arguments))
        }
        Access::Written if for_teams => {
            quote_spanned!(span=> #source.__written_by_team(#name, &mut #arguments))
        }
        Access::Written => {
            quote_spanned!(span=> #source.__written_in_kernel(#name, &mut #arguments))
        }
        Access::Updated => {
            quote_spanned!(span=> #source.__updated_in_kernel(#name, &mut #arguments))
        }
    };
    let held = capture.held();
    quote!(let #held = #handle;)
}

/// The statement that makes a capture usable for one index.
fn open(capture: &Capture, strays: bool) -> TokenStream {
    let (held, handle, support, cursor) = (capture.held(), &capture.handle, support(), cursor());
    let cursor = if strays { quote!(#cursor.straying()) } else { quote!(#cursor) };
    match capture.access() {
        Access::Value | Access::Combiner => quote!(let #handle = &#held;),
        Access::Indexed | Access::Written | Access::Updated => quote! {
            #[allow(unused_mut, unused_variables)]
            // SAFETY: the handle comes from the arguments of the launch that made the cursor.
            let mut #handle = unsafe { #support::Handle::open(&#held, #cursor) };
        },
    }
}

fn open_output(capture: &Capture) -> TokenStream {
    let (held, handle, support, cursor) = (capture.held(), &capture.handle, support(), cursor());
    let room = Ident::new("room", Span::mixed_site());
    quote! {
        let #room = &mut ::core::mem::MaybeUninit::uninit();
        #[allow(unused_mut, unused_variables)]
        // SAFETY: the handle comes from the arguments of the launch that made the cursor.
        let mut #handle = unsafe { #support::Written::open(&#held, &mut #cursor, #room) };
    }
}

/// Puts `open` at the start of each nested range's closure. That is `Fn`, so that it cannot change
/// the team's variables, and so to write an array it must open that anew.
fn reopened(tokens: TokenStream, open: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(name) if name == reopen() => open.clone(),
        TokenTree::Group(group) => {
            let mut filled = Group::new(group.delimiter(), reopened(group.stream(), open));
            filled.set_span(group.span());
            filled.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}

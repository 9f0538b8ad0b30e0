//! The methods of a kernel's team or progress, and where each may stand.
//!
//! Barriers are only ever reached by a team's own code, which all its threads run alike. So
//! nothing that passes these rules can hang.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Error, Expr, ExprMethodCall, Ident, Pat, RangeLimits, Result};

use super::capture::{Access, At};
use super::control::bare;
use super::own_index::Shifted;
use super::{Owner, Translator, node, refuse, reopen, support};

const PROGRESS: &[&str] =
    &["item", "total", "group_size", "batch", "batches", "active", "is_last_group"];

/// What is the same for all members of a team.
pub(super) const TEAM_FACTS: &[&str] =
    &["league_rank", "league_size", "team_size", "vector_length", "begin", "end"];

/// Who runs a piece of a team's code.
#[derive(Clone, Copy, PartialEq)]
enum Actor {
    Team,
    Thread,
    /// One lane, or one member in a section.
    One,
}

/// A nested range or a section.
pub(super) struct Region {
    pub(super) number: usize,
    actor: Actor,
    /// Variables with lower numbers are the same for all its members.
    pub(super) first_local: usize,
    /// How many names its index has; `None` for a section, which has one member.
    pub(super) index_parts: Option<usize>,
    /// The variables that are a part of its index, or that plus something common to all members.
    pub(super) shifted: HashMap<usize, Shifted>,
}

impl Translator {
    /// Translates `expr` if it is a method of the team or the progress, or of a nested range.
    pub(super) fn launch_method(&mut self, expr: &mut Expr) -> Result<Option<TokenStream>> {
        let Expr::MethodCall(call) = expr else { return Ok(None) };
        if let Expr::MethodCall(range) = &*call.receiver
            && self.scope.is_launch(&range.receiver)
            && !range.args.is_empty()
            && level(&range.method).is_some()
        {
            return self.nested_range(call).map(Some);
        }
        if !self.scope.is_launch(&call.receiver) {
            return Ok(None);
        }
        self.resolve_launch(&mut call.receiver);
        let name = call.method.to_string();
        let for_teams = self.owner == Owner::TeamKernel;
        let plain = if for_teams { TEAM_FACTS } else { PROGRESS };
        match (name.as_str(), call.args.len()) {
            (name, 0) if plain.contains(&name) => {}
            _ if !for_teams => {
                return refuse(
                    &call.method,
                    &format!("the method `{name}`"),
                    &format!("the progress has {}", PROGRESS.join(", ")),
                );
            }
            ("team_rank", 0) if self.regions.is_empty() => {
                let message = "a team's body runs once for the whole team; only inside `team.threads(...)` is there a rank";
                return Err(Error::new_spanned(call, message));
            }
            ("team_rank", 0) => {}
            ("barrier", 0) => self.must_be_run_by(Actor::Team, call)?,
            ("once" | "once_per_thread", 1) | ("broadcast", 2) => {
                return self.section(call).map(Some);
            }
            _ => {
                let remedy = "a nested range goes on with `.for_each`, `.reduce` or `.scan`";
                return refuse(
                    &call.method,
                    &format!("this use of `{name}`"),
                    if level(&call.method).is_some() { remedy } else { "" },
                );
            }
        }
        Ok(Some(node(quote!(Ask(#name)))))
    }

    fn resolve_launch(&self, receiver: &mut Expr) {
        if let Expr::Path(path) = bare(receiver) {
            self.scope.resolve(&mut path.path.segments[0].ident);
        }
    }

    fn must_be_run_by(&self, actor: Actor, call: &ExprMethodCall) -> Result<()> {
        let name = &call.method;
        let message = if self.owner != Owner::TeamKernel {
            format!("`{name}` needs a team; use `team_kernel!`")
        } else if self.is_in_operand {
            format!(
                "`{name}` cannot stand in an index or a method's argument; give its value a name with `let`"
            )
        } else if self.regions.last().map_or(Actor::Team, |region| region.actor) == actor {
            return Ok(());
        } else if actor == Actor::Team {
            format!(
                "`{name}` waits for the whole team, so inside a nested range or a section it would hang"
            )
        } else {
            format!(
                "`{name}` belongs to one thread, so it must be directly inside `team.threads(...)`"
            )
        };
        Err(Error::new_spanned(name, message))
    }

    fn enter_region(&mut self, actor: Actor) {
        self.regions_made += 1;
        let (number, first_local) = (self.regions_made, self.scope.locals_made);
        self.regions.push(Region {
            number,
            actor,
            first_local,
            index_parts: None,
            shifted: HashMap::new(),
        });
    }

    fn section(&mut self, call: &mut ExprMethodCall) -> Result<TokenStream> {
        self.must_be_run_by(
            if call.method == "once_per_thread" { Actor::Thread } else { Actor::Team },
            call,
        )?;
        let mut rank = quote!(None);
        if call.args.len() == 2 {
            let value = self.expression(&mut call.args[0])?;
            rank = quote!(Some(&#value));
        }
        self.enter_region(Actor::One);
        let last = call.args.len() - 1;
        let (_, body) = self.member_closure(&mut call.args[last], 0)?;
        self.regions.pop();
        Ok(node(quote!(Once { rank: ::core::option::Option::#rank, body: &#body })))
    }

    fn nested_range(&mut self, call: &mut ExprMethodCall) -> Result<TokenStream> {
        let Expr::MethodCall(range) = &mut *call.receiver else { unreachable!() };
        let Some((level, outer, inner)) = level(&range.method) else { unreachable!() };
        self.must_be_run_by(outer, range)?;
        self.resolve_launch(&mut range.receiver);
        self.has_lanes |= inner == Actor::One;
        let Expr::Range(syn::ExprRange {
            start: Some(begin),
            end: Some(end),
            limits: RangeLimits::HalfOpen(_),
            ..
        }) = bare(&mut range.args[0])
        else {
            return refuse(
                &range.args,
                "this range",
                "write `begin..end`, of integers, arrays or indices",
            );
        };
        let (begin, end) = (self.expression(begin)?, self.expression(end)?);

        let mut combiner = quote!(None);
        match (call.method.to_string().as_str(), call.args.len()) {
            ("for_each", 1) => {}
            ("reduce", 2) | ("scan", 3) => {
                self.refuse_locals(call.args[0].to_token_stream(), &mut Vec::new())?;
                let capture = self.captures.len();
                self.capture(&mut call.args[0], Access::Combiner, At::default());
                combiner = quote!(Some(#capture));
            }
            _ => {
                let remedy = "use `.for_each(|j| ...)`, `.reduce(reducer, |j| ...)` or `.scan(reducer, |j| ..., |j, before| ...)`";
                return refuse(&call.method, "this method of a nested range", remedy);
            }
        }
        self.enter_region(inner);
        let (support, mut stages) = (support(), Vec::new());
        let first_closure = usize::from(call.args.len() > 1);
        for (stage, closure) in call.args.iter_mut().skip(first_closure).enumerate() {
            let (parameters, body) = self.member_closure(closure, stage + 1)?;
            stages.push(
                quote!(#support::syntax::Closure { parameters: &[#(#parameters),*], body: #body }),
            );
        }
        self.regions.pop();
        let level = Ident::new(level, Span::call_site());
        Ok(node(quote!(Nested {
            level: #support::syntax::Level::#level,
            bounds: [&#begin, &#end],
            combiner: ::core::option::Option::#combiner,
            stages: &[#(#stages),*],
        })))
    }

    /// A reducer is made before the kernel runs, so a name in it would not mean the kernel's
    /// variable. `own` collects the names that its join declares.
    fn refuse_locals(&self, tokens: TokenStream, own: &mut Vec<Ident>) -> Result<()> {
        let (mut bars, mut is_declaring, mut is_member) = (0, false, false);
        for token in tokens {
            match &token {
                TokenTree::Punct(mark) if mark.as_char() == '|' => bars += 1,
                TokenTree::Punct(mark) if mark.as_char() == '=' => is_declaring = false,
                TokenTree::Ident(name) if name == "let" || name == "for" || name == "in" => {
                    is_declaring = name != "in"
                }
                TokenTree::Ident(name) if bars == 1 || is_declaring => own.push(name.clone()),
                TokenTree::Ident(name)
                    if self.scope.is_local(name) && !own.contains(name) && !is_member =>
                {
                    let message = "a reducer is made before the kernel runs, so it cannot use the kernel's variables";
                    return Err(Error::new_spanned(name, message));
                }
                TokenTree::Group(group) => self.refuse_locals(group.stream(), own)?,
                _ => {}
            }
            is_member = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '.');
        }
        Ok(())
    }

    /// The parameters and the body of a closure that the members of the innermost region run.
    fn member_closure(
        &mut self,
        expr: &mut Expr,
        inputs: usize,
    ) -> Result<(Vec<TokenStream>, TokenStream)> {
        let closure = match bare(expr) {
            Expr::Closure(closure)
                if closure.inputs.len() == inputs && closure.capture.is_none() =>
            {
                closure
            }
            other => {
                let shape = ["`|| ...`", "`|j| ...`", "`|j, before| ...`"][inputs];
                return Err(Error::new_spanned(
                    other,
                    format!("expected a closure of the form {shape}"),
                ));
            }
        };
        let (label, outside) = self.scope.enter_closure();
        let parameters = self.parameters(&mut closure.inputs)?;
        if let Some(index) = closure.inputs.first() {
            self.name_index(index)?;
        }
        let body = self.expression(&mut closure.body)?;
        self.scope.leave_closure(outside);
        let (reopen, rust) = (reopen(), closure.body.to_token_stream());
        *closure.body = Expr::Verbatim(quote!({ #reopen #rust }));
        closure.attrs.push(syn::parse_quote!(#[inline(always)]));
        Ok((parameters, node(quote!(Labelled(#label, &#body)))))
    }

    fn name_index(&mut self, mut pattern: &Pat) -> Result<()> {
        while let Pat::Type(typed) = pattern {
            pattern = &typed.pat;
        }
        let parts = match pattern {
            Pat::Slice(parts) => {
                parts.elems.iter().map(|part| self.scope.fixed_name(part)).collect::<Result<_>>()?
            }
            _ => vec![self.scope.fixed_name(pattern)?],
        };
        let Some(region) = self.regions.last_mut() else { return Ok(()) };
        region.index_parts = Some(parts.len());
        for (part, local) in parts.iter().enumerate() {
            let shifted = Shifted { part, form: format!("#{part}/{}", parts.len()) };
            region.shifted.extend(local.map(|local| (local, shifted)));
        }
        Ok(())
    }
}

/// A nested range's name in the description, who starts it, and who runs its body.
fn level(method: &Ident) -> Option<(&'static str, Actor, Actor)> {
    match method.to_string().as_str() {
        "threads" => Some(("Threads", Actor::Team, Actor::Thread)),
        "lanes" => Some(("Lanes", Actor::Thread, Actor::One)),
        "threads_and_lanes" => Some(("ThreadsAndLanes", Actor::Team, Actor::One)),
        _ => None,
    }
}

//! Blocks, branches and loops.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Block, Error, Expr, RangeLimits, Result, Stmt};

use super::capture::is_named_like_a_constant;
use super::expression::{number, ungroup};
use super::own_index::peeled;
use super::{Access, Owner, Translator, cursor, generated_at, node, refuse, support, unit};

impl Translator {
    pub(super) fn block(&mut self, block: &mut Block) -> Result<TokenStream> {
        let mark = self.scope.mark();
        let mut statements = Vec::new();
        for statement in &mut block.stmts {
            statements.push(self.statement(statement)?);
        }
        if let Some(Stmt::Expr(_, Some(_))) = block.stmts.last() {
            statements.push(unit());
        }
        self.scope.forget_since(mark);
        Ok(node(quote!(Block(&[#(#statements),*]))))
    }

    fn statement(&mut self, statement: &mut Stmt) -> Result<TokenStream> {
        if let Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) = statement.clone() {
            *statement = Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs, mac }), semi_token);
        }
        match statement {
            // A method whose value is not used is there to change its receiver.
            Stmt::Expr(call @ Expr::MethodCall(_), Some(_)) => self.method(call, Access::Written),
            Stmt::Expr(expr, _) => self.expression(expr),
            Stmt::Local(local) => match &mut local.init {
                Some(init) if init.diverge.is_none() => {
                    let alias = self.shifted_index(&init.expr);
                    let uses = self.mark();
                    let (value, first) = (self.expression(&mut init.expr)?, self.scope.locals_made);
                    let pattern = self.pattern(&mut local.pat, None)?;
                    self.note_definition(first, uses);
                    self.note_alias(&local.pat, alias);
                    Ok(node(quote!(Let(#pattern, &#value))))
                }
                Some(_) => refuse(local, "`let ... else`", "use `if`"),
                None => {
                    let first = self.scope.locals_made;
                    self.pattern(&mut local.pat, None)?;
                    let end = self.scope.locals_made;
                    self.late_variables.extend(first..end);
                    Ok(node(quote!(Declare(#first..#end))))
                }
            },
            Stmt::Item(item) => refuse(item, "an item", "move it outside"),
            Stmt::Macro(_) => unreachable!("it has become an expression"),
        }
    }

    pub(super) fn control(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        Ok(node(match expr {
            Expr::Block(block) => {
                let label = self.scope.enter(block.label.as_ref(), false);
                let body = self.block(&mut block.block)?;
                self.scope.leave();
                match block.label {
                    Some(_) => quote!(Labelled(#label, &#body)),
                    None => return Ok(body),
                }
            }
            Expr::If(syn::ExprIf { cond, then_branch, else_branch, .. })
                if let Expr::Let(syn::ExprLet { pat, expr: value, .. }) = &**cond =>
            {
                let otherwise =
                    else_branch.as_ref().map_or(quote!({}), |(_, other)| quote!(#other));
                *expr = syn::parse_quote_spanned! {generated_at(cond)=>
                    match #value { #pat => #then_branch, #[allow(unreachable_patterns)] _ => #otherwise }
                };
                return self.matching(expr);
            }
            Expr::If(branch) => {
                let condition = self.expression(&mut branch.cond)?;
                let (then, otherwise) = match &mut branch.else_branch {
                    Some((_, otherwise)) => (
                        self.in_arm(|this| this.block(&mut branch.then_branch))?,
                        self.in_arm(|this| this.expression(otherwise))?,
                    ),
                    None => (self.block(&mut branch.then_branch)?, super::unit()),
                };
                quote!(If(&#condition, &#then, &#otherwise))
            }
            Expr::Loop(endless) => {
                let label = self.scope.enter(endless.label.as_ref(), true);
                let body = self.loop_body(label, &mut endless.body)?;
                quote!(Loop { label: #label, body: &#body })
            }
            Expr::While(repeat) => {
                let label = self.scope.enter(repeat.label.as_ref(), true);
                let condition = self.expression(&mut repeat.cond)?;
                let (body, unit) = (self.loop_body(label, &mut repeat.body)?, unit());
                let stop = node(quote!(Break(#label, &#unit)));
                let turn = node(quote!(If(&#condition, &#body, &#stop)));
                quote!(Loop { label: #label, body: &#turn })
            }
            Expr::ForLoop(repeat) => {
                let turns = self.constant_turns(repeat);
                let is_even = self.has_even_turns(repeat);
                self.variable_loops +=
                    usize::from(!self.has_bounds(&repeat.expr, Self::looks_constant));
                let variable_loops = self.variable_loops;
                let uses = self.mark();
                let (items, mark) = (self.items(&mut repeat.expr)?, self.scope.mark());
                let first = self.scope.locals_made;
                let pattern = self.pattern(&mut repeat.pat, None)?;
                self.note_definition(first, uses);
                let label = self.scope.enter(repeat.label.as_ref(), true);
                let body = self.loop_body(label, &mut repeat.body)?;
                self.scope.forget_since(mark);
                let syn::ExprForLoop { pat, expr: range, body: block, for_token, .. } = repeat;
                let (span, support, cursor) = (generated_at(for_token), support(), cursor());
                let turn = quote_spanned!(span=> #[inline(always)] |#pat| #block);
                if let Some(turns) = turns {
                    let [items, body] = ["items", "body"]
                        .map(|name| syn::Ident::new(name, proc_macro2::Span::mixed_site()));
                    let unrolled = |most: TokenStream| quote_spanned!(span=> #support::builtin::for_constant::<#most, _, _>(#items, #[inline(always)] || #turns, #body));
                    let [short, long] = [quote!(3), quote!(32)].map(unrolled);
                    // Only a branch that stands here is dropped before the body is inlined for each turn.
                    *expr = Expr::Verbatim(quote_spanned!(span=> {
                        let #items = #range;
                        let #body = #support::builtin::turn_of(&#items, #turn);
                        if #turns <= 3 { #short } else { #long }
                    }));
                } else if is_even && self.variable_loops == variable_loops {
                    self.even_ranges.push(range.to_token_stream());
                    *expr = Expr::Verbatim(
                        quote_spanned!(span=> { #support::builtin::for_few(#range, #cursor.has_few_turns(), #turn) }),
                    );
                }
                quote!(For { label: #label, pattern: #pattern, items: #items, body: &#body })
            }
            Expr::Break(exit) => {
                let label = self.scope.target(&mut exit.label).ok_or_else(|| no_loop(exit))?;
                let value = self.optional(exit.expr.as_mut())?;
                quote!(Break(#label, &#value))
            }
            Expr::Continue(exit) => {
                let label = self.scope.target(&mut exit.label).ok_or_else(|| no_loop(exit))? + 1;
                let unit = unit();
                quote!(Break(#label, &#unit))
            }
            Expr::Return(exit) => {
                let value = self.optional(exit.expr.as_mut())?;
                let label = self.scope.return_label;
                quote!(Break(#label, &#value))
            }
            Expr::Match(_) => return self.matching(expr),
            Expr::Let(_) => return refuse(expr, "`let` in this condition", "use `match`"),
            // The rules against races go by where an array is named, and not by where that code runs.
            Expr::Closure(_) if self.owner == Owner::TeamKernel => {
                let message = "a team cannot keep a closure; write a `#[kernel_fn]`";
                return Err(Error::new_spanned(expr, message));
            }
            Expr::Closure(_) => {
                let (span, support) = (generated_at(expr), support());
                let described = self.local_closure(expr)?;
                *expr = Expr::Verbatim(quote_spanned!(span=> #support::builtin::closure(#expr)));
                return Ok(described);
            }
            Expr::Macro(_) => return self.macro_call(expr),
            Expr::Unsafe(_) => return refuse(expr, "`unsafe`", ""),
            _ => return refuse(expr, "this kind of expression", ""),
        }))
    }

    /// The turns of an innermost loop whose bounds look constant, if a closure can be its body.
    fn constant_turns(&self, repeat: &mut syn::ExprForLoop) -> Option<TokenStream> {
        let Expr::Range(range) = bare(&mut repeat.expr) else { return None };
        let (RangeLimits::HalfOpen(_), Some(begin), Some(end)) =
            (range.limits, &range.start, &range.end)
        else {
            return None;
        };
        let suits = self.looks_constant(begin)
            && self.looks_constant(end)
            && self.owner != Owner::TeamKernel;
        let turns = quote!(((#end) as i128 - (#begin) as i128));
        (suits && self.may_be_closure(repeat, &["for"])).then_some(turns)
    }

    /// Whether a kernel's loop has as many turns for every index, which its launch can count.
    fn has_even_turns(&self, repeat: &syn::ExprForLoop) -> bool {
        self.owner == Owner::Kernel
            && self.has_bounds(&repeat.expr, Self::is_captured_number)
            && !self.has_bounds(&repeat.expr, Self::looks_constant)
            && self.may_be_closure(repeat, &[])
    }

    fn has_bounds(&self, items: &Expr, suits: fn(&Self, &Expr) -> bool) -> bool {
        matches!(peeled(items), Expr::Range(syn::ExprRange { start: Some(begin), end: Some(end), .. })
            if suits(self, begin) && suits(self, end))
    }

    fn is_captured_number(&self, bound: &Expr) -> bool {
        match peeled(bound) {
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr: inner, .. }) => {
                self.is_captured_number(inner)
            }
            bound => number(bound).is_some() || self.is_outside(bound),
        }
    }

    /// Whether a closure can be the loop's body, and that has none of the `keywords`.
    fn may_be_closure(&self, repeat: &syn::ExprForLoop, keywords: &[&str]) -> bool {
        !self.late_variables.iter().any(|&local| self.scope.is_visible(local))
            && (repeat.label.is_none() && repeat.attrs.is_empty())
            && !needs_its_loop(repeat.body.to_token_stream(), keywords)
    }

    fn looks_constant(&self, bound: &Expr) -> bool {
        match bound {
            Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Group(syn::ExprGroup { expr: inner, .. })
            | Expr::Cast(syn::ExprCast { expr: inner, .. }) => self.looks_constant(inner),
            Expr::Binary(sum) => self.looks_constant(&sum.left) && self.looks_constant(&sum.right),
            Expr::MethodCall(call) => call.method == "len" && self.looks_constant(&call.receiver),
            _ => {
                number(bound).is_some() || is_named_like_a_constant(bound) && self.is_outside(bound)
            }
        }
    }

    fn optional(&mut self, expr: Option<&mut Box<Expr>>) -> Result<TokenStream> {
        expr.map_or(Ok(unit()), |expr| self.expression(expr))
    }

    /// One turn of the loop that was entered last, which `continue` leaves.
    fn loop_body(&mut self, label: usize, body: &mut Block) -> Result<TokenStream> {
        let (body, turn) = (self.block(body)?, label + 1);
        self.scope.leave();
        Ok(node(quote!(Labelled(#turn, &#body))))
    }

    pub(super) fn items(&mut self, items: &mut Expr) -> Result<TokenStream> {
        let support = support();
        let (mut step, mut reversed) = (quote!(None), false);
        let mut inner = bare(items);
        let has_step = is_call(inner, "step_by", 1);
        if has_step {
            let Expr::MethodCall(call) = inner else { unreachable!() };
            let cells = self.expression(&mut call.args[0])?;
            step = quote!(Some(&#cells));
            inner = bare(&mut call.receiver);
        }
        if is_call(inner, "rev", 0) {
            let Expr::MethodCall(call) = inner else { unreachable!() };
            reversed = true;
            inner = bare(&mut call.receiver);
        }
        let variant = match inner {
            Expr::Range(syn::ExprRange { start: Some(begin), end: Some(end), limits, .. }) => {
                let inclusive = matches!(limits, RangeLimits::Closed(_));
                let (begin, end) = (self.expression(begin)?, self.expression(end)?);
                quote!(Range {
                    begin: &#begin,
                    end: &#end,
                    inclusive: #inclusive,
                    reversed: #reversed,
                    step: ::core::option::Option::#step,
                })
            }
            Expr::MethodCall(call)
                if ["threads", "lanes", "threads_and_lanes"]
                    .iter()
                    .any(|name| call.method == name) =>
            {
                return refuse(inner, "`for` over a team's range", "write `.for_each(|j| ...)`");
            }
            Expr::MethodCall(call) if call.method == "iter" && !reversed && !has_step => {
                let array = self.expression(&mut call.receiver)?;
                let (span, receiver) = (generated_at(call), &call.receiver);
                *items =
                    Expr::Verbatim(quote_spanned!(span=> #support::builtin::items(&(#receiver))));
                quote!(Array(&#array))
            }
            Expr::Range(_) | Expr::MethodCall(_) => {
                let remedy = "loop over an array, its `.iter()`, `a..b` or `a..=b`, with `.rev()` and then `.step_by(n)` if needed";
                return refuse(inner, "this iterator", remedy);
            }
            array => {
                let array = self.expression(array)?;
                quote!(Array(&#array))
            }
        };
        name_the_iterator_trait(items);
        Ok(quote!(#support::syntax::Items::#variant))
    }
}

/// On a range that is no iterator, `rev` and `step_by` could be a user's own methods.
fn name_the_iterator_trait(items: &mut Expr) {
    if let Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. }) = bare(items) {
        name_the_iterator_trait(receiver);
        let receiver = bare(receiver);
        *items = Expr::Verbatim(quote!(::core::iter::Iterator::#method(#receiver, #args)));
    }
}

/// Whether a body has one of the `keywords`, an open loop or a jump, or may keep a reference for later turns, which a closure cannot.
fn needs_its_loop(body: TokenStream, keywords: &[&str]) -> bool {
    let mut follows_assignment = false;
    body.into_iter().any(|token| {
        let is_mark = |wanted| matches!(&token, TokenTree::Punct(mark) if mark.as_char() == wanted);
        let keeps_reference =
            std::mem::replace(&mut follows_assignment, is_mark('=')) && is_mark('&');
        let jumps = ["while", "loop", "break", "continue", "return"];
        match &token {
            TokenTree::Ident(word) => keywords.iter().chain(&jumps).any(|known| word == known),
            TokenTree::Group(group) => needs_its_loop(group.stream(), keywords),
            _ => keeps_reference,
        }
    })
}

fn no_loop(exit: &impl ToTokens) -> Error {
    Error::new_spanned(exit, "there is no such loop inside the kernel")
}

pub(super) fn is_call(expr: &Expr, method: &str, arguments: usize) -> bool {
    matches!(expr, Expr::MethodCall(call) if call.method == method && call.args.len() == arguments)
}

/// The expression inside any parentheses.
pub(super) fn bare(expr: &mut Expr) -> &mut Expr {
    ungroup(expr);
    match expr {
        Expr::Paren(inner) => bare(&mut inner.expr),
        _ => expr,
    }
}

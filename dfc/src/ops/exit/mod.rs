//! `exit`: a sink whose events wait in a queue, from which the caller takes them as an iterator.

use super::parameters::Parameters;
use crate::ir::{Body, Code, Function, Graph, Input, Name, Program, State, StreamedExit, Uses};
use crate::prelude::*;
use crate::resolve::{Op, Resolver};
use crate::syntax::ast;

#[derive(Default)]
pub struct Exits(Option<Exit>);

struct Exit {
    name: Name,
    function: FunctionId,
    state: StateId,
    /// The type of one event.
    item: TokenStream,
    /// The type that has the function.
    holder: Option<Ident>,
    /// Whether the flow is async, so that its events are a stream.
    is_streamed: bool,
}

impl Op for Exits {
    fn extend_node(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<()> {
        if !node.is_exit {
            return Some(());
        }
        let name = &node.name;
        function.fields().for_each(|field| resolver.must_own(field, "an exit"));
        if function.entry().is_some() || function.error.is_some() {
            return resolver
                .problems
                .refuse(error!(name.span, "`{name}` is an exit, so it can neither start events nor fail"));
        }
        function.body = Body::Builtin(TokenStream::new());
        if resolver.program.parts.is_unused(&name.text) {
            return Some(());
        }
        if let Some(first) = &self.0 {
            let diagnostic =
                error!(name.span, "a flow has at most one exit").label(first.name.span, "this is the first");
            return resolver.problems.refuse(diagnostic.help("send both kinds of event to one exit, as an enum"));
        }
        let item = or_unit(function.fields().map(|field| &field.ty));
        let table = State::table(
            name.clone(),
            quote!(@ExitQueue<#item>),
            quote!(@ExitQueue::new()),
            "gives its events in order",
        );
        let (heap, contents) = (Some("keeps events for the caller"), function.fields().cloned().collect());
        let state = resolver.program.states.push(State { heap, contents, part: Some("an exit".into()), ..table });
        function.inputs.push(Input::State(state, name.span));
        function.descriptor.details.push("exit".to_owned());
        function.descriptor.declaration = Some(format!(
            "fn {}(&mut self) -> impl Iterator<Item = Result<{}, RunError>>",
            method(name),
            rust::type_text(&syn::parse_quote!(#item))
        ));
        self.0 = Some(Exit {
            name: name.clone(),
            function: resolver.program.functions.next_idx(),
            state,
            item,
            holder: None,
            is_streamed: false,
        });
        Some(())
    }

    fn lower(&mut self, graph: &mut Graph, _: &mut Problems) {
        let Some(exit) = self.0.take() else { return };
        let holder = graph.program.words.fresh_type(&exit.name, "Exit");
        graph.program.functions[exit.function].body = Body::Builtin(quote!(#holder::keep));
        let is_streamed = graph.async_node().is_some();
        if is_streamed {
            let method = format_ident!("stream_{}", rust::snake_case(&exit.name.text));
            let (docs, state, item) = (summary(&exit.name), exit.state, exit.item.clone());
            let declaration = format!(
                "fn {method}(&mut self) -> impl Stream<Item = Result<{}, RunError>>",
                rust::type_text(&syn::parse_quote!(#item))
            );
            graph.program.functions[exit.function].descriptor.declaration = Some(declaration);
            graph.waits.exit = Some(StreamedExit { method, docs, state, item });
        }
        graph.code.push(Box::new(Exit { holder: Some(holder), is_streamed, ..exit }));
    }
}

fn method(name: &Name) -> String {
    format!("iter_{}", rust::snake_case(&name.text))
}

fn summary(name: &Name) -> TokenStream {
    docs::line(&format!("Returns the events that reach the exit `{name}`, running the flow only as they are taken."))
}

impl Code for Exit {
    fn cost(&self) -> (&Name, usize) {
        (&self.name, 32 << 10)
    }

    fn items(&self, program: &Program, _: &Uses) -> TokenStream {
        let (holder, function) = (&self.holder, &program.functions[self.function]);
        let parameters = Parameters::new(program, function.fields());
        let item = or_unit(parameters.locals());
        let keep = parameters.define(function, Some(&program.states[self.state].ty), &quote!(@table.push(#item);));
        quote!(struct #holder; impl #holder { #keep })
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        let (method, table, item) = (identifier(&method(&self.name)), table(self.state), &self.item);
        let docs = summary(&self.name);
        if self.is_streamed {
            return TokenStream::new();
        }
        quote! {
            #docs
            #[inline]
            pub fn #method(&mut self) -> @Outputs<'_, Self, #item> {
                @Outputs::new(self, |@flow, @outflow| @outflow.next(@flow, |@flow| @flow.tables.#table.pop(), Self::step))
            }
        }
    }

    fn replaces_run(&self) -> Option<&Name> {
        Some(&self.name)
    }
}

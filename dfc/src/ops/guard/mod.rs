//! Guards. Each becomes a state whose keys are claimed, and a node that takes some is called through a wrapper.

mod code;
mod declare;
mod uses;

use self::code::Wrapper;
use self::declare::{Declared, Guard};
pub use self::uses::can_convert;
use self::uses::{GuardUse, refusal};
use super::parameters::detail;
use crate::ir::{Function, Graph, Input, Taking};
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles};
use crate::syntax::ast;

#[derive(Default)]
pub struct Guards {
    declared: Declared,
    uses: Vec<(FunctionId, Span, Vec<GuardUse>)>,
}

impl Op for Guards {
    fn before_nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File) {
        self.declared.declare(resolver, &file.guards, &file.shares);
        let find = |name: &str| Some(&self.declared.all[*self.declared.by_name.get(name)?]);
        for external in &file.externals {
            let ast::External::Guard(written) = external else { continue };
            resolver.check_external(&written.name, "guard", |resolver| {
                let real = find(&written.name.text)?;
                let differs = Guard::read(resolver, written).is_some_and(|guard| !real.is_like(&guard));
                Some(differs.then(|| (real.name.span, format!("this is `{}`", real.describe()))))
            });
        }
        resolver.give_guards_to_pointers(&file.nodes, &|name| Some(find(name)?.value.clone()));
    }

    fn extend_node(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<()> {
        if node.guards.is_empty() {
            return Some(());
        }
        let uses = self.declared.uses(resolver, node, function)?;
        if GuardUse::can_refuse(&uses) {
            function.error = Some(refusal(resolver, node, function.error.take()));
        }
        for (earlier, (it, written)) in uses.iter().zip(&node.guards).enumerate() {
            let ty = parameter_type(
                written.generic_value.as_ref().map_or(&self.declared.all[it.guard].value.syntax, |it| &it.value),
                it,
            );
            function.inputs.insert(it.position + earlier, Input::Claimed(it.view.local().into(), ty));
        }
        let names = uses.iter().map(|it| &*self.declared.all[it.guard].name.text);
        function.descriptor.details.extend(detail("guard", names));
        self.uses.push((resolver.program.functions.next_idx(), node.name.span, uses));
        Some(())
    }

    fn after_nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, _: &Roles<'_>) {
        self.declared.rank(resolver, &file.precedences);
    }

    fn lower(&mut self, graph: &mut Graph, _: &mut Problems) {
        let guards = Rc::new(std::mem::take(&mut self.declared.all));
        let is_live: HashSet<FunctionId> =
            graph.live().iter().filter_map(|&vertex| graph.function_id(vertex)).collect();
        // A later built-in may have refused the node, and then its id went to another.
        self.uses.retain(|&(id, span, _)| graph.program.functions.get(id).is_some_and(|it| it.name.span == span));
        for (id, _, uses) in self.uses.drain(..).filter(|(id, ..)| is_live.contains(id)) {
            let function = &mut graph.program.functions[id];
            let (node, name) = (function.name.clone(), graph.program.words.fresh_type(&function.name, "Guards"));
            let wrapper = Wrapper { node, name, function: id, uses, guards: guards.clone() };
            function.descriptor.claims = Some(wrapper.descriptor(function));
            graph.code.push(Box::new(wrapper));
        }
    }
}

/// The type in which a node's method gets a guard.
fn parameter_type(value: &syn::Type, it: &GuardUse) -> TokenStream {
    let ty = match it.taking {
        Taking::Write => quote!(&mut @Option<#value>),
        Taking::Read | Taking::Look => quote!(@Option<&#value>),
        Taking::Item => quote!(&mut #value),
    };
    if it.condition.is_some() { quote!(@Option<#ty>) } else { ty }
}

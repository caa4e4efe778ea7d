//! The steps of a routine, and how its variables are passed.

use super::context::{Context, End, Label, OpenMerge};
use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::ir::{Access, Field, Ty};
use crate::plan::{Argument, Handover, MergedField, SlotId, Step};
use crate::prelude::*;
use crate::rust::tuple;

impl Emitter<'_> {
    pub fn block(self, steps: &[Step], context: Context<'_>) -> TokenStream {
        if let ([earlier @ .., Step::Fire(fire), Step::Arrive { vertex, values }], Some(merge)) =
            (steps, context.merges)
            && context.end == End::Gives(*vertex)
            && let [only] = merge.made(values).collect_vec()[..]
            && let Some(call) = self.as_value(fire, only)
        {
            let earlier = self.steps_before(earlier, &steps[earlier.len()], context);
            return quote!(#earlier #call);
        }
        let mut code = TokenStream::new();
        if let [earlier @ .., last] = steps {
            code.extend(self.steps_before(earlier, last, context));
            code.extend(self.step(last, context, context.end == End::Falls));
        }
        if context.end != End::Falls && !matches!(steps.last(), Some(Step::Arrive { .. } | Step::Choose { .. })) {
            code.extend(context.leave());
        }
        code
    }

    /// Steps that more code for the same event follows.
    pub fn leading_steps(self, steps: &[Step], context: Context<'_>) -> TokenStream {
        steps.iter().map(|step| self.step(step, context, false)).collect()
    }

    /// The same before `last`. After each step that can end the run, the event leaves if it has.
    fn steps_before(self, steps: &[Step], last: &Step, context: Context<'_>) -> TokenStream {
        let pairs = steps.iter().zip(steps.iter().skip(1).chain([last]));
        let code = pairs.flat_map(|(step, next)| {
            [Some(self.step(step, context, false)), self.leave_if_halted(step, next, context)]
        });
        code.flatten().collect()
    }

    /// `is_final` if the event ends by itself after this step.
    fn step(self, step: &Step, context: Context<'_>, is_final: bool) -> TokenStream {
        let name = |id: VariableId| &self.names.variables[id];
        match step {
            Step::Copy { from, to } => {
                let (binding, ty) = (self.binding(*to), &self.plan.variables[*to].ty);
                let copy = self.argument(Argument { variable: *from, access: Access::Value, is_kept: true }, ty);
                let name = name(*to);
                if self.plan.declared_at_fork.contains_key(to) {
                    quote!(#name = #copy;)
                } else {
                    quote!(let #binding = #copy;)
                }
            }
            Step::Release(variable) => {
                let variable = name(*variable);
                quote!(::core::mem::drop(#variable);)
            }
            Step::Fire(fire) => self.fire(fire, context, is_final),
            Step::Choose { vertex, arms } => self.choose(*vertex, arms, context),
            Step::Branch(steps) => {
                let label = context.label("branch", false);
                let body = self.block(steps, context.under(&label));
                let declaration = label.declaration();
                if declaration.is_none() && binds_nothing(steps) { body } else { quote!(#declaration { #body }) }
            }
            Step::Merge { vertex, body, fields } => self.merge(*vertex, body, fields, context),
            Step::Arrive { vertex, values } => self.arrive(*vertex, values, context),
            Step::Call { routine, arguments } => {
                let fields = arguments.iter().zip(&self.plan.routines[*routine].parameters);
                let call =
                    self.call(*routine, fields.map(|(&given, &parameter)| self.handover(given, parameter)).collect());
                quote!(#call;)
            }
            Step::Enqueue(enqueue) => self.enqueue(enqueue),
            Step::Dequeue { queue, value, stamps } => self.dequeue(*queue, *value, stamps),
            Step::Unpack { array, item, body } => self.unpack(*array, *item, body, context),
            Step::Clear(gather) => self.clear(*gather),
            Step::Collect { gather, values } => self.collect(*gather, values),
            Step::Gathered { gather, fields, body } => self.gathered(*gather, fields, body, context),
            Step::Fork(join) => self.fork(*join),
            Step::Wait { slot, values } => self.wait(*slot, values),
            Step::Meet { join, others, otherwise } => self.meet(*join, others, otherwise, context),
            Step::Loop { id, first, resumed } => self.run_loop(*id, first, resumed),
            Step::PutAside { resume, values } => self.put_aside(*resume, values),
            Step::Await { wait, values } => self.leave_at_wait(*wait, values),
            Step::EndAtStop(id) => self.end_at_stop(*id, context),
            Step::Send { crossing, values } => self.host.send(self, *crossing, values),
            Step::Store { arena, value, to } => {
                let (arena, from, to) = (numbered_local("arena", *arena), self.value(*value), self.binding(*to));
                quote!(let #to = self.#arena.keep(#from); self.out.lend(::core::mem::size_of_val(#to) + ::dfc_runtime::heap_size!(#to));)
            }
            Step::Carry { path, values } => self.path(&self.plan.signals.paths[*path]).carry_chunk(values, context),
            Step::Tap(edge, shown) => self.tap(*edge, shown).unwrap_or_default(),
            Step::Dropped(vertex) => {
                let counter = self.slot(SlotId::Dropped(*vertex));
                quote!(#counter += 1;)
            }
        }
    }

    fn merge(self, vertex: VertexId, body: &[Step], fields: &[MergedField], context: Context<'_>) -> TokenStream {
        let label = Label::new(&format!("{}_reached", self.slots.stem(vertex)), false);
        let open = OpenMerge { vertex, fields, label, outer: context.merges };
        let code = self.block(body, Context { end: End::Gives(vertex), merges: Some(&open), ..context });
        let is_one_expression = matches!(body, [Step::Choose { vertex, arms }] if !self.remembers(*vertex, arms));
        let value = match open.label.declaration() {
            None if is_one_expression => code,
            declaration => quote!(#declaration { #code }),
        };
        match tuple(fields.iter().flatten().map(|&variable| self.binding(variable))) {
            Some(pattern) => quote!(let #pattern = #value;),
            None => value,
        }
    }

    fn arrive(self, vertex: VertexId, values: &[VariableId], context: Context<'_>) -> TokenStream {
        let mut open = std::iter::successors(context.merges, |merge| merge.outer);
        let Some(merge) = open.find(|merge| merge.vertex == vertex) else { unreachable!("a path is inside its merge") };
        let value = tuple(merge.made(values).map(|value| &self.names.variables[value]).map(|name| quote!(#name)));
        if context.end == End::Gives(vertex) {
            return quote!(#value);
        }
        let label = merge.label.used();
        quote!(break #label #value;)
    }

    /// A call of a routine, with the stores that it needs after `fields`.
    pub fn call(self, routine: RoutineId, fields: Vec<TokenStream>) -> TokenStream {
        let stores = self.plan.routines[routine].stores.iter().map(|&store| self.slot(store));
        let (callee, arguments) = (&self.names.routines[routine], fields.into_iter().chain(stores));
        quote!(self.#callee(#(#arguments),*))
    }

    /// `call`, with a panic in it put down to the node `name` if the executor reports that.
    pub fn blamed(self, name: &str, call: TokenStream) -> TokenStream {
        if self.host.blames() { quote!(@Blame::on(#name).during(#call)) } else { call }
    }

    /// Those of the `arguments` of `vertex` that are at `positions`, for a function that only reads them.
    pub fn shared_arguments(self, vertex: VertexId, arguments: &[Argument], positions: &[usize]) -> Vec<TokenStream> {
        let inputs: Vec<&Field> = self.graph.inputs(vertex).collect();
        let argument = |&index: &usize| {
            let ty = inputs[index].shared().ty;
            self.argument(Argument { access: ty.access(), is_kept: true, ..arguments[index] }, &ty)
        };
        positions.iter().map(argument).collect()
    }

    /// The code for an argument that is passed as the type of its variable.
    pub fn value(self, argument: Argument) -> TokenStream {
        self.argument(argument, &self.plan.variables[argument.variable].ty)
    }

    /// The pattern that binds a variable.
    pub fn binding(self, id: VariableId) -> TokenStream {
        let name = &self.names.variables[id];
        if self.plan.variables[id].is_mutated { quote!(mut #name) } else { quote!(#name) }
    }

    /// The code for an argument whose parameter has type `wanted`. Rust's coercions do the rest.
    pub fn argument(self, argument: Argument, wanted: &Ty) -> TokenStream {
        let (name, variable) = (&self.names.variables[argument.variable], &self.plan.variables[argument.variable]);
        let is_pointer = variable.is_indirect || variable.ty.is_reference();
        let stars = variable.ty.written_dereferences(wanted);
        match argument.access {
            Access::Shared | Access::Mutable if stars > 0 => {
                let mutable = (argument.access == Access::Mutable).then(|| quote!(mut));
                let stars = vec![quote!(*); stars + usize::from(is_pointer)];
                quote!(&#mutable #(#stars)* #name)
            }
            Access::Shared | Access::Mutable if is_pointer => quote!(#name),
            Access::Shared => quote!(&#name),
            Access::Mutable => quote!(&mut #name),
            Access::Value if wanted.is_reference() => quote!(#name),
            Access::Value if wanted.is_copy && is_pointer => quote!(*#name),
            Access::Value if !wanted.is_copy && (argument.is_kept || is_pointer) => quote!(#name.clone()),
            Access::Value => quote!(#name),
        }
    }

    fn handover(self, given: Handover, parameter: VariableId) -> TokenStream {
        let parameter = &self.plan.variables[parameter];
        let access = if parameter.is_indirect { Access::Shared } else { parameter.ty.access() };
        self.argument(Argument { variable: given.variable, access, is_kept: given.is_kept }, &parameter.ty)
    }
}

/// Whether the steps need no scope of their own.
fn binds_nothing(steps: &[Step]) -> bool {
    steps.iter().all(|step| match step {
        Step::Fire(fire) => fire.splay.is_none() && fire.outputs.iter().all(Option::is_none),
        Step::Branch(_)
        | Step::Call { .. }
        | Step::Dropped(_)
        | Step::Tap(..)
        | Step::Enqueue(_)
        | Step::Send { .. }
        | Step::Await { .. }
        | Step::Collect { .. }
        | Step::Wait { .. }
        | Step::PutAside { .. } => true,
        _ => false,
    })
}

//! Has rustc confirm what dfc cannot see, ahead of all other code. So its first error is about the flow.

use crate::analysis::StampKind;
use crate::emit::emitter::Emitter;
use crate::emit::state::Portable;
use crate::ir::{Field, Requirement, Ty};
use crate::plan::{Cloned, Plan};
use crate::prelude::*;
use crate::rust::embedded;
use crate::types::Item;

impl Emitter<'_> {
    pub fn confirmations(self, more: impl Iterator<Item = Requirement>, portable: &Portable<'_>) -> TokenStream {
        let program = &self.graph.program;
        let all = program.requirements.iter().cloned().chain(self.clones(self.plan)).chain(self.defaults()).chain(more);
        let doubtful = all.filter(|it| !it.is_certain() && !program.names_generics(&it.bound));
        let bounds = doubtful.unique_by(|it| (it.ty.key.clone(), it.ty.statics, it.bound_name.clone())).map(|it| {
            let Requirement { ty, bound, bound_name, span, why, cure } = it;
            let ty = ty.with_lifetime("static");
            // rustc reads braces in these texts as placeholders.
            let texts = [self.source.file_and_line(span.start), why, bound_name, cure];
            let [line, why, name, cure] = texts.map(|text| text.replace('{', "{{").replace('}', "}}"));
            let message = format!("{line}: {why}, but `{{Self}}` is not `{name}`");
            let generics = program.parts.generics.iter().map(|it| &it.syntax);
            let generics = program.names_generics(&ty).then(|| quote!(, [#(#generics),*]));
            quote!(::dfc_runtime::require!(#ty, [#bound], #message, #cure #generics);)
        });
        let (types, serde) = (self.types(), portable.checks(self.source));
        quote!(#types #(#bounds)* #serde)
    }

    /// The clones that `plan` makes of types that dfc does not know.
    pub fn clones(self, plan: &Plan) -> impl Iterator<Item = Requirement> {
        let doubtful = plan.clones.iter().filter(|it| !it.ty.always_clones(&|_| false));
        doubtful.map(move |Cloned { field, ty, vertex, reason, span }| {
            let (node, reason) = (&self.graph[*vertex].name, reason.explain());
            let why = format!("`{node}` needs its own copy of field `{field}`, because {reason}");
            // A firing that waits needs a value of its own, even if it only borrows that.
            let instead = if self.graph.waits.is_async {
                "put it in an `Arc`".to_owned()
            } else {
                format!("have the node take `{}`", ty.describe_borrowed())
            };
            Requirement::of(ty, "Clone", *span, why).or(&instead)
        })
    }

    /// A delay fills a queue, and the fields that ride along with it, before any event has come.
    fn defaults(self) -> impl Iterator<Item = Requirement> {
        self.checked.queues.all.iter().filter(|queue| queue.stream.delay > 0).flat_map(move |queue| {
            let node = &self.graph[queue.vertex].name;
            let default = |field: &Field, ty: &Ty, cure: &str| {
                let why = format!("the `delay` of `{node}` starts field `{}` with its default", field.name);
                Requirement::of(ty, "Default", field.span, why).or(cure)
            };
            let own = queue.holds.iter().filter(|_| queue.stream.initial.is_none());
            let own = own.map(|(input, element)| default(input, element, "give the value: `delay 1 = ...`"));
            let stamps = queue.stamps.iter().filter(|it| it.kind == StampKind::First).map(|it| &it.field);
            own.chain(stamps.map(|it| default(it, &it.ty, "carry it in an `Option`"))).collect_vec()
        })
    }

    /// Names each type once where no lifetime can be left out, on a line that says where the flow has it.
    fn types(self) -> Option<TokenStream> {
        let program = &self.graph.program;
        let functions =
            program.functions.iter().map(|it| (&it.name, it.fields().chain(&it.outputs).chain(&it.error).collect()));
        let states = program.states.iter().map(|it| (&it.name, it.contents.iter().collect()));
        let records = program.records.iter().map(|it| (&it.name, it.fields.iter().map(|(_, field)| field).collect()));
        let conditions = program.conditions.iter().map(|it| (&it.name, it.inputs.iter().collect_vec()));
        let owners = functions.chain(states).chain(records).chain(conditions);
        let fields = owners.flat_map(|(owner, fields)| fields.into_iter().map(move |field| (owner, field)));
        let fields = fields.filter(|(_, field)| !field.name.contains(' ')).map(|(owner, field): (_, &Field)| {
            let of = if owner.text == field.name { String::new() } else { format!(" of `{owner}`") };
            (field.span, &field.ty, format!("`{}`{of}: `use` its type, and write `<'_>` if that borrows", field.name))
        });
        let stated =
            program.stated_types.iter().map(|(span, ty)| (*span, ty, "`use` this type, and give its arguments".into()));
        let is_record = |name: &str| program.scope.defined.get(name).is_some_and(|it| it.meaning == Item::Record);
        let all = fields
            .chain(stated)
            .filter(|(_, ty, _)| ty.has_unknown_name(&is_record) && !program.names_generics(ty))
            .sorted_by_key(|it| it.0);
        let all = all.unique_by(|(_, ty, _)| ty.to_token_stream().to_string()).collect_vec();
        let aliases = all.iter().enumerate().map(|(index, (span, ty, what))| {
            let alias = embedded(span.start, what, format_ident!("Type{}", index + 1).into_token_stream());
            let ty = ty.with_lifetime("static");
            quote!(type #alias = #ty;)
        });
        (!all.is_empty()).then(|| quote!(const _: () = { #(#aliases)* };))
    }
}

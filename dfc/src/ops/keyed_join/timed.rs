//! A keyed join that has a time, an operand that stays, or a final exit. It is a timed table before the node.

use syn::parse_quote;

use super::model::{KeyedJoin, Times, key_field};
use super::operands::Side;
use crate::ir::{
    Arrivals, Caption, Code, FAILURE, Field, Graph, Kind, NEXT, Name, Program, Promise, Requirement, Uses,
};
use crate::ops::parameters::{Parameters, key_form, key_type};
use crate::ops::time::{Builder, Layout, admitted, hidden, optional, optional_alarm, set_limit, stamp};
use crate::prelude::*;
use crate::resolve::{KeyPart, probe};

struct TimedJoinCode {
    node: Name,
    holder: Ident,
    state: StateId,
    key: Vec<KeyPart>,
    times: Times,
    /// The fields of each operand, and whether it stays.
    operands: Vec<(Vec<Field>, bool)>,
    matched: Vec<Field>,
    unmatched: Vec<Field>,
    /// With a final exit, the fields that it has as options.
    others: Vec<Field>,
    offers: Vec<FunctionId>,
    /// With none, the function that fails for an operand which a full table has pushed out.
    refuse: Option<FunctionId>,
}

/// The fields of the final exit.
pub fn unmatched_fields(program: &Program, join: &KeyedJoin) -> Vec<Field> {
    let option = |field @ Field { ty, .. }: &Field| Field {
        ty: program.own_type(&parse_quote!(::core::option::Option<#ty>)),
        ..field.clone()
    };
    join.owned_shared().into_iter().chain(join.others.iter().map(option)).collect()
}

fn stays(join: &KeyedJoin, side: &Side) -> bool {
    side.fields.iter().any(|field| join.kept.iter().any(|kept| kept.name == field.name))
}

pub fn check(graph: &Graph, vertex: VertexId, join: &KeyedJoin, sides: &[Side]) -> Fallible<()> {
    let Some(last) = join.kept.last().filter(|_| sides.iter().all(|side| stays(join, side))) else { return Ok(()) };
    Err(error!(last.span, "every operand of `{}` would stay, so a set would match for ever", graph[vertex].name)
        .help("leave `keep` off the fields of one operand"))
}

/// `edges` lead to the node, and `sides` has their numbers.
pub fn add_table(
    graph: &mut Graph,
    join: &KeyedJoin,
    (node, exit): (VertexId, Option<VertexId>),
    edges: &[EdgeId],
    sides: Vec<Side>,
) {
    let (name, is_handled, times) = (graph[node].name.clone(), join.handler_fits(graph, node), join.times.clone());
    // Operands that expire do not pile up, and those that are kept do.
    let (holder, count) = (graph.program.words.fresh_type(&name, "Operand"), number(sides.len()));
    let waiting: Vec<Field> = sides.iter().flat_map(|side| side.fields.clone()).collect();
    let full = hidden(&graph.program, "table full", join.span, &quote!(::dfc_runtime::TableFull));
    let matched = [join.owned_shared(), waiting.clone()].concat();
    let unmatched = if exit.is_some() {
        unmatched_fields(&graph.program, join)
    } else {
        [join.owned_shared(), Vec::from_iter(is_handled.then(|| join.errors[1].clone())), vec![full]].concat()
    };
    for field in sides.iter().filter(|side| stays(join, side)).flat_map(|side| &side.fields) {
        let why = format!("`{name}` gives a copy of `{}` to each match", field.name);
        graph
            .program
            .requirements
            .extend(Some(Requirement::of(&field.ty, "Clone", field.span, why)).filter(|it| !it.is_certain()));
    }
    let layout = Layout {
        holder: holder.clone(),
        keeper: quote!(@Meeting<#holder, #count>),
        basis: times.basis,
        time_field: times.field.as_ref().map(|field| field.name.clone()),
        clauses: times.clauses.clone(),
        part: format!("{} that closes", join.describe_part(&sides)),
        contents: matched.clone(),
        running: matched.clone(),
        closed: unmatched.clone(),
    };
    let late = Field { ty: graph.program.own_type(&parse_quote!(::dfc_runtime::Late)), ..join.errors[0].clone() };
    let late = times.basis.is_event().then(|| if is_handled { join.errors[1].clone() } else { late });
    let (mut table, mut offers, mut refuse) = (Builder::new(graph, node, layout), Vec::new(), None);
    for (operand, side) in sides.iter().enumerate() {
        let fields = join.key.iter().map(key_field).chain(times.field.clone()).chain(side.fields.clone()).collect();
        let mut offer = table.admitting(&format!("offer_{}", operand + 1), fields, late.clone());
        if !times.basis.is_event() {
            offer.descriptor.arrivals = Arrivals::Operand(operand);
        }
        if operand == 0 {
            (offer.descriptor.counts_left, offer.descriptor.label) = (true, Caption::Part("table"));
        }
        offers.push(table.graph.program.functions.push(offer));
        let admit = table.graph.add_helper(node, Kind::Node(offers[operand]));
        side.edges.iter().for_each(|&edge| table.graph.redirect(edges[edge], admit));
        if is_handled && late.is_some() {
            table.graph.copy_exit(node, admit, FAILURE);
        }
        table.connect(admit);
    }
    let matches = table.running_exit(Promise::Watermark);
    table.graph.add_edge(matches, NEXT, node, name.span);
    if let Some(exit) = exit {
        table.close_into(exit, Promise::Start);
    } else {
        let (check, unpack) = table.failing_exit("refuse", join.errors[0].clone());
        refuse = table.graph.function_id(check);
        if is_handled {
            super::model::add_handler(table.graph, [node, check], unpack);
        }
    }
    let (state, key, others) =
        (table.state, join.key.clone(), if exit.is_some() { join.others.clone() } else { Vec::new() });
    table.finish();
    let operands = sides.into_iter().map(|side| (side.fields.clone(), stays(join, &side))).collect();
    let code =
        TimedJoinCode { node: name, holder, state, key, times, operands, matched, unmatched, others, offers, refuse };
    graph.code.push(Box::new(code));
}

fn variant(number: usize) -> Ident {
    format_ident!("Input{}", number + 1)
}

impl Code for TimedJoinCode {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, (64 << 10) + (4 << 10) * self.operands.len() * (self.operands.len() + self.others.len()))
    }

    fn items(&self, program: &Program, uses: &Uses) -> TokenStream {
        let (holder, all) = (&self.holder, Parameters::new(program, &self.matched));
        let variants = self.operands.iter().enumerate().map(|(number, (fields, _))| {
            let (variant, types) = (variant(number), fields.iter().map(|field| &field.ty.syntax));
            quote!(#variant(#(#types),*))
        });
        let offers = self.offers.iter().enumerate().map(|(index, &id)| self.offer(program, index, id));
        let refuse = self.refuse.map(|id| {
            let parameters = Parameters::new(program, program.functions[id].fields());
            let closed = parameters.locals();
            let body = quote!(match #(#closed)* { @Some((.., @failure)) => @Err(*@failure), @None => @Ok(()) });
            parameters.define(&program.functions[id], None, &body)
        });
        let (docs, operands) =
            (docs::line(&format!("What waits in the table of `{}`.", self.node)), self.operands_impl(&all));
        let serde = uses.saved.contains(&self.state).then(|| crate::types::wire::derive(&[]));
        quote!(#docs #serde enum #holder { #(#variants),* } #operands impl #holder { #(#offers)* #refuse })
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        set_limit(&self.node, &table(self.state), "set_operand_limit", "operands can wait in", "1,000,000")
    }
}

impl TimedJoinCode {
    /// Operand number `number` as a pattern or as a value.
    fn operand(&self, all: &Parameters<'_>, number: usize) -> TokenStream {
        let (variant, own) = (variant(number), all.only(&self.operands[number].0));
        let locals = own.locals();
        quote!(Self::#variant(#(#locals),*))
    }

    fn offer(&self, program: &Program, index: usize, id: FunctionId) -> TokenStream {
        let function = &program.functions[id];
        let given = Parameters::new(program, function.fields());
        let key = or_unit(given.0.iter().take(self.key.len()).map(|(field, local)| {
            let probe = probe(&field.ty, &quote!(#local));
            if field.ty.borrows || field.ty.is_reference() { quote!(@Key::to_key(#probe)) } else { quote!(#local) }
        }));
        let time = given.only(&self.times.field).locals().first().map(ToTokens::to_token_stream);
        let (stamp, alarm) = (stamp(function, &given, time, self.times.basis), optional_alarm(function));
        let (operand, index) = (self.operand(&given, index), number(index));
        let outcome = admitted(function, &quote!(@table.offer(@stamp, #key, (#index, #operand), #alarm)));
        given.define(function, Some(&program.states[self.state].ty), &quote!(#stamp #outcome))
    }

    fn operands_impl(&self, all: &Parameters<'_>) -> TokenStream {
        let (holder, count, numbers) = (&self.holder, number(self.operands.len()), 0..self.operands.len());
        let (key, form, within) = (key_type(&self.key), key_form(&self.key), optional(self.times.within.map(number)));
        let [matched, unmatched] =
            [&self.matched, &self.unmatched].map(|fields| or_unit(fields.iter().map(|it| &it.ty)));
        let (kept, has_final_exit) = (self.operands.iter().map(|operand| operand.1), self.refuse.is_none());
        let (key_parts, time) = (all.only(self.key.iter().map(|part| &part.field)), all.only(&self.times.field));
        let (pattern, time, set) =
            (or_unit(key_parts.locals()), time.locals(), numbers.clone().map(|it| self.operand(all, it)));
        let convert = quote!(#(let #time = @TimeType::from_time(@time);)*);
        let shares = numbers.clone().filter(|&it| self.operands[it].1).map(|it| {
            let (operand, variant, own) = (self.operand(all, it), variant(it), all.only(&self.operands[it].0));
            let locals = own.locals();
            quote!(#operand => @Some(Self::#variant(#(::core::clone::Clone::clone(#locals)),*)),)
        });
        // With no final exit, the error for a handler and that of the table itself follow the shared fields.
        let errors = self.unmatched.iter().skip(self.key.len() + time.len() + self.others.len());
        let errors = errors.map(|_| quote!(::core::convert::Into::into(@full)));
        let alone = numbers.map(|it| {
            let shared = key_parts.locals().into_iter().chain(time.clone()).map(ToTokens::to_token_stream);
            let options = self.others.iter().map(|other| {
                let Some((field, local)) =
                    all.only(&self.operands[it].0).0.into_iter().find(|it| it.0.name == other.name)
                else {
                    return quote!(@None);
                };
                let referent = other.ty.contents().unwrap_or(&other.ty);
                if field.ty.is_same(&other.ty) {
                    quote!(@Some(#local))
                } else {
                    quote!(@Some(<#referent as @ToOwned>::to_owned(&#local)))
                }
            });
            let (operand, fields) = (self.operand(all, it), or_unit(shared.chain(options).chain(errors.clone())));
            quote!(#operand => #fields,)
        });
        let outputs = or_unit(all.locals());
        quote! {
            #[allow(unused_variables)]
            impl @Operands<#count> for #holder {
                type Key = #key;
                type Form = #form;
                type Matched = #matched;
                type Unmatched = #unmatched;

                const KEPT: [bool; #count] = [#(#kept),*];
                const WITHIN: @Option<u64> = #within;
                const HAS_FINAL_EXIT: bool = #has_final_exit;

                #[inline]
                fn share(&self) -> @Option<Self> { match self { #(#shares)* _ => @None } }

                #[inline]
                fn matched(#pattern: Self::Key, @time: @Time, @operands: [@Option<Self>; #count]) -> @Option<Self::Matched> {
                    let [#(@Some(#set)),*] = @operands else { return @None };
                    #convert
                    @Some(#outputs)
                }

                fn unmatched(self, #pattern: Self::Key, @time: @Time, @full: @TableFull) -> Self::Unmatched {
                    #convert
                    match self { #(#alone)* }
                }
            }
        }
    }
}

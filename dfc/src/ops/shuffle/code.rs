//! The functions of a shuffle: the one that gives an event's partition and, if it persists, those that write and read it.

use proc_macro2::Literal;

use super::declare::{Bound, Partitioner, Shuffle};
use crate::ir::{Code, Function, Name, Program, Uses};
use crate::ops::parameters::Parameters;
use crate::prelude::*;
use crate::types::wire;

pub struct ShuffleCode {
    pub node: Name,
    pub name: Ident,
    pub function: FunctionId,
    pub shuffle: Shuffle,
    /// The functions that write and read.
    pub ends: Option<[FunctionId; 2]>,
}

impl Code for ShuffleCode {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, 48 << 10)
    }

    fn items(&self, program: &Program, _: &Uses) -> TokenStream {
        let (name, docs) = (&self.name, docs::line(&format!("The shuffle of `{}`.", self.node)));
        let inputs = program.functions[self.function].fields();
        let key = Parameters::new(program, inputs.filter(|it| self.shuffle.reads(&it.name)));
        let (declared, partition) = (key.declared(), self.partition(&key));
        let ends = self.ends.map(|ends| write_and_read(program, ends.map(|id| &program.functions[id]), &key));
        quote!(#docs struct #name; impl #name { #[inline] fn partition(#declared) -> usize { #partition } #ends })
    }
}

impl ShuffleCode {
    fn partition(&self, parameters: &Parameters<'_>) -> TokenStream {
        match &self.shuffle.partitioner {
            Partitioner::Hash(key) => {
                let (parts, count): (Vec<_>, _) =
                    (key.iter().map(|part| parameters.fill(part)).collect(), number(self.shuffle.partitions));
                let key = if let [only] = &parts[..] { only.clone() } else { quote!((#(&#parts),*)) };
                quote!(::dfc_runtime::partition_of(&#key, #count))
            }
            Partitioner::Range(key, bounds) => {
                let (key, literals) = (parameters.fill(key), bounds.iter().map(literal));
                if let Bound::Text(_) = bounds[0] {
                    quote!(::dfc_runtime::internal::partition_in(::core::convert::AsRef::<str>::as_ref(&#key), &[#(#literals),*]))
                } else {
                    quote!(::dfc_runtime::internal::partition_in(&#key, &[#(&#literals),*]))
                }
            }
        }
    }
}

fn write_and_read(program: &Program, [write, read]: [&Function; 2], key: &Parameters<'_>) -> TokenStream {
    let parameters = Parameters::new(program, write.fields());
    let key = parameters.only(key.0.iter().map(|(field, _)| *field));
    let puts = parameters.0.iter().map(|(field, local)| {
        let value = if field.ty.is_reference() { quote!(#local) } else { quote!(&#local) };
        wire::put(&quote!(@out), &value, field.ty.referent().adapter())
    });
    let (key, gets) = (key.locals(), read.outputs.iter().map(|field| wire::get_field(&quote!(@out), &field.ty)));
    let body = quote!(@table.add(Self::partition(#(#key),*), |@out| { #(#puts)* }); @table.fault());
    let event = or_unit(gets.map(|get| quote!(#get?)));
    let write = parameters.define(write, Some(&quote!(@Writer)), &body);
    let read = Parameters(Vec::new()).define(read, Some(&quote!(@Reader)), &quote!(@table.next(|@out| @Ok(#event))));
    quote!(#write #read)
}

fn literal(bound: &Bound) -> Literal {
    match bound {
        Bound::Integer(number) => Literal::i128_unsuffixed(*number),
        Bound::Float(number) => Literal::f64_unsuffixed(*number),
        Bound::Character(character) => Literal::character(*character),
        Bound::Text(text) => Literal::string(text),
    }
}

//! Prints `../src/parser.rs`. Deriving it here spares each user's build pest's generator, and the C compiler that it needs.

use quote::quote;

fn main() {
    let grammar = include_str!("../../src/flow.pest");
    let parser = pest_generator::derive_parser(quote!(#[grammar_inline = #grammar] pub struct FlowParser;), false);
    println!("// @generated from flow.pest by ../generate.");
    println!("{}", parser.to_string().replace(" pub fn ", "\npub fn "));
}
